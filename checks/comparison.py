"""The candidate against the live model. A verdict needs evidence, and without it the live model stays."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from tfx_linear.checks.metrics import Interval, Mean, chance_gap, score_name

SIGNIFICANCE = 0.05
TRIFLE = 0.01  # Of the live model's loss.
# Of a constant's loss. Two classifiers that are both nearly perfect are a tie, whatever the ratio of their losses.
LEAST_TRIFLE = {True: 2e-3, False: 1e-9}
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
    """The candidate against the live model, row by row, on test rows that neither trained on."""

    measure: str
    live: Mean
    excess: Mean  # The candidate's loss minus the live model's.
    trifle: float
    are_fresh: bool = True  # Else the live model may have trained on some of the rows.

    @classmethod
    def of(cls, live: Mean, excess: Mean, by_loss: bool, constant: float, has_classes: bool) -> "Comparison":
        floor = LEAST_TRIFLE[has_classes] * (constant if by_loss else 1)
        return cls("loss" if by_loss else "weighted error", live, excess, max(TRIFLE * live.value, floor))

    @property
    def margin(self) -> float:
        """The excess that chance explains, by a one-sided paired t-test."""
        rows = self.excess.rows
        return float(stdtrit(rows - 1, 1 - SIGNIFICANCE) * self.excess.error) if rows > 1 else np.inf

    @property
    def is_worse(self) -> bool:
        return self.excess.value > max(self.margin, self.trifle)

    @property
    def is_better(self) -> bool:
        return self.excess.rows >= FEW_ROWS and -self.excess.value > max(self.margin, self.trifle)

    @property
    def has_too_few_rows(self) -> bool:
        return not self.is_better and (self.excess.rows < FEW_ROWS or self.margin > 10 * self.trifle)

    @property
    def halves_loss(self) -> bool:
        return self.is_better and -self.excess.value > self.live.value / 2

    def objection(
        self,
        candidate: Standing,
        intervals: Mapping[str, Interval],
        live: Standing,
        on_reference: Callable[[], "Comparison | None"] = lambda: None,
    ) -> str | None:
        """Why the live model stays, if it does. `on_reference` compares the two on the live model's own test rows."""
        if self.is_worse:
            return str(self)
        if candidate.training_rows < AS_MUCH_DATA * live.training_rows:
            is_as_good = not self.has_too_few_rows and self.excess.value + self.margin <= 2 * self.trifle
            doubt = (
                None if self.is_better or is_as_good else f"the test does not show that it is as good: {self._figures}"
            )
            # The test rows were cut with the rest, so they may lack whole kinds of row.
            if not doubt and (earlier := on_reference()) and earlier.is_worse:
                doubt = f"it is worse on that model's own test rows: {earlier._losses}"
            if doubt:
                return (
                    f"The model learned from {candidate.training_rows:,} rows, where the live one had"
                    f" {live.training_rows:,}, and {doubt}. Was an export cut short?"
                )
        name = score_name(live.metrics.keys() & intervals.keys())
        if self.has_too_few_rows and name:
            score = candidate.metrics[name]
            if live.metrics[name] - score > max(chance_gap(score, intervals[name]), AS_GOOD_A_SCORE):
                return f"{self} Its {name} is {score:.3f}, and the live one had {live.metrics[name]:.3f} at its push."
        return None

    @property
    def _figures(self) -> str:
        if not self.excess.rows:
            return "the live model trained on all the test rows"
        rows = " that neither trained on" if self.are_fresh else ", some of which the live one may have trained on"
        return f"{self._losses}, on {self.excess.rows:,} test rows{rows}"

    @property
    def _losses(self) -> str:
        return f"{self.measure} {self.live.value + self.excess.value:.4g} against {self.live.value:.4g}"

    def __str__(self) -> str:
        if self.is_worse:
            return f"The model is worse than the live one: {self._figures}."
        if self.is_better:
            return f"The model is better than the live one: {self._figures}."
        if self.has_too_few_rows:
            return f"There are too few rows to tell the model from the live one: {self._figures}."
        return f"The model ties with the live one: {self._figures}."
