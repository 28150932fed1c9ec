"""The top of the page: the verdict, its reasons, and the figures to remember."""

from dataclasses import dataclass, field

from tfx_linear.data.names import counted, quoted
from tfx_linear.pipeline.report import wording
from tfx_linear.pipeline.report.facts import Facts
from tfx_linear.spec import Spec
from tfx_linear.store import Record

_MODELS = {
    "linear": "Linear regression",
    "logistic": "Logistic regression",
    "softmax": "Softmax regression",
    "svm": "A support vector machine",
}


@dataclass(frozen=True)
class Figure:
    name: str
    value: str
    detail: str


@dataclass(frozen=True)
class Summary:
    verdict: str
    tone: str  # good, forced or bad
    reasons: list[str]
    consequence: str
    subject: str = ""
    figures: list[Figure] = field(default_factory=list)


def summarise(spec: Spec, record: Record, live: int | None, facts: Facts | None) -> Summary:
    reasons = wording.bounded(record.reasons)
    subject, figures = (_subject(facts), _figures(facts)) if facts else ("", [])
    if record.status != "pushed":
        verdict = {"rejected": "Model rejected", "invalid_data": "Invalid data"}.get(record.status, "No verdict")
        served = "No model is live." if live is None else f"Version {live} is still the live model."
        return Summary(verdict, "bad", reasons, f"Nothing was pushed. {served}", subject, figures)
    verdict = f"Pushed as version {record.version}"
    if facts and facts.evaluation.reasons:
        return Summary(verdict, "forced", reasons, "", subject, figures)
    comparison = "" if reasons else "There was no live model to compare it with."
    account = " ".join([_checks_passed(spec, record), *reasons, comparison]).strip()
    return Summary(verdict, "good", [account], "", subject, figures)


def _checks_passed(spec: Spec, record: Record) -> str:
    required = f", and meets what the spec requires of {', '.join(spec.evaluate.require)}"
    data = "The data was taken as the new normal by --accept-data" if record.accepted else "The data is valid"
    return f"{data}, and the model beats a constant prediction{required * bool(spec.evaluate.require)}."


def _subject(facts: Facts) -> str:
    classes, label = facts.classes, quoted(facts.label)
    if len(classes) == 2:
        target = f"whether {label} is {quoted(classes[1])}"
    else:
        target = f"{label}, one of {len(classes):,} classes," if classes else label
    pixels = facts.model.encoding.pixels
    source = counted(pixels, "pixel") if pixels else counted(len(facts.layout.features), "column")
    return f"{_MODELS[facts.spec.model.type]} that predicts {target} from {source}."


def _figures(facts: Facts) -> list[Figure]:
    evaluation, rows = facts.evaluation, facts.record.rows
    figures = []
    for key in [key for key in ("accuracy", "auc", "f1", "r2", "rmse", "mae") if key in evaluation.metrics]:
        interval = [wording.metric(key, end) for end in evaluation.intervals.get(key, ())]
        detail = " to ".join(interval) or "mean over classes" * (len(facts.classes) > 2)
        figures.append(Figure(wording.METRIC_NAMES[key], wording.metric(key, evaluation.metrics[key]), detail))
    return [*figures, Figure("Test rows", f"{rows['test']:,}", f"{rows['train']:,} to train on")]
