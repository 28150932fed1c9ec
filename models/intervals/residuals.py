"""Intervals from the quantiles of link(label) - score, which follow the score. No distribution is assumed."""

from collections.abc import Sequence
from typing import Literal, NamedTuple, Self

import numpy as np
from pydantic import BaseModel

from tfx_linear.models.arrays import math_of
from tfx_linear.models.families.regression import Regression
from tfx_linear.models.intervals.held_out import HeldOut, Quantiles
from tfx_linear.models.intervals.search import largest_tail
from tfx_linear.models.rows import Array

_ROUNDS = 3
_MOST_BINS = 20
_LEAST_BIN_ROWS = 300
_LEAST_TAIL_ROWS = 20  # Of one bin, on each side.


class ResidualQuantiles(BaseModel):
    """What is added to the score for each end: straight lines between the knots, and flat beyond them."""

    kind: Literal["band"] = "band"  # As it is stored.
    knots: list[float]
    offsets: list[tuple[float, float]]

    @classmethod
    def calibrated(cls, rows: HeldOut, family: Regression, level: float) -> Self:
        residual, count = family.link(rows.label) - rows.score, rows.effective_rows
        bins = _bins(rows.score, int(count / max(_LEAST_BIN_ROWS, 2 * _LEAST_TAIL_ROWS / (1 - level))))
        knots = [float(np.median(rows.score[one])) for one in bins]

        def curves(offsets: Sequence[tuple[float, float]]) -> np.ndarray:
            return np.array([np.interp(rows.score, knots, end) for end in np.transpose(offsets)])

        def measured(chosen: np.ndarray, changes: np.ndarray) -> _Bin:
            own, weight = residual[chosen], rows.weight[chosen]
            low, high = (Quantiles(own - change, weight) for change in changes)
            return _Bin(low, high, float(np.average(own < 0, weights=weight)))

        # An end that slopes would blur the quantiles of a bin, so each round takes out the slope that the last found.
        offsets = [(0.0, 0.0)] * len(bins)
        for _ in range(_ROUNDS):
            ends = curves(offsets)
            found = [measured(one, ends[:, one] - np.c_[list(at)]) for one, at in zip(bins, offsets, strict=True)]
            offsets = [one.ends(level) for one in found]
        # k of n ordered values span (k - 1) / (n + 1) of their distribution, and each bin loses that one row.
        needed = min((level * (count + 1) + len(bins)) / count, 1) - 1e-9

        def covers(tails: float) -> bool:
            low, high = curves([one.ends(1 - tails) for one in found])
            return bool(np.average((low <= residual) & (residual <= high), weights=rows.weight) >= needed)

        share = 1 - largest_tail(covers)
        return cls(knots=knots, offsets=[one.ends(share) for one in found])

    def bounds(self, family: Regression, scores: Array) -> dict[str, Array]:
        """Of arrays or tensors [rows, 1]."""
        math, knots, offsets = math_of(scores), np.array(self.knots), np.array(self.offsets)
        passed = math.minimum(math.maximum((scores - knots[:-1]) / np.diff(knots), 0.0), 1.0)
        ends = family.mean(scores + (passed @ np.diff(offsets, axis=0) + offsets[0]))
        return {"low": ends[:, 0], "high": ends[:, 1]}


def _bins(score: np.ndarray, wanted: int) -> list[np.ndarray]:
    """The rows of each, in the order of their scores. Equal scores share a bin, and a small bin joins the next."""
    order, count = np.argsort(score), min(max(wanted, 1), _MOST_BINS)
    ordered, least, cuts = score[order], len(score) / count / 2, [0]
    for cut in np.searchsorted(ordered, ordered[np.arange(1, count) * len(score) // count], "right"):
        if min(cut - cuts[-1], len(score) - cut) >= least:
            cuts.append(int(cut))
    return np.split(order, cuts[1:])


class _Bin(NamedTuple):
    low: Quantiles  # Of the residuals, less the change of that end within the bin.
    high: Quantiles
    below: float  # The share of the labels that lie below their prediction.

    def ends(self, share: float) -> tuple[float, float]:
        """With equal tails, unless the prediction would then lie outside: the interval slides until it holds that."""
        start = min(max((1 - share) / 2, self.below - share), self.below)
        low = min(self.low.at(start), 0) if start < self.below else 0
        return low, max(self.high.at(start + share), 0)
