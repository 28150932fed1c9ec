"""The top of the page: the verdict, its reasons, and the figures to remember."""

from dataclasses import dataclass

from tfx_linear.checks.metrics.catalog import METRICS
from tfx_linear.checks.verdict.decision import push_remarks
from tfx_linear.data.names import counted, quoted
from tfx_linear.pipeline.report import wording
from tfx_linear.pipeline.report.facts import Facts
from tfx_linear.pipeline.report.panels import Cell
from tfx_linear.spec import Spec
from tfx_linear.spec.model_types import MODEL_TYPES
from tfx_linear.store import Record

_KEY_FIGURES = ("accuracy", "auc", "f1", "d2", "gini", "deviance", "r2", "rmse", "mae")


@dataclass(frozen=True)
class Headline:
    verdict: str
    tone: str  # good, forced or bad
    reasons: list[str]
    consequence: str = ""


def headline(spec: Spec, record: Record, live: int | None, facts: Facts | None) -> Headline:
    served = "No model is live." if live is None else f"Version {live} is still the live model."
    if not facts or not facts.version:
        status, reasons = ("rejected", facts.evaluation.reasons) if facts else (record.status, record.reasons)
        verdict = {"rejected": "Model rejected", "invalid_data": "Invalid data"}.get(status, "No verdict")
        return Headline(verdict, "bad", wording.bounded(reasons), f"Nothing was pushed. {served}")
    verdict, objections = f"Pushed as version {facts.version}", facts.evaluation.reasons
    reasons = wording.bounded(push_remarks(objections, facts.evaluation.comparison))
    if objections:
        return Headline(verdict, "forced", reasons)
    comparison = reasons[0] if reasons else "There was no live model to compare it with."
    return Headline(verdict, "good", [f"{_checks_passed(spec, record)} {comparison}"])


def _checks_passed(spec: Spec, record: Record) -> str:
    required = f", and meets what the spec requires of {', '.join(spec.evaluate.require)}"
    data = "The data was taken as the new normal by --accept-data" if record.accepted else "The data is valid"
    return f"{data}, and the model beats a constant prediction{required * bool(spec.evaluate.require)}."


def subject(facts: Facts) -> str:
    classes, label = facts.classes, quoted(facts.label)
    if len(classes) == 2:
        target = f"whether {label} is {quoted(classes[1])}"
    else:
        target = f"{label}, one of {len(classes):,} classes," if classes else label
        target += f" per unit of {quoted(facts.layout.exposure)}" * bool(facts.layout.exposure)
    pixels = facts.model.encoding.pixels
    source = counted(pixels, "pixel") if pixels else counted(len(facts.layout.features), "column")
    return f"{MODEL_TYPES[facts.family.model.type].title} that predicts {target} from {source}."


def key_figures(facts: Facts) -> dict[str, Cell]:
    evaluation, figures = facts.evaluation, {}
    for key in [key for key in _KEY_FIGURES if key in evaluation.metrics][:3]:
        detail = wording.interval(key, evaluation.intervals) or "mean over classes" * (len(facts.classes) > 2)
        figures[METRICS[key].title] = Cell(wording.metric(key, evaluation.metrics[key]), detail)
    return figures | {"Test rows": Cell(f"{facts.rows('test'):,}", f"{facts.rows('train'):,} to train on")}
