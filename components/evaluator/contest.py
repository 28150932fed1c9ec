"""Gathers what the comparison with the live model needs from a run: its reference rows, and the earlier scores."""

from dataclasses import dataclass, replace

from tfx_linear.checks.comparison import Comparison, Standing
from tfx_linear.checks.gate.reference import Reference
from tfx_linear.checks.metrics import Mean
from tfx_linear.checks.sums import Sums
from tfx_linear.checks.trend import leap
from tfx_linear.components.evaluator.evaluation import Evaluation
from tfx_linear.components.evaluator.scoring import Scoring
from tfx_linear.components.run import Run
from tfx_linear.data.names import quoted
from tfx_linear.serving.card import StoredModel
from tfx_linear.serving.influence import Influence

FORCE_ADVICE = "Pass --force to push it all the same."


@dataclass(frozen=True)
class Contest:
    run: Run
    scoring: Scoring
    candidate: StoredModel
    constant_loss: float

    def judge(self, sums: Sums, evaluation: Evaluation) -> tuple[str, str | None]:
        """How the two models compare, and why the live one stays, if it does."""
        live, outcome = self.run.live, self._comparison(sums)
        assert live
        ours, theirs = (
            Standing(self.candidate.encoding.rows, evaluation.metrics),
            Standing(live.encoding.rows, live.card.metrics),
        )
        objection = outcome.objection(ours, evaluation.intervals, theirs, self._on_reference)
        if not objection and outcome.halves_loss and (cause := evaluation.leak or self._leap(evaluation)):
            objection = f"The model has become too good to be true. {cause}"
        is_settled = not objection or (outcome.is_worse and outcome.are_fresh)
        return str(outcome), objection if is_settled else f"{objection} {FORCE_ADVICE}"

    def _comparison(self, sums: Sums) -> Comparison:
        rival, has_classes = self.scoring.rival, bool(self.scoring.layout.classes)
        assert rival
        live, excess = sums.get("live loss", Mean()), sums.get("excess", Mean())
        outcome = Comparison.of(live, excess, rival.by_loss, self.constant_loss, has_classes)
        return replace(outcome, are_fresh=rival.trained_on is not None)

    def _on_reference(self) -> Comparison | None:
        """Not where the spec asks for other rows."""
        assert self.run.live
        reference = Reference.read(self.run.output.references.path(self.run.live.card.run))
        if not reference or not self._is_same("data", "features"):
            return None
        return self._comparison(self.scoring.compare_on(reference.test))

    def _leap(self, evaluation: Evaluation) -> str | None:
        found = leap(evaluation.metrics, scores_since_force(self.run)) if self._is_same("features", "model") else None
        column = next(iter(Influence.of(self.candidate).by_column), None) if found else None
        return f"{found} Has {quoted(column)} begun to give the label away?" if column else found

    def _is_same(self, *sections: str) -> bool:
        """As in the live model's spec. Moving the project is no change."""
        assert self.run.live
        specs = self.run.live.card.spec, self.run.spec.model_dump(mode="json")
        return all(
            value == specs[1][section].get(key) or key.endswith("path")
            for section in sections
            for key, value in specs[0].get(section, {}).items()
        )


def scores_since_force(run: Run) -> list[tuple[int, dict[str, float]]]:
    """Of the pushes, oldest first. The last one by --force may have been of another kind of model."""
    earlier = []
    for record in run.output.history.newest_first():
        if record.status == "pushed":
            earlier.append((record.run, record.metrics))
            if record.forced:
                break
    return earlier[::-1]
