"""For each value of `evaluate.slices`: observed against predicted, and the main metrics."""

from collections import defaultdict

from tfx_linear.checks.evaluation.findings import Slice
from tfx_linear.checks.metrics.catalog import METRICS
from tfx_linear.checks.metrics.mean import Z_95
from tfx_linear.features.terms.term import MISSING
from tfx_linear.pipeline.report import wording
from tfx_linear.pipeline.report.facts import Facts
from tfx_linear.pipeline.report.panels import Bar, Cell, DataTable, PageSection, heads

MOST_SLICES = 40
MOST_SLICED_COLUMNS = 20
FEW_ROWS = 30
FEW_OF_A_CLASS = 5
_RELATIVE = ("auc", "r2", "d2")  # They set a slice's rows against each other, and of a few rows are mere chance.


def section(facts: Facts) -> PageSection:
    by_column = defaultdict(list)
    for found in facts.evaluation.slices:
        by_column[found.column].append(found)
    shown = list(by_column.items())[:MOST_SLICED_COLUMNS]
    outcome = facts.outcome_name.replace("Share", "share", 1) if facts.classes else f"mean {facts.outcome_name}"
    lead = f"Observed and predicted are the {outcome}, on the test rows. Under the first is its 95% interval."
    lead *= any(found.observed is not None for found in facts.evaluation.slices)
    lead += f" Slices are shown for {len(shown)} of {len(by_column):,} columns." * (len(shown) < len(by_column))
    return PageSection("Slices", [_table(column, slices, facts) for column, slices in shown], lead)


def _metrics(facts: Facts) -> list[str]:
    """The last ranks the slices."""
    measured = facts.evaluation.metrics
    if facts.classes:
        if "log_loss" not in measured:
            return ["auc", "accuracy"]
        return ["auc", *["accuracy"] * (len(facts.classes) == 2), "log_loss"]  # Of more, that is what was observed.
    relative, loss = ("d2", "deviance") if "deviance" in measured else ("r2", "rmse")
    return [relative, *["coverage"] * ("coverage" in measured), loss]


def _table(column: str, slices: list[Slice], facts: Facts) -> DataTable:
    keys = _metrics(facts)
    main = keys[-1]
    measured = [found for found in slices if main in found.metrics]
    shown = measured if len(measured) <= MOST_SLICES else _worst_and_largest(measured, main)
    largest = 1 if main == "accuracy" else max((found.metrics[main] for found in shown), default=0)
    has_outcomes = any(found.observed is not None for found in shown)
    rows = [
        [
            Cell(_value(found), style="words"),
            Cell(f"{found.rows:,}", style="quiet" * (found.rows < FEW_ROWS)),
            *(_outcomes(found) if has_outcomes else []),
            *(Cell(wording.metric(key, _figure(found, key, facts))) for key in keys),
            Cell(bar=Bar.of(found.metrics[main], largest)),
        ]
        for found in shown
    ]
    notes = [f"{len(shown)} of {len(slices):,} values: the worst, then the largest."] * (len(measured) > len(shown))
    if any(_figure(found, keys[0], facts) is None for found in shown):
        each = f", with {FEW_OF_A_CLASS} of each class" * (len(facts.classes) == 2)
        notes.append(f"{METRICS[keys[0]].title} needs {FEW_ROWS} rows{each}. Other figures from fewer are rough.")
    header = heads(
        "Value", "Rows", *["Observed", "Predicted"] * has_outcomes, *(METRICS[key].title for key in keys), ""
    )
    return DataTable(f"By {wording.name(column)}", " ".join(notes), header, rows, True, "slices", unfolded=12)


def _outcomes(found: Slice) -> list[Cell]:
    margin = f"± {wording.number(Z_95 * found.error, 2)}" if found.error and found.rows >= FEW_ROWS else ""
    return [Cell(wording.number(found.observed, 3), margin), Cell(wording.number(found.predicted, 3))]


def _figure(found: Slice, key: str, facts: Facts) -> float | None:
    is_too_few = found.rows < FEW_ROWS
    if len(facts.classes) == 2 and found.observed is not None:
        is_too_few |= round(min(found.observed, 1 - found.observed) * found.rows) < FEW_OF_A_CLASS
    return None if is_too_few and key in _RELATIVE else found.metrics.get(key)


def _worst_and_largest(slices: list[Slice], key: str) -> list[Slice]:
    """A slice of a few rows is often the worst by chance, so those come last."""
    sign = -1 if METRICS[key].less_is_better else 1
    ranked = sorted(slices, key=lambda found: (found.rows < FEW_ROWS, sign * found.metrics[key], -found.rows))
    half = MOST_SLICES // 2
    return ranked[:half] + sorted(ranked[half:], key=lambda found: -found.rows)[:half]


def _value(found: Slice) -> str:
    return wording.name(f"{found.value:.12g}" if isinstance(found.value, float) else found.value or MISSING)
