"""Runs a pass over the rows of all workers.

The chief alone runs the solver, and tells the others which pass is next. If each ran its own copy, one bit of
difference between two processors could send them down different branches.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache, wraps
from itertools import chain
from typing import Any

import numpy as np

from tfx_linear.models.design.backends.host import HostMatrix
from tfx_linear.models.design.batches import Batches
from tfx_linear.models.design.block_store import THREADS, BlockStore
from tfx_linear.models.design.blocks import Duals
from tfx_linear.models.design.folds import Folds, Interval
from tfx_linear.models.design.matrix import Arrays
from tfx_linear.models.design.passes import Passes, Signature
from tfx_linear.models.design.scaling import Scaling
from tfx_linear.models.design.working_set import WorkingSet
from tfx_linear.models.distributed.workers import Workers

SUBSAMPLE_STRIDE = 8
_MOST_IN_WORKING_SET = 0.6  # Of the rows. The copy costs a few passes.

# A block's number, and the pass's arguments that are that block's own.
Task = tuple[int, tuple[np.ndarray, ...]]


def _on_every_worker(method: Callable[..., Any]) -> Callable[..., Any]:
    """A call on the chief has every worker make the same call."""

    @wraps(method)
    def ordered(data: "Dataset", *arguments: Any, **options: Any) -> Any:
        if data.workers.is_chief:
            data.workers.broadcast({"call": [method.__name__, data.stride, arguments, options]})
        return method(data, *arguments, **options)

    return ordered


@dataclass
class Dataset:
    signature: Signature
    store: BlockStore
    workers: Workers
    scaling: Scaling
    block_lengths: list[list[int]]  # Per worker.
    dense_mean_squares: np.ndarray  # Centred, by row weights: [1 + Design.dense]
    moments: dict[int, tuple[np.ndarray, np.ndarray]]  # By stride, as the pass of that name would give them.
    batches: Batches
    folds: Folds | None
    digest: str
    stride: int = 1  # Passes take every so many of each worker's blocks.

    def __post_init__(self) -> None:
        # Successive batches mostly come from one block, which may be on disk.
        self._recent_block = lru_cache(maxsize=1)(self.store.get)
        self._working_set: WorkingSet | None = None

    @property
    def rows(self) -> int:
        return sum(sum(lengths[:: self.stride]) for lengths in self.block_lengths)

    @_on_every_worker
    def total(self, name: str, *arguments: Any, batch: int | None = None) -> list[np.ndarray]:
        """The sums of the named pass over all rows, or over those of one batch. Its settings come last."""

        def on_device(place: int) -> Arrays:
            return self.store.backends[place].add_up(self._on_blocks(place, name, arguments, self._tasks(place, batch)))

        return self.workers.total(on_device)

    @_on_every_worker
    def collect(self, name: str, *arguments: Any) -> list[list[np.ndarray]]:
        """By block, the rows that the named pass chooses: dense terms, sparse terms, row splits, and its values."""
        own = []
        for number, parts in self._by_block(name, arguments):
            chosen = np.flatnonzero(parts[0])
            rows = HostMatrix(self.signature.layout, self.store.on_host(number)).take(chosen).block
            own.append([rows.dense, rows.terms, rows.row_splits, np.asarray(parts[1])[chosen]])
        return list(chain.from_iterable(self.workers.gather(own)))

    @_on_every_worker
    def copy_duals(self) -> list[list[np.ndarray]]:
        """By worker and block."""
        duals = self.store.duals(self.signature.outputs)
        return self.workers.gather([duals.on_host(number).current for number in range(len(duals.lengths))])

    @_on_every_worker
    def restore_duals(self, copies: list[list[np.ndarray]]) -> None:
        duals = self.store.duals(self.signature.outputs)
        for number, saved in enumerate(copies[self.workers.index]):
            duals.put_from_host(number, Duals(saved, saved, np.ones_like(saved)))

    @_on_every_worker
    def shrink(self, name: str, *arguments: Any) -> None:
        """Until `unshrink`, `total` takes only the rows that the named pass chooses, if they are few enough."""
        chosen = [np.zeros(0, np.int64)] * len(self.store.lengths)
        for number, (is_chosen,) in self._by_block(name, arguments):
            chosen[number] = np.flatnonzero(is_chosen)
        count = sum(self.workers.gather(sum(map(len, chosen))))
        if count <= _MOST_IN_WORKING_SET * self.rows:
            self._working_set = WorkingSet(self.store, self.signature, chosen)

    @_on_every_worker
    def unshrink(self) -> None:
        if self._working_set:
            self._working_set.close()
        self._working_set = None

    def written_out(self, steps: range, settings: np.ndarray) -> list[np.ndarray]:
        """The pass `batch_rows` of these steps, in one epoch of a lone worker."""
        parts: list[Arrays] = []
        for number, chosen in self.batches.rows_of(steps.start, len(steps)):
            parts += self._on_blocks(self.store.place_of(number), "batch_rows", [settings], [(number, (chosen,))])
        return [np.concatenate(same) if len(same) > 1 else same[0] for same in zip(*parts, strict=True)]

    def serve(self) -> dict[str, Any]:
        """On the other workers: make the chief's calls, until it broadcasts something else."""
        while "call" in (message := self.workers.broadcast(None)):
            name, self.stride, arguments, options = message["call"]
            getattr(self, name)(*arguments, **options)
        return message

    def _by_block(self, name: str, arguments: Sequence[Any]) -> Iterator[tuple[int, Arrays]]:
        for place in range(len(self.store.devices)):
            tasks = [task for task in self._tasks(place, None) if task[0] >= 0]
            yield from zip((task[0] for task in tasks), self._on_blocks(place, name, arguments, tasks), strict=True)

    def _on_blocks(self, place: int, name: str, arguments: Sequence[Any], tasks: list[Task]) -> Iterator[Arrays]:
        """What the pass gives for these blocks of one device."""
        store = self._working_set.store if self._working_set else self.store
        signature, backend = self.signature, store.backends[place]
        duals = None if hasattr(Passes, name) else store.duals(signature.outputs)
        shared = [np.asarray(argument, np.float64) for argument in arguments]

        def on_block(task: Task) -> Arrays:
            number, own = task
            get_block = self._recent_block if own else store.get
            block = get_block(number) if number >= 0 else backend.hold(signature.layout.empty_block())
            if duals is None:
                return backend.run(signature, name, block, [*own, *shared])
            kept = duals.get(number) if number >= 0 else backend.hold(Duals.blank(0, signature.outputs))
            renewed, sums = backend.run(signature, name, block, shared, kept)
            if number >= 0:
                duals.put(number, renewed)
            return sums

        return map(on_block, tasks) if len(tasks) == 1 else THREADS.in_order(on_block, tasks)

    def _tasks(self, place: int, batch: int | None) -> list[Task]:
        if self._working_set:
            tasks: list[Task] = [(number, ()) for number in range(len(self._working_set.store.lengths))]
        elif batch is None:
            tasks = [(number, ()) for number in range(0, len(self.store.lengths), self.stride)]
        else:
            tasks = [(number, (chosen,)) for number, chosen in self.batches.rows_of(batch)]
        # A device without rows still has to bring sums of the right shape.
        idle: Task = (-1, () if batch is None else (np.zeros(0, np.int64),))
        return [task for task in tasks if self.store.place_of(task[0]) == place] or [idle]


