"""The candidate against the baseline model. A verdict needs evidence, and without it the baseline model stays."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from tfx_linear.checks.evaluation.findings import Evaluation
from tfx_linear.checks.metrics.mean import Mean
from tfx_linear.checks.verdict.trend import chance_margin, score_name
from tfx_linear.serving.card import StoredModel

SIGNIFICANCE = 0.05
TOLERANCE = 0.01  # Of the baseline model's loss.
FEW_ROWS = 30
AS_MUCH_DATA = 0.6
AS_GOOD_A_SCORE = 0.02
CUT_SHORT = "Was an export cut short?"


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
        self, candidate: Evaluation, rows: int, baseline: StoredModel, on_reference: Callable[[], "Comparison | None"]
    ) -> str | None:
        """Why the baseline model stays, if it does, against a candidate that learned from so many rows.

        `on_reference` compares the two on the baseline model's own test rows.
        """
        if self.is_worse:
            return str(self)
        if rows < AS_MUCH_DATA * baseline.encoding.rows:
            fewer = f"The model learned from {rows:,} rows, where the live one had {baseline.encoding.rows:,}"
            is_as_good = not self.has_too_few_rows and self.excess.value + self.margin <= 2 * self.tolerance
            if not (self.is_better or is_as_good):
                return f"{fewer}, and the test does not show that it is as good: {self._figures}. {CUT_SHORT}"
            # The test rows were cut with the rest, so they may lack whole kinds of row.
            if (earlier := on_reference()) and earlier.is_worse:
                return f"{fewer}, and it is worse on that model's own test rows: {earlier._losses}. {CUT_SHORT}"
        name = score_name(baseline.card.metrics.keys() & candidate.intervals.keys())
        if self.has_too_few_rows and name:
            score, before = candidate.metrics[name], baseline.card.metrics[name]
            if before - score > max(chance_margin(score, candidate.intervals[name]), AS_GOOD_A_SCORE):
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
