"""Which classes a model mixes up."""

import numpy as np

from tfx_linear.pipeline.report import wording
from tfx_linear.pipeline.report.facts import Facts
from tfx_linear.pipeline.report.panels import Cell, DataTable, PageSection, heads
from tfx_linear.pipeline.report.sections.thresholds import threshold_plots

MATRIX_CLASSES = 12
LISTED_CLASSES = 50


def section(facts: Facts) -> PageSection:
    confusion = np.array(facts.evaluation.confusion)
    by_class = [_by_class(facts, confusion)] if len(confusion) > 2 else []
    return PageSection("Errors", [_matrix(facts, confusion), *by_class, *threshold_plots(facts)])


def _count(weight: float) -> str:
    return f"{weight:,.0f}" if weight == round(weight) else wording.number(weight, 3)


def _most_confused(confusion: np.ndarray) -> list[int]:
    """The classes of the commonest mistakes, so that those show in a part of the matrix."""
    mistakes = confusion - np.diag(np.diag(confusion))
    worst = np.argsort(-mistakes.max(axis=1), kind="stable")
    pairs = np.c_[worst, np.where(mistakes.any(axis=1)[worst], mistakes.argmax(axis=1)[worst], worst)]
    return sorted(list(dict.fromkeys(pairs.ravel().tolist()))[:MATRIX_CLASSES])


def _matrix(facts: Facts, confusion: np.ndarray) -> DataTable:
    shown, totals = _most_confused(confusion), confusion.sum(axis=1)
    names = [facts.classes[index] for index in shown]
    is_crowded = len(names) * max(map(len, names)) > 48 and len(names) > 2
    rows = [
        [
            Cell(f"{place + 1}. {names[place]}" if is_crowded else names[place], style="words"),
            *(_matrix_cell(confusion[true, other], totals[true], true == other) for other in shown),
        ]
        for place, true in enumerate(shown)
    ]
    header = heads("True ↓", *(f"{place + 1}." if is_crowded else name for place, name in enumerate(names)))
    note = "Test rows by true class (down) and predicted class (across). The shade is the share of the true class."
    note += " Rows count by their weight." * bool(facts.layout.weight)
    if len(shown) < len(confusion):
        note += f" These are the {len(shown)} most confused of {len(confusion):,} classes."
    return DataTable("Confusion matrix", note, header, rows, style="matrix dense" if len(shown) > 5 else "matrix")


def _matrix_cell(weight: float, total: float, is_right: bool) -> Cell:
    if not weight:
        return Cell("0", style="quiet")
    # By the root, because mistakes are mostly a small share and should still show.
    return Cell(_count(weight), style="right" if is_right else "wrong", shade=(weight / total) ** 0.5)


def _by_class(facts: Facts, confusion: np.ndarray) -> DataTable:
    hits, actual, predicted = np.diag(confusion), confusion.sum(axis=1), confusion.sum(axis=0)
    shown = np.arange(len(hits))
    note = "Precision is the share right of the rows predicted as the class. Recall is the share found of its rows."
    if len(hits) > MATRIX_CLASSES:
        shown = np.argsort(hits - actual, kind="stable")[:LISTED_CLASSES]
        note += f" {len(shown)} of {len(hits):,} classes, those with the most mistakes first."
    rows = [
        [
            Cell(facts.classes[k], style="words"),
            Cell(_count(actual[k])),
            *(Cell(f"{hits[k] / whole:.3f}" if whole else wording.ABSENT) for whole in (predicted[k], actual[k])),
        ]
        for k in shown
    ]
    return DataTable("By class", note, heads("Class", "Rows", "Precision", "Recall"), rows, unfolded=MATRIX_CLASSES)
