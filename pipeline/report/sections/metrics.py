"""The test metrics beside what they should be compared with, and by slice."""

from collections import defaultdict

from tfx_linear.checks.evaluation.findings import Slice
from tfx_linear.checks.metrics.catalog import METRICS
from tfx_linear.data.names import quoted
from tfx_linear.features.terms.term import MISSING
from tfx_linear.pipeline.report import wording
from tfx_linear.pipeline.report.facts import Facts
from tfx_linear.pipeline.report.panels import Bar, Cell, DataTable, PageSection, heads

MOST_SLICES = 40
MOST_SLICED_COLUMNS = 20
FEW_ROWS = 30


def section(facts: Facts) -> PageSection:
    by_column = defaultdict(list)
    for found in facts.evaluation.slices:
        by_column[found.column].append(found)
    shown = list(by_column.items())[:MOST_SLICED_COLUMNS]
    lead = f"Slices are shown for {len(shown)} of {len(by_column):,} columns." if len(shown) < len(by_column) else ""
    return PageSection("Scores", [_overall(facts), *(_slices(column, slices, facts) for column, slices in shown)], lead)


def _overall(facts: Facts) -> DataTable:
    evaluation = facts.evaluation
    others = {"Train": evaluation.train_metrics, "Live model": evaluation.live_metrics}
    others = {name: found for name, found in {**others, "Constant": evaluation.constant_metrics}.items() if found}
    rows = [
        [
            Cell(about.title, about.meaning, "words term"),
            Cell(wording.metric(key, evaluation.metrics[key]), wording.interval(key, evaluation.intervals), "strong"),
            *(Cell(wording.metric(key, found.get(key))) for found in others.values()),
        ]
        for key, about in METRICS.items()
        if key in evaluation.metrics
    ]
    header = heads("Metric", "Test", *others)
    return DataTable("On rows that the model has not seen", _note(facts), header, rows, wide=True)


def _note(facts: Facts) -> str:
    classes, evaluation = facts.classes, facts.evaluation
    sentences = [
        "Under a test figure is its 95% interval. Train is measured on a sample of the training rows.",
        f"Constant always predicts the test rows' {'commonest class' if classes else 'mean'}.",
    ]
    if len(classes) == 2:
        sentences.append(f"The positive class is {quoted(classes[1])}.")
    elif classes:
        sentences.append("AUC, F1, precision and recall are means over the classes.")
    if facts.layout.exposure:
        sentences.append(f"A row counts as {facts.rate_name}, weighted by its exposure.")
    if level := facts.family.model.interval:
        sentences.append(f"Low and high are meant to hold {wording.percent(level)} of the labels.")
        if facts.family.has_totals:
            sentences.append("They are for the total at a row's exposure. Whole numbers and zeros make them hold more.")
    if facts.layout.weight:
        sentences.append(f"Rows are weighted by {quoted(facts.layout.weight)}.")
    if evaluation.live_metrics:
        sentences.append("The model that was live when the run began is measured on test rows it did not train on.")
    if not facts.version and evaluation.comparison not in evaluation.reasons:
        sentences.append(evaluation.comparison)
    return " ".join(sentences)


def _slices(column: str, slices: list[Slice], facts: Facts) -> DataTable:
    first, second = ("accuracy", "auc") if facts.classes else ("rmse", "r2")
    if "deviance" in facts.evaluation.metrics:
        first, second = "deviance", "d2"
    measured = [found for found in slices if first in found.metrics]
    shown = measured if len(measured) <= MOST_SLICES else _worst_and_largest(measured, first)
    others = [second] + ["coverage"] * ("coverage" in facts.evaluation.metrics)
    largest = 1 if facts.classes else max((found.metrics[first] for found in shown), default=0)
    rows = [
        [
            Cell(_value(found), style="words"),
            Cell(f"{found.rows:,}", style="quiet" * (found.rows < FEW_ROWS)),
            *(Cell(wording.metric(key, found.metrics.get(key))) for key in others),
            Cell(wording.metric(first, found.metrics[first])),
            Cell(bar=Bar.of(found.metrics[first], largest)),
        ]
        for found in shown
    ]
    notes = [f"{len(shown)} of {len(slices):,} values: the worst, then the largest."] * (len(measured) > len(shown))
    notes += [f"Figures from under {FEW_ROWS} rows are rough."] * any(found.rows < FEW_ROWS for found in shown)
    header = heads("Value", "Rows", *(METRICS[key].title for key in others), METRICS[first].title, "")
    return DataTable(f"By {wording.name(column)}", " ".join(notes), header, rows, unfolded=12)


def _worst_and_largest(slices: list[Slice], key: str) -> list[Slice]:
    """A slice of a few rows is often the worst by chance, so those come last."""
    sign = -1 if METRICS[key].less_is_better else 1
    ranked = sorted(slices, key=lambda found: (found.rows < FEW_ROWS, sign * found.metrics[key], -found.rows))
    half = MOST_SLICES // 2
    return ranked[:half] + sorted(ranked[half:], key=lambda found: -found.rows)[:half]


def _value(found: Slice) -> str:
    return wording.name(f"{found.value:.12g}" if isinstance(found.value, float) else found.value or MISSING)
