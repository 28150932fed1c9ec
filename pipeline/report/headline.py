"""The top of the page: the verdict, its reasons, and the figures to remember."""

from dataclasses import dataclass

from tfx_linear.checks.verdict.decision import push_remarks
from tfx_linear.data.names import counted, quoted
from tfx_linear.pipeline.report import wording
from tfx_linear.pipeline.report.facts import Facts
from tfx_linear.pipeline.report.figures import Figures, deciding_loss
from tfx_linear.pipeline.report.panels import Cell
from tfx_linear.pipeline.report.threshold import threshold_figure
from tfx_linear.spec import Spec
from tfx_linear.spec.model_types import MODEL_TYPES
from tfx_linear.store import Record

_KEY_FIGURES = ("accuracy", "auc", "d2", "gini", "r2", "rmse", "mae")
_OF_TWO_CLASSES = ("auc", "gini", "ks")


@dataclass(frozen=True)
class Headline:
    verdict: str
    tone: str  # good, forced or bad
    reasons: list[str]
    consequence: str = ""


def headline(spec: Spec, record: Record, live: int | None, facts: Facts | None) -> Headline:
    served = "No model is live." if live is None else f"Version {live} is still the live model."
    if facts and not facts.version and not facts.evaluation.reasons:
        consequence = f"The run had --no-push. {served} {_refit(facts)}"
        return Headline("Passed, and not pushed", "good", _checks_passed(record, facts), consequence)
    if not facts or not facts.version:
        status, reasons = ("rejected", facts.evaluation.reasons) if facts else (record.status, record.reasons)
        verdict = {"rejected": "Model rejected", "invalid_data": "Invalid data"}.get(status, "No verdict")
        return Headline(verdict, "bad", wording.bounded(reasons), f"Nothing was pushed. {served}")
    verdict = f"Pushed as version {facts.version}"
    if objections := facts.evaluation.reasons:
        remarks = wording.bounded(push_remarks(objections, facts.evaluation.comparison))
        return Headline(verdict, "forced", remarks, _refit(facts))
    return Headline(verdict, "good", _checks_passed(record, facts), _refit(facts))


def _refit(facts: Facts) -> str:
    return facts.model.card.refitted * (
        f"The model was then refitted to all {facts.rows('train') + facts.rows('test'):,} rows. The effects"
        " below are the refitted model's. The test figures are from before, when it had not seen the test rows."
    )


def _checks_passed(record: Record, facts: Facts) -> list[str]:
    data = "The data was taken as the new normal by --accept-data" if record.accepted else "The data is valid"
    text = f"{data}, and the model beats a constant prediction"
    if loss := deciding_loss(facts.evaluation):
        text += f": {loss.name} {wording.loss(loss.model)} against {wording.loss(loss.other)}"
    if required := facts.spec.evaluate.require:
        text += f". It meets what the spec requires of {', '.join(required)}"
    return [f"{text}.", facts.evaluation.comparison or "There was no live model to compare it with."]


def subject(facts: Facts) -> str:
    classes, label = facts.classes, quoted(facts.label)
    if len(classes) == 2:
        target = f"whether {label} is {quoted(classes[1])}"
    else:
        target = f"{label}, one of {len(classes):,} classes," if classes else label
        target += f" per unit of {quoted(facts.layout.exposure)}" * bool(facts.layout.exposure)
    pixels = facts.model.encoding.pixels
    source = counted(pixels, "pixel") if pixels else counted(len(facts.layout.features), "column")
    model = facts.family.model
    power = f" of power {model.power:g}" if "power" in MODEL_TYPES[model.type].own_keys else ""
    return f"{MODEL_TYPES[model.type].title}{power} that predicts {target} from {source}."


def key_figures(facts: Facts) -> dict[str, Cell]:
    """First the one that the verdict rests on."""
    found, figures, is_binary = Figures.of(facts.evaluation), {}, len(facts.classes) == 2
    if loss := deciding_loss(facts.evaluation):
        figures[wording.capital(loss.name)] = Cell(
            wording.loss(loss.model), f"a constant has {wording.loss(loss.other)}"
        )
    keys = [key for key in (_OF_TWO_CLASSES if is_binary else _KEY_FIGURES) if key in found.about]
    for key in keys if is_binary else keys[:2]:
        plain = "widest gap between the classes" if key == "ks" else "mean over classes" * (len(facts.classes) > 2)
        detail = wording.interval(key, found.intervals) or plain
        figures[found.about[key].title] = Cell(wording.metric(key, found.by_side["test"][key]), detail)
    if is_binary:
        figures["Threshold"] = threshold_figure(facts)
    return figures | {"Test rows": Cell(f"{facts.rows('test'):,}", f"{facts.rows('train'):,} to train on")}
