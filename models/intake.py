"""From a worker's chunks to blocks on its shelf, and the facts about all workers' rows that a fit needs."""

import hashlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from tfx_linear.models import folds
from tfx_linear.models.blocks import (
    BLOCK_BYTES,
    WIDE_BLOCK_BYTES,
    WIDE_FROM,
    Block,
    aligned_copy,
    even_pieces,
    make_block,
)
from tfx_linear.models.bulk import FAR, find_bulk, landmarks, some_rows
from tfx_linear.models.design import Layout
from tfx_linear.models.rows import Rows, Terms, Weights
from tfx_linear.models.shelf import Shelf
from tfx_linear.models.threads import in_order
from tfx_linear.models.workers import Workers
from tfx_linear.spec.errors import InputError

_HUGE = 1e6
_FLOAT32_SAFE = 1e15  # Under the root of its range, which leaves room for the weights of rows and the features.


@dataclass(frozen=True)
class Origin:
    """A typical value of each dense term and of a numeric label, which blocks hold subtracted.

    The intercept is free, so this changes no optimum. It keeps a column such as 10,000 + x from drowning x in
    rounding, and makes a constant column exactly 0.
    """

    dense: np.ndarray
    label: float

    def to_blocks(self, weights: Weights) -> np.ndarray:
        return np.vstack([weights.intercept + self._offset(weights.coefficients), weights.coefficients])

    def from_blocks(self, weights: np.ndarray) -> Weights:
        return Weights(weights[1:].copy(), weights[0] - self._offset(weights[1:]))

    def gradient_from_blocks(self, gradient: np.ndarray) -> np.ndarray:
        moved = gradient.copy()
        moved[1 : 1 + len(self.dense)] += self.dense[:, None] * gradient[0]
        return moved

    def _offset(self, coefficients: np.ndarray) -> np.ndarray:
        return self.dense @ coefficients[: len(self.dense)] - self.label


@dataclass(frozen=True)
class Census:
    layout: Layout
    origin: Origin
    block_lengths: list[list[int]]  # Per worker.
    dense_mean_squares: np.ndarray  # By row weights, as the blocks hold them: [1 + Terms.dense]
    dense_spreads: np.ndarray  # As `Bulk` has them: [Terms.dense]
    moments: tuple[np.ndarray, np.ndarray]  # Of all rows, as the pass of that name would give them.
    fold_plan: folds.Plan | None  # None where no rows will be held out.
    digest: str

    @property
    def rows(self) -> int:
        return sum(map(sum, self.block_lengths))


