"""The training rows that the search holds in memory, as straight-line terms and as columns to cut."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa

from tfx_linear.data import limits
from tfx_linear.data.examples import RowKeys
from tfx_linear.data.hashing import hash_integers
from tfx_linear.data.schema.labels import labels_and_weights
from tfx_linear.features.backends.arrow import ArrowBackend
from tfx_linear.features.encoder import Encoder
from tfx_linear.features.encoding import Encoding
from tfx_linear.features.search.columns import LevelColumn, NumberColumn, SearchColumn
from tfx_linear.features.terms.factors.buckets import Buckets
from tfx_linear.features.terms.number import Flag
from tfx_linear.models.design import folds
from tfx_linear.models.rows import Rows
from tfx_linear.spec import InputError

MOST_CELLS = 6_000_000  # Rows times columns times outputs.
LEAST_ROWS = 20_000
_MOVING = 0.1


@dataclass(frozen=True)
class SearchSample:
    """Words and a kernel take no part, so what they would explain counts as noise."""

    encoding: Encoding
    rows: Rows
    values: np.ndarray  # [numbers and dates, rows]
    share: float  # Of the training rows.
    seed: int

    @classmethod
    def of(cls, batches: Iterable[tuple[pa.RecordBatch, RowKeys]], encoding: Encoding, outputs: int, seed: int) -> Self:
        """Rows are chosen by their ids, so a run on a few more files takes mostly the same ones."""
        if len(encoding.numbers) > limits.SEARCHED_NUMBERS:
            raise InputError(
                f"features: curves and pairs take up to {limits.SEARCHED_NUMBERS:,} number columns, and there are "
                f"{len(encoding.numbers):,}. Remove those two keys, or name fewer columns under features.use."
            )
        cells = outputs * (len(encoding.numbers) + len(encoding.slots))
        limit = max(MOST_CELLS / cells, LEAST_ROWS / outputs**0.5) / encoding.rows * 2.0**64
        encoder, pieces = Encoder(encoding.model_copy(update={"texts": [], "kernel": None, "more": {}})), []
        for whole, keys in batches:
            is_taken, is_timed = hash_integers(keys.row) <= limit, keys.time is not None
            if not len(batch := whole if is_taken.all() else whole.filter(is_taken)):
                continue
            rows, (label, weight) = encoder(backend := ArrowBackend(batch)), labels_and_weights(batch, encoding.layout)
            codes = np.reshape([its for _, _, its in encoder.by_term(rows) if its.ndim == 1], (-1, len(batch))).T
            values = backend.numbers([number.column for number in encoding.numbers]).reshape(len(batch), -1)
            time = np.zeros(len(batch)) if keys.time is None else keys.time[is_taken]
            pieces.append((rows.dense, codes, label, weight, keys.group[is_taken], time, values))
        dense, slots, label, weight, group, time, values = map(np.concatenate, zip(*pieces, strict=True))
        sample = Rows(dense, slots, label * 1.0, weight, None, group, time if is_timed else None)
        return cls(encoding, sample, np.ascontiguousarray(values.T), len(label) / encoding.rows, seed)

    def columns(self, fitted: np.ndarray | None = None) -> dict[SearchColumn, np.ndarray | int]:
        """Each with its own term: its places among the dense terms, or the number of its slot.

        Rows that are not `fitted` are held to the range of those that are, since a curve is flat beyond it.
        """
        lines, found = self.encoding.lines, dict[SearchColumn, np.ndarray | int]()
        places: dict[str, list[int]] = {}
        for at, term in enumerate([*lines, *Flag.of(lines)]):
            places.setdefault(term.columns[0], []).append(at)
        alone = {at: slot.factors[0] for at, slot in enumerate(self.encoding.slots) if len(slot.factors) == 1}
        buckets = {factor.column: at for at, factor in alone.items() if isinstance(factor, Buckets)}
        for number, values in zip(self.encoding.numbers, self.values, strict=True):
            if not np.isnan(known := values if fitted is None else values[fitted]).all():
                values = values if fitted is None else values.clip(np.nanmin(known), np.nanmax(known))
                own = np.array(places[number.column]) if number.is_line else buckets[number.column]
                found[NumberColumn(number.name, number.column, values, number)] = own
        for at, factor in alone.items():
            if not isinstance(factor, Buckets):
                found[LevelColumn(factor.name, factor.column, self.rows.categories[:, at], factor)] = at
        return found

    def moving(self, held_out: np.ndarray) -> frozenset[str]:
        """The numbers and trends of which many held-out rows lie beyond the range of the others."""
        before, after = self.values[:, ~held_out], self.values[:, held_out]
        low, high = np.fmin.reduce(before, axis=1, keepdims=True), np.fmax.reduce(before, axis=1, keepdims=True)
        shares = np.mean((after < low) | (after > high), axis=1)
        return frozenset(one.name for one, share in zip(self.encoding.numbers, shares, strict=True) if share > _MOVING)

    def by_unit(self, values: np.ndarray, chosen: np.ndarray | slice = slice(None)) -> np.ndarray:
        """Their sums over the chosen rows of each time, or else of each group."""
        units = self.rows.group if self.rows.time is None else self.rows.time
        assert units is not None
        return np.bincount(np.unique(units[chosen], return_inverse=True)[1], values[chosen])

    def held_out(self) -> np.ndarray:
        """A fifth of the rows: the latest, or else whole groups."""
        position = folds.positions(self.rows, self.seed)
        low, high = folds.cut([folds.summary(self.rows, position)]).intervals[0]
        return (low <= position) & (position < high)
