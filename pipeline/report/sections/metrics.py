"""The losses that the verdict rests on, and the test metrics beside what they should be compared with."""

from tfx_linear.checks.verdict.comparison import TOLERANCE
from tfx_linear.checks.verdict.requirements import EDGE_OVER_CONSTANT
from tfx_linear.data.names import quoted
from tfx_linear.pipeline.report import wording
from tfx_linear.pipeline.report.facts import Facts
from tfx_linear.pipeline.report.figures import Figures
from tfx_linear.pipeline.report.panels import Cell, DataTable, PageSection, heads

_SIDES = {"train": "Train", "baseline": "Live model", "constant": "Constant"}
_RIVALS = {
    "constant": "against the best constant prediction",
    "live": "against the live model",
    "reference": "against the live model, on that model's own test rows",
}


def section(facts: Facts) -> PageSection:
    return PageSection("Scores", [*[_losses(facts)] * bool(facts.evaluation.losses), _overall(facts)])


def _losses(facts: Facts) -> DataTable:
    losses = facts.evaluation.losses
    rows = [
        [
            Cell(wording.capital(loss.name), _RIVALS[loss.against], "words"),
            Cell(f"{loss.rows:,}"),
            Cell(wording.loss(loss.model), style="strong"),
            Cell(wording.loss(loss.other)),
            Cell(f"{loss.model / loss.other - 1:+z,.1%}".replace("-", "−") if loss.other else wording.ABSENT),
        ]
        for loss in losses
    ]
    note = f"Less is better. The loss must be {wording.percent(EDGE_OVER_CONSTANT)} below a constant's"
    note += ", unless the error surely is." if sum(loss.against == "constant" for loss in losses) > 1 else "."
    if any(loss.against == "live" for loss in losses):
        note += f" It may be above the live model's by {wording.percent(TOLERANCE)}, or by what chance explains."
    if facts.has_class_weights:
        weights = zip(facts.classes[:5], facts.training.class_weights, strict=False)
        listed = ", ".join(f"{quoted(name)} {wording.number(weight, 3)}" for name, weight in weights)
        note += f" A row counts by its class's weight: {listed}{', ...' if len(facts.classes) > 5 else '.'}"
    header = heads("Loss", "Test rows", "This model", "The other", "Difference")
    return DataTable("What the verdict rests on", note, header, rows, wide=True)


def _overall(facts: Facts) -> DataTable:
    figures = Figures.of(facts.evaluation)
    test, others = figures.by_side["test"], [side for side in _SIDES if figures.by_side[side]]
    rows = [
        [
            Cell(about.title, about.meaning, "words term"),
            Cell(wording.metric(key, test[key]), wording.interval(key, figures.intervals), "strong"),
            *(Cell(wording.metric(key, figures.by_side[side].get(key))) for side in others),
        ]
        for key, about in figures.about.items()
    ]
    header = heads("Metric", "Test", *(_SIDES[side] for side in others))
    return DataTable("On rows that the model has not seen", _note(facts), header, rows, wide=True)


def _note(facts: Facts) -> str:
    classes, evaluation = facts.classes, facts.evaluation
    constant = "class shares, and so their commonest class" if classes else "mean"
    sentences = [
        "Under a test figure is its 95% interval. Train is measured on a sample of the training rows.",
        f"Constant always predicts the test rows' {constant}.",
    ]
    if len(classes) == 2:
        sentences.append(f"The positive class is {quoted(classes[1])}.")
    elif classes:
        sentences.append("AUC, F1, precision and recall are means over the classes.")
    if facts.has_class_weights:
        sentences.append("These figures leave the class weights out, so a constant may win on accuracy and log loss.")
    if facts.layout.exposure:
        sentences.append(f"A row counts as {facts.rate_name}, weighted by its exposure.")
    if level := facts.family.model.interval:
        sentences.append(f"Low and high are meant to hold {wording.percent(level)} of the labels.")
        if facts.family.has_totals:
            sentences += ["They are for the total at a row's exposure."] * bool(facts.layout.exposure)
            sentences.append("Whole numbers and zeros make them hold more.")
    if facts.layout.weight:
        sentences.append(f"Rows are weighted by {quoted(facts.layout.weight)}.")
    if evaluation.live_metrics:
        sentences.append("The model that was live when the run began is measured on test rows it did not train on.")
    if evaluation.reasons and not facts.version and evaluation.comparison not in evaluation.reasons:
        sentences.append(evaluation.comparison)
    return " ".join(sentences)
