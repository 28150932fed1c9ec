"""The columns that count against each row, as a letter that declines credit must name them."""

import numpy as np
import pyarrow as pa

from tfx_linear.features.encoder import EncodedRows
from tfx_linear.serving.effects.decomposition import Effects
from tfx_linear.serving.effects.rows import RowEffects, RowReader, largest
from tfx_linear.serving.predictions import Predictions
from tfx_linear.spec import InputError

ROUNDING = 1e-12  # Of a row's largest effect.


class Reasons:
    """A column counts with its whole effect and an equal part of each of its pairs'."""

    def __init__(self, effects: Effects) -> None:
        if effects.rest:
            raise InputError(
                "--reasons: this model's kernel mixes the columns, so its part of the score has no reason to name."
                " Use --explain, or train with features.curves and features.pairs in place of features.kernel."
            )
        self._effects, self._read = effects, RowReader(effects)
        self._names = pa.array(list(effects.columns), pa.string())

    def largest(
        self, batch: pa.RecordBatch, rows: EncodedRows, answers: Predictions, count: int
    ) -> dict[str, pa.Array]:
        names = np.full((count, len(batch)), -1)
        for some in self._read(batch, rows, answers):
            totals = self._totals(some)
            order = largest(totals.copy(), count)
            raises = np.take_along_axis(totals, order, 1) > ROUNDING * np.abs(totals).max(axis=1, keepdims=True)
            names[: order.shape[1], some.rows] = np.where(raises, order, -1).T
        return {f"reason_{rank}": self._names.take(pa.array(one, mask=one < 0)) for rank, one in enumerate(names, 1)}

    def _totals(self, some: RowEffects) -> np.ndarray:
        """[rows, columns]."""
        totals = {name: some.of_column(column) for name, column in self._effects.columns.items()}
        for pair in self._effects.pairs:
            part = some.of_pair(pair) / len(pair.factors)
            for one in pair.factors:
                totals[one.factor.column] += part
        return np.column_stack(list(totals.values()))