class Subset:
    """All training rows, or those on one side of a fold. Means are of the centred columns and label."""

    def __init__(self, data: Dataset, fold: Interval = (0, 0), held_out: bool = False) -> None:
        self.data = data
        self._selection = np.array([*fold, held_out, not held_out], np.float64)
        self._evaluated: tuple[bytes, list[np.ndarray]] = b"", []
        classes, is_whole = data.signature.classes, fold == (0, 0) and not held_out
        settings = np.append(self._selection, np.ones(1 + classes))
        sums, labels = data.moments[data.stride] if is_whole else data.total("moments", settings)
        self.weight = float(sums[0, 0])
        scale = 1 / self.weight if self.weight else 0.0
        self.means = sums * scale  # [1 + terms, 1]
        dense = data.dense_mean_squares  # Of all rows, which is near enough for a scale.
        self.scales = data.scaling.scales(np.concatenate([dense[:, None], self.means[len(dense) :]]))
        self.class_totals = labels if classes else np.zeros(0)
        self.label_mean, self.label_square = map(float, np.zeros(2) if classes else labels * scale)
        self.label_variance = max(self.label_square - self.label_mean**2, 0.0)

    def evaluate(self, weights: np.ndarray, settings: np.ndarray) -> list[np.ndarray]:
        """That pass. The last one is kept, since a fit starts where the choice of its start has just looked."""
        if (key := weights.tobytes() + settings.tobytes()) != self._evaluated[0]:
            self._evaluated = key, self.data.total("evaluate", weights, settings)
        return self._evaluated[1]

    @cached_property
    def null_loss(self) -> float:
        """The mean loss of the best constant, where the label is a number."""
        signature = self.data.signature
        if signature.loss.quadratic or not signature.family.has_best_constant(self.label_mean):
            return self.label_variance / 2
        weights = np.zeros((signature.layout.width, 1))
        weights[0] = signature.family.link(np.array([self.label_mean]))
        return float(self.evaluate(weights, self.settings(np.zeros(0), 1.0))[0].sum())

    def total_weight(self, class_weights: np.ndarray) -> float:
        return float(self.class_totals @ class_weights) if len(class_weights) else self.weight

    def settings(self, class_weights: np.ndarray, smoothing: float) -> np.ndarray:
        """Those under which a pass gives weighted means over these rows."""
        scale = 1 / self.total_weight(class_weights)
        smoothing = smoothing if self.data.signature.loss.kinked else 1.0
        return np.concatenate([self._selection * [1, 1, scale, scale], [smoothing], class_weights])
