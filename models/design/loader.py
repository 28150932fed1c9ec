"""From a worker's chunks to blocks in its store, and the dataset that all workers' blocks make."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import chain, islice
from typing import Any

import google_crc32c
import numpy as np

from tfx_linear.models.design import blocks, folds
from tfx_linear.models.design.backends.host import HostMatrix
from tfx_linear.models.design.backends.products import sums_of_squares
from tfx_linear.models.design.batches import Batches
from tfx_linear.models.design.block_layout import BlockLayout
from tfx_linear.models.design.block_store import THREADS, BlockStore
from tfx_linear.models.design.blocks import RowBlock
from tfx_linear.models.design.dataset import SUBSAMPLE_STRIDE, Dataset
from tfx_linear.models.design.passes import Signature
from tfx_linear.models.design.scaling import Scaling, quantile_sketch
from tfx_linear.models.distributed.workers import Workers
from tfx_linear.models.families import Family
from tfx_linear.models.rows import Design, Rows
from tfx_linear.spec.errors import InputError
from tfx_linear.spec.keys import ModelSpec, TrainSpec

_FLOAT32_SAFE = 1e15  # Under the root of float32's largest value, with room for row weights and features as factors.


def chooses_l2(model: ModelSpec, terms: Design) -> bool:
    return model.l2 == "auto" and terms.follows_l2


@dataclass(frozen=True)
class Loader:
    terms: Design
    family: Family
    classes: int
    train: TrainSpec
    seed: int = 0
    wants_digest: bool = False
    wants_float64: bool = False
    wants_groups: bool = False  # As the positions, where no fold needs those.

    @property
    def _holds_out(self) -> bool:
        return chooses_l2(self.family.model, self.terms) or bool(self.family.model.interval)

    def load(self, chunks: Iterable[Rows], store: BlockStore, workers: Workers) -> Dataset:
        rest = blocks.even_pieces(chunks, max(self.classes, 1), self._block_bytes(store))
        first = list(islice(rest, 2))
        layout, guess = self._agree(first[:1], workers)
        if len(first) == 1 and self.train.solver == "auto" and workers.device == "cpu":
            first = blocks.for_two_cores(first[0], max(self.classes, 1))
        pieces = chain(iter(first), rest)
        del first  # So that its memory is freed once it is a block.
        notes = []
        for block, note in THREADS.in_order(lambda rows: self._prepare(rows, layout, guess), pieces):
            store.add(block)
            notes.append(note)
        sketches = workers.gather([note.pop("sketch") for note in notes])
        scaling = guess.refined(np.concatenate([sketch for share in sketches for sketch in share]))
        if (distances := scaling.centres - guess.centres).any():
            self._shift(store, notes, layout, distances)
        shares = workers.gather({"lengths": store.lengths, "notes": notes})
        notes = [note for share in shares for note in share["notes"]]
        lows, highs = np.min([note["lows"] for note in notes], 0), np.max([note["highs"] for note in notes], 0)
        squares = np.sum([note["squares"] for note in notes], 0)
        layout = replace(layout, slots=tuple(map(range, lows.tolist(), (highs + 1).tolist())))
        family, lengths = self.family, [share["lengths"] for share in shares]
        plain = not self._holds_out and family.model.class_weight == "none"
        return Dataset(
            Signature(layout, family, family.loss, family.cutoff, self.classes, plain),
            store,
            workers,
            scaling,
            lengths,
            dense_mean_squares=squares / squares[0],
            moments={stride: _moments_of_blocks(shares, stride) for stride in (1, SUBSAMPLE_STRIDE)},
            batches=Batches(lengths, workers.index, self.train, self.seed),
            folds=folds.cut([note["positions"] for note in notes]) if self._holds_out else None,
            digest=hashlib.sha256("".join(note["digest"] for note in notes).encode()).hexdigest(),
        )

    def _block_bytes(self, store: BlockStore) -> int:
        # Batches follow the blocks, which must then not depend on the memory.
        if self.train.solver != "auto" or self.terms.dense < blocks.WIDE_FROM or len(store.devices) > 1:
            return blocks.BLOCK_BYTES
        # A checkpoint serves the same blocks only, and free memory varies, so it is rounded down to a power of two.
        return min(max(2 ** store.memory.bit_length() // 32, blocks.BLOCK_BYTES), blocks.WIDE_BLOCK_BYTES)

    def _agree(self, first: list[Rows], workers: Workers) -> tuple[BlockLayout, Scaling]:
        """All workers take the layout and the centres from the first block of the first worker that has one."""
        offers = list(chain(*workers.gather(list(map(self._offer, first)))))
        if not offers:
            raise InputError("data: there is no training row with a weight above 0")
        scaling, has_words, dense_type = offers[0]
        layout = BlockLayout(self.terms.dense, self.terms.sparse, has_words, dense_type, workers.device)
        return layout, Scaling(**scaling)

    def _offer(self, rows: Rows) -> tuple[dict[str, Any], bool, str]:
        # Only under a squared error does a shift of the label merely shift the intercept.
        scaling = Scaling.guess(rows, centres_label=self.family.loss.quadratic)
        # Weights and slopes have the label's scale, and are multiplied in the type of the dense terms.
        label_suits_float32 = 1 / _FLOAT32_SAFE < (np.ptp(rows.label) or 1) < _FLOAT32_SAFE
        float32_pays = rows.dense.dtype == np.float32 and rows.dense.nbytes > blocks.BLOCK_BYTES / 3
        is_single = float32_pays and label_suits_float32 and not self.wants_float64
        return vars(scaling), rows.words is not None, "float32" if is_single else "float64"

    def _prepare(self, rows: Rows, layout: BlockLayout, scaling: Scaling) -> tuple[RowBlock, dict[str, Any]]:
        place = folds.positions if self._holds_out else folds.group_positions
        position = place(rows, self.seed) if self._holds_out or self.wants_groups else None
        centres = scaling.centres.astype(layout.dense_type)
        block = blocks.make_block(rows, centres, scaling.label_centre, position, layout.index_type)
        slots = np.ascontiguousarray(rows.categories.T)
        return block, {
            "lows": slots.min(axis=1),
            "highs": slots.max(axis=1),
            "sketch": quantile_sketch(rows.dense),
            **_moments(layout, block),
            "labels": _label_sums(block, self.classes),
            "positions": folds.summary(rows, position) if self._holds_out and position is not None else None,
            "digest": _digest(block, scaling) if self.wants_digest else "",
        }

    def _shift(
        self, store: BlockStore, notes: list[dict[str, Any]], layout: BlockLayout, distances: np.ndarray
    ) -> None:
        for number, note in enumerate(notes):
            block = store.on_host(number)
            block = block._replace(dense=block.dense - distances.astype(block.dense.dtype))
            store.put_from_host(number, block)
            note.update(_moments(layout, block))


def _moments(layout: BlockLayout, block: RowBlock) -> dict[str, np.ndarray]:
    """Summed while the block is in the cache. That saves a pass, of which some fits take only two or three."""
    matrix, weight = HostMatrix(layout, block), block.weight[:, 0].astype(block.dense.dtype)
    with np.errstate(over="ignore", invalid="ignore"):  # The fit refuses what is not finite.
        sums = matrix.transposed_times(block.weight)[:, 0]
        squares = sums_of_squares(block.dense, weight)
    return {"squares": np.append(sums[0], squares), "sums": sums}


def _moments_of_blocks(shares: list[dict[str, Any]], stride: int) -> tuple[np.ndarray, np.ndarray]:
    notes = [note for share in shares for note in share["notes"][::stride]]
    sums, labels = (np.sum([note[name] for note in notes], 0) for name in ("sums", "labels"))
    return sums[:, None], labels


def _label_sums(block: RowBlock, classes: int) -> np.ndarray:
    label, weight = block.label[:, 0], block.weight[:, 0]
    if classes:
        return np.bincount(label.astype(np.intp), weight, classes)
    return np.array([np.sum(weight * label), np.sum(weight * label**2)])


def _digest(block: RowBlock, scaling: Scaling) -> str:
    """It guards against accidents only, and SHA-256 would take as long as two passes."""
    checksum = google_crc32c.value(repr((scaling.label_centre, [array.shape for array in block])).encode())
    for array in (scaling.centres, *block):
        checksum = google_crc32c.extend(checksum, np.ascontiguousarray(array))
    return f"{checksum:08x}"