@dataclass(frozen=True)
class Intake:
    terms: Terms
    classes: int
    fold_seed: int | None = None  # None where no rows will be held out.
    wants_digest: bool = False
    wants_float64: bool = False
    wants_batches: bool = False  # Batches follow the blocks, which must then not depend on the memory.

    def run(self, chunks: Iterable[Rows], shelf: Shelf, workers: Workers) -> Census:
        pieces = even_pieces(chunks, max(self.classes, 1), self._block_bytes(shelf))
        waiting = [piece] if (piece := next(pieces, None)) is not None else []
        layout, origin = self._agree(piece, workers)
        del piece

        def everything() -> Iterator[Rows]:
            if waiting:
                yield waiting.pop()
            yield from pieces

        notes = []
        for block, note in in_order(lambda rows: self._prepare(rows, layout, origin), everything()):
            shelf.add(block)
            notes.append(note)
        marks = workers.gather([note.pop("landmarks") for note in notes])
        bulk = find_bulk(np.concatenate([block for share in marks for block in share]))
        # The first block may have been mostly outliers. From there, the other values look like one.
        astray = np.abs(bulk.centres - origin.dense) > FAR * bulk.spreads
        if astray.any():
            centres = np.where(astray, bulk.centres, origin.dense)
            self._shift(shelf, notes, centres - origin.dense)
            origin = replace(origin, dense=centres)
        shares = workers.gather({"lengths": shelf.lengths, "notes": notes})
        notes = [note for share in shares for note in share["notes"]]
        lows, highs = np.min([note["lows"] for note in notes], 0), np.max([note["highs"] for note in notes], 0)
        squares, sums, labels = (np.sum([note[name] for note in notes], 0) for name in ("squares", "sums", "labels"))
        return Census(
            replace(layout, slots=tuple(map(range, lows.tolist(), (highs + 1).tolist()))),
            origin,
            block_lengths=[share["lengths"] for share in shares],
            dense_mean_squares=squares / squares[0],
            dense_spreads=bulk.spreads,
            moments=(sums[:, None], labels),
            fold_plan=None if self.fold_seed is None else folds.plan([note["ranks"] for note in notes]),
            digest=hashlib.sha256("".join(note["digest"] for note in notes).encode()).hexdigest(),
        )

    def _block_bytes(self, shelf: Shelf) -> int:
        if self.wants_batches or self.terms.dense < WIDE_FROM or len(shelf.devices) > 1:
            return BLOCK_BYTES
        return min(max(shelf.memory // 16, BLOCK_BYTES), WIDE_BLOCK_BYTES)

    def _agree(self, first: Rows | None, workers: Workers) -> tuple[Layout, Origin]:
        offers = [offer for offer in workers.gather(None if first is None else self._offer(first)) if offer]
        if not offers:
            raise InputError("data: there is no training row with a weight above 0")
        offer = offers[0]
        # float32 pays on large data only.
        dense_type = "float32" if offer["large_float32"] and not self.wants_float64 else "float64"
        layout = Layout(self.terms, offer["has_words"], dense_type, workers.device)
        return layout, Origin(offer["dense"].astype(np.float64), offer["label"])

    def _offer(self, rows: Rows) -> dict[str, Any]:
        ordered = np.sort(some_rows(rows.dense), axis=0)
        middle = len(ordered) // 2
        low, typical, high = ordered[[middle // 2, middle, -1 - middle // 2]]
        # A huge value that many rows share may be a code, and to subtract it would round the other values away.
        typical[(np.abs(typical) > _HUGE) & ((typical == low) | (typical == high))] = 0
        # With zero inside every column's bulk, a shift would gain under a digit and cost a copy of the rows.
        is_centred = rows.dense.dtype == np.float64 and np.all(np.abs(typical) <= 4 * (high - low))
        # Weights and slopes have the label's scale, and are multiplied in the type of the dense terms.
        label_suits_float32 = 1 / _FLOAT32_SAFE < (np.ptp(rows.label) or 1) < _FLOAT32_SAFE
        return {
            "dense": np.zeros_like(typical) if is_centred else typical,
            "label": 0.0 if self.classes else float(np.sort(some_rows(rows.label))[middle]),
            "has_words": rows.words is not None,
            "large_float32": rows.dense.dtype == np.float32
            and rows.dense.nbytes > BLOCK_BYTES / 3
            and label_suits_float32,
        }

    def _prepare(self, rows: Rows, layout: Layout, origin: Origin) -> tuple[Block, dict[str, Any]]:
        rank = None if self.fold_seed is None else folds.ranks(rows, self.fold_seed)
        block = make_block(rows, origin.dense.astype(layout.dense_type), origin.label, rank, layout.index_type)
        slots = np.ascontiguousarray(rows.categories.T)
        return block, {
            "lows": slots.min(axis=1),
            "highs": slots.max(axis=1),
            "landmarks": landmarks(rows.dense),
            **self._moments(block, rows.weight),
            "labels": _label_sums(block, self.classes),
            "ranks": None if rank is None else folds.summary(rows, rank),
            "digest": _digest(block, origin) if self.wants_digest else "",
        }

    def _moments(self, block: Block, weight: np.ndarray | None) -> dict[str, np.ndarray]:
        return {"squares": _weighted_squares(block, weight), "sums": _weighted_sums(block, self.terms.sparse, weight)}

    def _shift(self, shelf: Shelf, notes: list[dict[str, Any]], distances: np.ndarray) -> None:
        for number, note in enumerate(notes):
            block = Block(*(tensor.numpy() for tensor in shelf.get(number)))
            block = block._replace(dense=aligned_copy(block.dense - distances.astype(block.dense.dtype)))
            shelf.put(number, shelf.to_device(block, shelf.place_of(number)))
            note.update(self._moments(block, block.weight[:, 0]))


def _weighted_squares(block: Block, weight: np.ndarray | None) -> np.ndarray:
    dense = block.dense
    if weight is None:
        return np.append(block.weight.sum(), np.einsum("ij,ij->j", dense, dense))
    return np.append(block.weight.sum(), np.einsum("ij,ij,i->j", dense, dense, weight.astype(dense.dtype)))


def _weighted_sums(block: Block, sparse: int, weight: np.ndarray | None) -> np.ndarray:
    """Here, while the block is in the cache, which saves a fit of two or three passes one of them."""
    rows, terms = block.entries.T
    if weight is None:
        sums = np.einsum("ij->j", block.dense, dtype=np.float64), np.bincount(terms, minlength=sparse)
    else:
        sums = np.einsum("ij,i->j", block.dense, weight), np.bincount(terms, weight[rows], sparse)
    return np.concatenate([[block.weight.sum()], *sums])


def _label_sums(block: Block, classes: int) -> np.ndarray:
    label, weight = block.label[:, 0], block.weight[:, 0]
    if classes:
        return np.bincount(label.astype(np.intp), weight, classes)
    return np.array([np.sum(weight * label), np.sum(weight * label**2)])


def _digest(block: Block, origin: Origin) -> str:
    digest = hashlib.sha256(repr((origin.label, [array.shape for array in block])).encode())
    for array in (origin.dense, *block):
        digest.update(np.ascontiguousarray(array))
    return digest.hexdigest()
