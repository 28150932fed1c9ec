"""Training rows, each scored by a fit that did not see it."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple, Self

import numpy as np

from tfx_linear.models.design.folds import positions
from tfx_linear.models.results import FoldFit
from tfx_linear.models.rows import Rows
from tfx_linear.models.scoring import row_scores


class HeldOut(NamedTuple):
    """Each is [rows]."""

    score: np.ndarray
    label: np.ndarray  # As in the file: the total over the exposure.
    weight: np.ndarray  # `data.weight` alone.
    exposure: np.ndarray

    @classmethod
    def of(cls, chunks: Iterable[tuple[Rows, np.ndarray]], fits: Sequence[FoldFit], seed: int) -> Self:
        """From training rows and their exposures. `seed` is the fit's."""
        parts = [np.empty((4, 0))]
        for rows, exposure in chunks:
            position, weight = positions(rows, seed), rows.weight_or_ones
            for fit in fits:
                columns = [row_scores(rows, fit.weights)[:, 0], rows.label * exposure, weight / exposure, exposure]
                parts.append(np.stack(columns)[:, (fit.start <= position) & (position < fit.stop) & (weight > 0)])
        return cls(*np.concatenate(parts, axis=1))

    @property
    def effective_rows(self) -> float:
        """Kish's: as many rows of equal weight would tell as much."""
        return float(self.weight.sum() ** 2 / (self.weight @ self.weight)) if len(self.weight) else 0.0


class Quantiles:
    """Of weighted values."""

    def __init__(self, values: np.ndarray, weight: np.ndarray) -> None:
        order = np.argsort(values)
        self._values, self._shares = values[order], np.cumsum(weight[order]) / weight.sum()

    def at(self, share: float) -> float:
        return float(self._values[min(int(np.searchsorted(self._shares, share)), len(self._values) - 1)])
