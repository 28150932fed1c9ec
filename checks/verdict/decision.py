"""The verdict on a candidate."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pyarrow as pa

from tfx_linear.checks.evaluation.baseline import obstacle
from tfx_linear.checks.evaluation.findings import Evaluation, findings
from tfx_linear.checks.evaluation.scoring import Scoring
from tfx_linear.checks.gate.reference import Reference
from tfx_linear.checks.metrics.mean import Mean
from tfx_linear.checks.metrics.sums import Sums
from tfx_linear.checks.verdict.comparison import Comparison
from tfx_linear.checks.verdict.leaks import leak_warning
from tfx_linear.checks.verdict.requirements import FORCE_ADVICE, missed_requirements, no_better_than_constant
from tfx_linear.checks.verdict.trend import decline, leap
from tfx_linear.data.names import quoted
from tfx_linear.models import FitRecord
from tfx_linear.serving.card import StoredModel
from tfx_linear.serving.influence import Influence
from tfx_linear.spec.keys import Metric
from tfx_linear.store import Record

# Of a constant's loss. Two classifiers that are both nearly perfect are a tie, whatever the ratio of their losses.
LEAST_TOLERANCE = {True: 2e-3, False: 1e-9}


@dataclass(frozen=True)
class BaselineHistory:
    model: StoredModel
    reference: Path  # Of its own test rows.
    pushes: list[Record]
    spec: dict[str, Any]  # As it is now.

    def has_changed(self, *sections: str) -> bool:
        """Since the baseline model's push. Moving the project is no change."""
        return any(
            value != self.spec[section].get(key) and not key.endswith("path")
            for section in sections
            for key, value in self.model.card.spec.get(section, {}).items()
        )


@dataclass(frozen=True)
class Candidate:
    scoring: Scoring
    sums: Sums  # Of the scoring, over all rows.
    influence: Influence
    training_rows: Callable[[list[str]], pa.RecordBatch]  # A sample of these columns.
    fit: FitRecord

    def judged(self, require: Mapping[Metric, float], history: BaselineHistory | None) -> Evaluation:
        evaluation = findings(self.sums)
        evaluation.leak = leak_warning(self.influence, evaluation, self.training_rows)
        reasons = evaluation.reasons
        reasons += missed_requirements(require, evaluation.metrics)
        reasons += no_better_than_constant(self.sums, self.scoring.class_weights)
        if self.fit.solver == "auto" and not self.fit.converged:
            reasons.append(f"The fit did not converge in {self.fit.iterations} steps. A larger model.l2 would help.")
        if not history:
            return evaluation
        if cause := obstacle(history.model.encoding.layout, self.scoring.layout):
            reasons.append(f"The model cannot be compared with the live one, because {cause}. {FORCE_ADVICE}")
            return evaluation
        outcome = self._comparison(self.sums)
        evaluation.comparison = str(outcome)
        if objection := self._objection(outcome, evaluation, history):
            reasons.append(objection if outcome.is_worse and outcome.are_fresh else f"{objection} {FORCE_ADVICE}")
        evaluation.decline = None if reasons else decline(evaluation, history.pushes)
        return evaluation

    def _comparison(self, paired: Sums) -> Comparison:
        baseline, constant = self.scoring.baseline, self.sums["null loss"].value
        assert baseline
        if baseline.measure != "loss":
            constant = 1 if baseline.classes else self.sums["test"].label.variance
        loss, excess = paired.get("baseline loss", Mean()), paired.get("excess", Mean())
        least = LEAST_TOLERANCE[bool(baseline.classes)] * constant
        name = self.sums["criterion"].paired_name
        return Comparison(name, loss, excess, least, are_fresh=baseline.trained_on is not None)

    def _objection(self, outcome: Comparison, evaluation: Evaluation, history: BaselineHistory) -> str | None:
        def on_reference() -> Comparison | None:
            # A spec that an earlier release stored has no key for the exposure.
            is_same = history.model.encoding.layout.exposure == self.scoring.layout.exposure
            is_same &= not history.has_changed("data", "features")
            reference = Reference.read(history.reference) if is_same else None
            if not reference:
                return None
            paired = self.scoring.compare_on(reference.test)
            evaluation.losses += self.sums["criterion"].against_baseline(paired, "reference")
            return self._comparison(paired)

        objection = outcome.objection(evaluation, self.influence.encoding.rows, history.model, on_reference)
        if not objection and outcome.halves_loss and (cause := evaluation.leak or self._leap(evaluation, history)):
            return f"The model has become too good to be true. {cause}"
        return objection

    def _leap(self, evaluation: Evaluation, history: BaselineHistory) -> str | None:
        found = None if history.has_changed("features", "model") else leap(evaluation.metrics, history.pushes)
        column = next(iter(self.influence.by_column), None) if found else None
        return f"{found} Has {quoted(column)} begun to give the label away?" if column else found


def push_remarks(objections: list[str], comparison: str) -> list[str]:
    remarks = [f"Pushed by --force, although: {one.removesuffix(FORCE_ADVICE).rstrip()}" for one in objections]
    return remarks + [comparison] * bool(comparison and not any(comparison in one for one in objections))
