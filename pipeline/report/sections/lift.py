"""Of counts and amounts: observed against predicted, by decile and by each column's level, and the Lorenz curve."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from tfx_linear.checks.metrics.mean import Z_95
from tfx_linear.data.names import counted
from tfx_linear.data.schema.labels import labels_and_weights
from tfx_linear.data.shards import parts, sampled_rows
from tfx_linear.features.backends.arrow import ArrowBackend
from tfx_linear.features.terms.factors.category import Category
from tfx_linear.features.terms.number import Number
from tfx_linear.features.terms.term import MISSING, UNSEEN
from tfx_linear.pipeline.report import wording
from tfx_linear.pipeline.report.drawing.axes import Axis
from tfx_linear.pipeline.report.drawing.plot import BLUE, ORANGE, Plot
from tfx_linear.pipeline.report.facts import Facts
from tfx_linear.pipeline.report.panels import Cell, DataTable, PageSection, Panel, heads
from tfx_linear.serving.effects.profiles import level_names

MOST_ROWS = 100_000
MOST_COLUMNS = 12
MOST_LEVELS = 30
_SCORED_AT_ONCE = 4096
_FEW_VALUES = 16


@dataclass(frozen=True)
class Experience:
    """Of some groups of rows: their weight, and their means per unit of it."""

    weight: np.ndarray
    observed: np.ndarray
    predicted: np.ndarray
    error: np.ndarray  # The standard error of `observed`.


@dataclass(frozen=True)
class ScoredRows:
    label: np.ndarray
    weight: np.ndarray
    prediction: np.ndarray

    def by(self, group: np.ndarray, count: int) -> Experience:
        """NaN for a group without weight."""
        weight = np.bincount(group, self.weight, count)
        total = np.where(weight > 0, weight, np.nan)
        observed, predicted = (
            np.bincount(group, self.weight * one, count) / total for one in (self.label, self.prediction)
        )
        squares = np.bincount(group, (self.weight * (self.label - observed[group])) ** 2, count)
        return Experience(weight, observed, predicted, np.sqrt(squares) / total)


def section(facts: Facts) -> PageSection:
    if not facts.evaluation.deciles:
        return PageSection("Lift")
    batch = sampled_rows(parts(facts.ingested.files, "test"), MOST_ROWS)
    panels = [_deciles(facts), *([_lorenz(facts)] if facts.evaluation.lorenz else []), *_by_column(facts, batch)]
    lead = "Observed against predicted, on the test rows. A whisker is a 95% interval, and grey bars show the "
    lead += f"{facts.share_name.lower()}."
    if len(batch) < facts.rows("test"):
        lead += f" The figures by column are from a sample of {counted(len(batch), 'row')}."
    return PageSection("Lift", panels, lead)


def _deciles(facts: Facts) -> Plot:
    deciles = facts.evaluation.deciles
    found = Experience(*np.array([(one.exposure, one.observed, one.predicted, one.error) for one in deciles]).T)
    ratio = found.observed @ found.weight / (found.predicted @ found.weight)
    note = f"Each has a tenth of the {facts.share_name.lower()}. In all, observed is {ratio:.1%} of predicted."
    x = Axis.of_levels("Decile of the prediction", [str(place + 1) for place in range(len(deciles))])
    return _plot(facts, "By decile", note, x, found)


def _lorenz(facts: Facts) -> Plot:
    curve, evaluation = facts.evaluation.lorenz, facts.evaluation
    gini = wording.metric("gini", evaluation.metrics.get("gini"))
    interval = wording.interval("gini", evaluation.intervals)
    note = f"Gini is twice the area between the two lines: {gini}{f' ({interval})' * bool(interval)}."
    x = Axis.share(f"Share of the {facts.share_name.lower()}, from the lowest prediction up")
    plot = Plot("Lorenz curve", note, x, Axis.share(f"Share of {facts.label}"))
    plot.line(curve["exposure"], curve["label"], BLUE, "model")
    plot.diagonal("a constant")
    return plot


def _by_column(facts: Facts, batch: pa.RecordBatch) -> list[Panel]:
    model, starts = facts.influence, range(0, len(batch), _SCORED_AT_ONCE)
    prediction = np.concatenate([model(batch.slice(start, _SCORED_AT_ONCE)).prediction for start in starts])
    scored, rows = ScoredRows(*labels_and_weights(batch, facts.layout), prediction), model.backend(batch)
    numbers = {number.column: number for number in model.encoding.numbers if number.quantiles}
    categories = {factor.column: factor for factor in model.encoding.categories}
    names = [name for name in model.by_column if name in numbers or name in categories][:MOST_COLUMNS]
    return [
        _by_number(facts, numbers[name], rows, scored)
        if name in numbers
        else _by_level(facts, categories[name], rows, scored)
        for name in names
    ]


def _by_number(facts: Facts, number: Number, rows: ArrowBackend, scored: ScoredRows) -> Plot:
    """By value where there are few, and else in twentieths."""
    distinct, label = np.unique(number.quantiles), wording.name(number.column)
    lows = distinct if len(distinct) <= _FEW_VALUES else np.unique(number.quantiles[:-1:5])
    group = rows.bin(rows.numbers([number.column]), [lows[1:].tolist()])[:, 0]
    names = wording.ticks(lows.tolist(), is_date=number.name != number.column)
    has_missing = bool((group == len(lows)).any())
    x = Axis.of_levels(f"{label}, from this value up to the next", names + [""] * has_missing)
    note = f"The last point is {MISSING}." * has_missing
    return _plot(facts, f"By {label}", note, x, scored.by(group, len(lows) + has_missing), joined=len(lows))


def _plot(facts: Facts, title: str, note: str, x: Axis, found: Experience, joined: int | None = None) -> Plot:
    along, margin = np.arange(len(found.weight)), Z_95 * found.error
    ends = np.c_[np.maximum(found.observed - margin, 0), found.observed + margin]
    highest = 1.25 * np.nanmax(np.r_[found.observed, found.predicted])
    y = Axis.above_bars(facts.rate_name, np.minimum(ends, highest), found.predicted)
    plot = Plot(title, note, x, y)
    plot.beneath(np.arange(len(along) + 1) - 0.5, found.weight)
    plot.segments(np.dstack([np.c_[along, along], ends])[found.weight > 0], ORANGE, style="thin faint")
    plot.line(along[:joined], found.predicted[:joined], BLUE)
    plot.dots(along, found.predicted, BLUE, "predicted", "dot solid")
    plot.dots(along, found.observed, ORANGE, "observed", "dot solid")
    return plot


def _by_level(facts: Facts, factor: Category, rows: ArrowBackend, scored: ScoredRows) -> DataTable:
    names = [*level_names(factor), UNSEEN]
    found = scored.by(Category.mapper([factor], [])(rows)[:, 0], len(names))
    present = int(np.count_nonzero(found.weight))
    shown = np.argsort(-found.weight, kind="stable")[: min(MOST_LEVELS, present)]
    table = [
        [
            Cell(wording.name(names[level]), style="words"),
            Cell(wording.number(found.weight[level])),
            Cell(wording.number(found.observed[level], 3), f"± {wording.number(Z_95 * found.error[level], 2)}"),
            Cell(wording.number(found.predicted[level], 3)),
            Cell(f"{found.observed[level] / found.predicted[level]:.0%}"),
        ]
        for level in shown
    ]
    note = f"The {len(shown)} largest of {present:,} levels." * (len(shown) < present)
    header = heads("Level", facts.share_name, "Observed", "Predicted", "Ratio")
    return DataTable(f"By {wording.name(factor.column)}", note, header, table, style="levels", unfolded=6)
