"""The candidate against the baseline model. A verdict needs evidence, and without it the baseline model stays."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from tfx_linear.checks.metrics import Interval, Mean
from tfx_linear.checks.verdict.trend import chance_margin, score_name

SIGNIFICANCE = 0.05
TOLERANCE = 0.01  # Of the baseline model's loss.
FEW_ROWS = 30
AS_MUCH_DATA = 0.6
AS_GOOD_A_SCORE = 0.02


@dataclass(frozen=True)
class Standing:
    """A model on its own test rows."""

    training_rows: int
    metrics: Mapping[str, float]


@dataclass(frozen=True)
class Comparison:
    """Row by row, on test rows that neither model trained on."""

    measure: str
    baseline: Mean
    excess: Mean  # The candidate's loss minus the baseline model's.
    least_tolerance: float
    are_fresh: bool = True  # Else the baseline model may have trained on some of the rows.

    @property
    def tolerance(self) -> float:
        return max(TOLERANCE * self.baseline.value, self.least_tolerance)

    @property
    def margin(self) -> float:
        """The excess that chance explains, by a one-sided paired t-test."""
        rows = self.excess.rows
        return float(stdtrit(rows - 1, 1 - SIGNIFICANCE) * self.excess.error) if rows > 1 else np.inf

    @property
    def is_worse(self) -> bool:
        return self.excess.value > max(self.margin, self.tolerance)

    @property
    def is_better(self) -> bool:
        return self.excess.rows >= FEW_ROWS and -self.excess.value > max(self.margin, self.tolerance)

    @property
    def has_too_few_rows(self) -> bool:
        return not self.is_better and (self.excess.rows < FEW_ROWS or self.margin > 10 * self.tolerance)

    @property
    def halves_loss(self) -> bool:
        return self.is_better and -self.excess.value > self.baseline.value / 2

    def objection(
        self,
        candidate: Standing,
        intervals: Mapping[str, Interval],
        baseline: Standing,
        on_reference: Callable[[], "Comparison | None"] = lambda: None,
    ) -> str | None:
        """Why the baseline model stays, if it does. `on_reference` compares the two on that model's own test rows."""
        if self.is_worse:
            return str(self)
        if candidate.training_rows < AS_MUCH_DATA * baseline.training_rows:
            is_as_good = not self.has_too_few_rows and self.excess.value + self.margin <= 2 * self.tolerance
            if not (self.is_better or is_as_good):
                return _fewer_rows(candidate, baseline, f"the test does not show that it is as good: {self._figures}")
            # The test rows were cut with the rest, so they may lack whole kinds of row.
            if (earlier := on_reference()) and earlier.is_worse:
                return _fewer_rows(candidate, baseline, f"it is worse on that model's own test rows: {earlier._losses}")
        name = score_name(baseline.metrics.keys() & intervals.keys())
        if self.has_too_few_rows and name:
            score, before = candidate.metrics[name], baseline.metrics[name]
            if before - score > max(chance_margin(score, intervals[name]), AS_GOOD_A_SCORE):
                return f"{self} Its {name} is {score:.3f}, and the live one had {before:.3f} at its push."
        return None

    @property
    def _figures(self) -> str:
        if not self.excess.rows:
            return "the live model trained on all the test rows"
        rows = " that neither trained on" if self.are_fresh else ", some of which the live one may have trained on"
        return f"{self._losses}, on {self.excess.rows:,} test rows{rows}"

    @property
    def _losses(self) -> str:
        return f"{self.measure} {self.baseline.value + self.excess.value:.4g} against {self.baseline.value:.4g}"

    def __str__(self) -> str:
        if self.is_worse:
            return f"The model is worse than the live one: {self._figures}."
        if self.is_better:
            return f"The model is better than the live one: {self._figures}."
        if self.has_too_few_rows:
            return f"There are too few rows to tell the model from the live one: {self._figures}."
        return f"The model ties with the live one: {self._figures}."


def _fewer_rows(candidate: Standing, baseline: Standing, doubt: str) -> str:
    rows = f"{candidate.training_rows:,} rows, where the live one had {baseline.training_rows:,}"
    return f"The model learned from {rows}, and {doubt}. Was an export cut short?"
