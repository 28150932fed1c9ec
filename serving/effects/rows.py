"""The effects in given rows."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from tfx_linear.features.encoder import EncodedRows
from tfx_linear.features.terms.term import mappers
from tfx_linear.models.rows import Array
from tfx_linear.serving.effects.decomposition import (
    ColumnEffect,
    Effects,
    FactorEffect,
    FittedTerm,
    PairEffect,
    look_up,
)
from tfx_linear.serving.predictions import Predictions

CELLS = 500_000  # Of inputs at a time, because an explanation takes memory per row and weight.
WORDS = 200  # What a row with text is taken to hold.


@dataclass(frozen=True)
class RowEffects:
    """On the score that explains a row's answer. Of two classes that is the positive one's, of more the predicted's."""

    rows: slice  # Within the batch.
    output: np.ndarray
    _inputs: dict[int, Array]  # By the place of a term's first weight.
    _codes: dict[FactorEffect, np.ndarray]

    def inputs(self, fitted: FittedTerm) -> Array:
        return self._inputs[fitted.span.start][self.rows]

    def codes(self, factor: FactorEffect) -> np.ndarray:
        return self.inputs(factor.own) if factor.own else self._codes[factor][self.rows]

    def of_term(self, fitted: FittedTerm) -> np.ndarray:
        return fitted.effect_on(self.inputs(fitted), self.output)

    def of_column(self, column: ColumnEffect) -> np.ndarray:
        levels = [look_up(factor.values, self.codes(factor), self.output) for factor in column.factors]
        first, *others = [*map(self.of_term, column.terms), *levels] or [np.zeros(len(self.output))]
        return sum(others, first)

    def of_pair(self, pair: PairEffect) -> np.ndarray:
        parts = zip(pair.factors, pair.margins, strict=True)
        return self.of_term(pair.fitted) - sum(look_up(margin, self.codes(one), self.output) for one, margin in parts)


class RowReader:
    def __init__(self, effects: Effects) -> None:
        self._model = model = effects.model
        # A pair's cell does not tell one column's level where the other's is unknown, so these are mapped again.
        self._crossed = [one for column in effects.columns.values() for one in column.factors if not one.own]
        self._crossed.sort(key=lambda one: one.factor.kind)
        self._mappers = mappers([one.factor for one in self._crossed], model.encoding.terms)

    def __call__(self, batch: pa.RecordBatch, rows: EncodedRows, answers: Predictions) -> Iterator[RowEffects]:
        """Some rows at a time."""
        total, outputs = answers.raw_scores.shape
        output = answers.prediction if outputs > 2 else np.full(total, outputs - 1)
        inputs = {span.start: its for _, span, its in self._model.encoder.by_term(rows)}
        backend = self._model.backend(batch) if self._crossed else None
        found = (code for mapper in self._mappers if backend for code in mapper(backend).T)
        codes = dict(zip(self._crossed, found, strict=True))
        size = max(CELLS // (rows.dense.shape[1] + rows.categories.shape[1] + WORDS * bool(rows.words)), 2048)
        for start in range(0, total, size):
            yield RowEffects(some := slice(start, start + size), output[some], inputs, codes)


def largest(sizes: np.ndarray, count: int) -> np.ndarray:
    """[rows, at most `count`]: the places of each row's largest, of which the first wins a tie. Spoils `sizes`."""
    if count > 8:
        return np.argsort(-sizes, axis=1, kind="stable")[:, :count]
    places = []
    for _ in range(min(count, sizes.shape[1])):  # Quicker than sorting.
        places.append(sizes.argmax(axis=1))
        sizes[np.arange(len(sizes)), places[-1]] = -np.inf
    return np.column_stack(places)
