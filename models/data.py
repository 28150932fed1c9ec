"""Runs a pass over the rows of all workers.

The chief alone runs the solver, and tells the others which pass is next. If each ran its own copy, one bit of
difference between two processors could send them down different branches.
"""

from collections.abc import Callable, Iterator, Sequence
from copy import copy
from functools import lru_cache
from itertools import chain
from typing import Any

import numpy as np
import tensorflow as tf

from tfx_linear.models.batches import Batches
from tfx_linear.models.blocks import Block, Duals
from tfx_linear.models.dual_passes import DUAL_PASSES
from tfx_linear.models.graphs import traced
from tfx_linear.models.intake import Census
from tfx_linear.models.passes import Passes
from tfx_linear.models.shelf import Shelf
from tfx_linear.models.threads import in_order
from tfx_linear.models.workers import Workers

# A block's number, and the pass's arguments that are that block's own.
Task = tuple[int, tuple[np.ndarray, ...]]


class Data:
    def __init__(self, passes: Passes, census: Census, shelf: Shelf[Block], workers: Workers, batches: Batches) -> None:
        self.passes = passes
        self.census = census
        self.batches = batches
        self.stride = 1
        self._shelf = shelf
        self._workers = workers
        # Successive batches mostly come from one block, which may be on disk.
        self._recent_block = lru_cache(maxsize=1)(shelf.get)

    @property
    def rows(self) -> int:
        return sum(sum(lengths[:: self.stride]) for lengths in self.census.block_lengths)

    def thinned(self, stride: int) -> "Data":
        """Every so many of each worker's blocks."""
        thin = copy(self)
        thin.stride = stride
        return thin

    def total(self, name: str, *arguments: Any, batch: int | None = None) -> list[np.ndarray]:
        """On the chief: the sums of the named pass over all rows, or over those of one batch."""
        return self._order(self._total, name, arguments, batch, self.stride)

    def collect(self, name: str, *arguments: Any) -> list[list[np.ndarray]]:
        """On the chief: what the named pass gives for each block."""
        return self._order(self._collect, name, arguments, self.stride)

    def copy_duals(self) -> list[list[np.ndarray]]:
        """On the chief: the current duals, by worker and block."""
        return self._order(self._copy_duals)

    def restore_duals(self, copies: list[list[np.ndarray]]) -> None:
        self._order(self._restore_duals, copies)

    def serve(self) -> dict[str, Any]:
        """On the other workers: run passes as told. Returns what the chief gave to `dismiss`."""
        while "outcome" not in (message := self._workers.broadcast(None)):
            getattr(self, message["job"])(*message["arguments"])
        return message["outcome"]

    def dismiss(self, outcome: dict[str, Any]) -> None:
        self._workers.broadcast({"outcome": outcome})

    def _order[Result](self, job: Callable[..., Result], *arguments: Any) -> Result:
        """Has every worker call this method."""
        return job(*self._workers.broadcast({"job": job.__name__, "arguments": arguments})["arguments"])

    def _total(self, name: str, arguments: Sequence[Any], batch: int | None, stride: int) -> list[np.ndarray]:
        devices = self._shelf.devices
        return self._workers.total(
            lambda place: _add_up(self._on_blocks(place, name, arguments, batch, stride), devices[place])
        )

    def _collect(self, name: str, arguments: Sequence[Any], stride: int) -> list[list[np.ndarray]]:
        by_place = (self._on_blocks(place, name, arguments, None, stride) for place in range(len(self._shelf.devices)))
        own = [[part.numpy() for part in parts] for parts in chain.from_iterable(by_place)]
        return list(chain.from_iterable(self._workers.gather(own)))

    def _copy_duals(self) -> list[list[np.ndarray]]:
        duals = self._shelf.duals(self.passes.outputs)
        return self._workers.gather([duals.get(number).current.numpy() for number in range(len(duals.lengths))])

    def _restore_duals(self, copies: list[list[np.ndarray]]) -> None:
        duals = self._shelf.duals(self.passes.outputs)
        for number, saved in enumerate(copies[self._workers.index]):
            duals.put(number, duals.to_device(Duals(saved, saved, np.ones_like(saved)), duals.place_of(number)))

    def _on_blocks(
        self, place: int, name: str, arguments: Sequence[Any], batch: int | None, stride: int
    ) -> Iterator[Sequence[tf.Tensor]]:
        """What the pass gives for each block of one device."""
        function, shelf = traced(self.passes, name), self._shelf
        get_block = shelf.get if batch is None else self._recent_block
        duals = shelf.duals(self.passes.outputs) if name in DUAL_PASSES else None
        with tf.device(shelf.devices[place]):
            shared = [tf.constant(np.asarray(argument, np.float64)) for argument in arguments]

        def on_block(task: Task) -> Sequence[tf.Tensor]:
            number, own = task
            block = get_block(number) if number >= 0 else shelf.to_device(self.census.layout.empty_block(), place)
            with tf.device(shelf.devices[place]):
                if duals is None:
                    return function(*block, *map(tf.constant, own), *shared)
                if number < 0:
                    return function(*block, Duals.blank(0, self.passes.outputs), *shared)[1]
                renewed, sums = function(*block, duals.get(number), *shared)
            duals.put(number, renewed)
            return sums

        tasks = self._tasks(place, batch, stride)
        return map(on_block, tasks) if len(tasks) == 1 else in_order(on_block, tasks)

    def _tasks(self, place: int, batch: int | None, stride: int) -> list[Task]:
        if batch is None:
            tasks: list[Task] = [(number, ()) for number in range(0, len(self._shelf.lengths), stride)]
        else:
            tasks = [(number, (chosen,)) for number, chosen in self.batches.rows_of(batch)]
        # A device without rows still has to bring sums of the right shape.
        idle: Task = (-1, () if batch is None else (np.zeros(0, np.int64),))
        return [task for task in tasks if self._shelf.place_of(task[0]) == place] or [idle]


def _add_up(parts: Iterator[Sequence[tf.Tensor]], device: str) -> Sequence[tf.Tensor]:
    sums = next(parts)
    for part in parts:
        with tf.device(device):
            sums = [tf.add(left, right) for left, right in zip(sums, part, strict=True)]
    return sums
