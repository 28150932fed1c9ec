"""Observed against predicted, by decile and by each column's level, and the Lorenz curve of counts and amounts."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from tfx_linear.checks.evaluation.outcomes import outcomes
from tfx_linear.checks.metrics.lorenz import Decile, Lorenz
from tfx_linear.checks.metrics.mean import Z_95
from tfx_linear.data.names import counted, quoted
from tfx_linear.data.schema.labels import labels_and_weights
from tfx_linear.data.shards import SAMPLED_GROUPS, parts, sampled_rows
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
MOST_CELLS = 10_000_000  # Of the rows that are scored again here: their dense inputs and their scores.
FEWEST_ROWS = 100
MOST_COLUMNS = 12
FEW_COLUMNS = 4  # Of a model that is no tariff.
MOST_LEVELS = 30
_CELLS_PER_TEXT = 500
_SCORED_AT_ONCE = 4096
_FEW_VALUES = 16


@dataclass(frozen=True)
class Experience:
    """Of some groups of rows: their weight, and their means per unit of it."""

    weight: np.ndarray
    observed: np.ndarray
    predicted: np.ndarray
    error: np.ndarray  # The standard error of `observed`.

    @classmethod
    def of(cls, deciles: list[Decile], centre: float = 0) -> "Experience":
        rows = [(one.exposure, one.observed + centre, one.predicted + centre, one.error) for one in deciles]
        weight, observed, predicted, error = np.array(rows).T
        # Adding the centre back leaves rounding where a decile's labels are all 0.
        return cls(weight, np.where(np.abs(observed) < 1e-9 * abs(centre), 0, observed), predicted, error)


@dataclass(frozen=True)
class ScoredRows:
    label: np.ndarray
    weight: np.ndarray
    prediction: np.ndarray

    @classmethod
    def of(cls, facts: Facts, batch: pa.RecordBatch) -> "ScoredRows":
        (label, weight), pieces = labels_and_weights(batch, facts.layout), []
        for start in range(0, len(batch), _SCORED_AT_ONCE):
            answers = facts.evaluated(batch.slice(start, _SCORED_AT_ONCE))
            pieces.append(outcomes(label[start : start + _SCORED_AT_ONCE], answers))
        observed, expected = np.hstack([piece for piece in pieces if piece])
        return cls(observed, weight, expected)

    def deciles(self) -> Experience:
        centre = float(np.median(self.label))  # The errors come from sums of squares, which cancel far from 0.
        lorenz = Lorenz.of(self.label - centre, self.prediction - centre, self.weight, capacity=len(self.label))
        return Experience.of(lorenz.deciles(), centre)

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
    evaluation, is_tariff = facts.evaluation, bool(facts.evaluation.deciles)
    if not is_tariff and (facts.rows("test") < FEWEST_ROWS or (facts.classes and not facts.family.has_probabilities)):
        return PageSection("Lift")
    batch = _sample(facts)
    scored = ScoredRows.of(facts, batch)
    if not scored.weight.any():
        return PageSection("Lift")
    deciles = Experience.of(evaluation.deciles) if is_tariff else scored.deciles()
    panels: list[Panel] = [_decile_plot(facts, deciles), _decile_table(facts, deciles)]
    panels += [_lorenz(facts)] if evaluation.lorenz else []
    if len(facts.classes) <= 2:
        panels += _by_column(facts, batch, scored, MOST_COLUMNS if is_tariff else FEW_COLUMNS)
    lead = "Observed against predicted, on the test rows. A whisker is a 95% interval, and grey bars show the "
    lead += f"{facts.share_name.lower()}."
    if len(batch) < facts.rows("test"):
        lead += f" The figures{' by column' * is_tariff} are from a sample of {counted(len(batch), 'row')}."
    if facts.has_class_weights:
        lead += " model.class_weight raises the probabilities of a class that it favours above that class's share."
    return PageSection("Lift", panels, lead)


def _sample(facts: Facts) -> pa.RecordBatch:
    """Of a wide table fewer rows, and fewer parts are read for them."""
    encoding, every = facts.model.encoding, parts(facts.ingested.files, "test")
    width = max(encoding.dense_count, len(facts.layout.features)) + len(facts.outputs)
    rows = min(MOST_ROWS, max(MOST_CELLS // (width + _CELLS_PER_TEXT * len(encoding.texts)), FEWEST_ROWS))
    step = max(min(facts.rows("test") // rows, len(every) // SAMPLED_GROUPS), 1)
    return sampled_rows(every[::step], rows)


def _decile_plot(facts: Facts, found: Experience) -> Plot:
    observed, predicted = found.observed.mean(), found.predicted.mean()
    note = f"Each has a tenth of the {facts.share_name.lower()}. In all, observed is {wording.number(observed, 3)}"
    note += f" and predicted is {wording.number(predicted, 3)}"
    note += f", a ratio of {observed / predicted:.1%}." if _are_amounts(found) else "."
    ranked = "predicted class's probability" if len(facts.classes) > 2 else "prediction"
    x = Axis.of_levels(f"Decile of the {ranked}", [str(place + 1) for place in range(len(found.weight))])
    return _plot(facts, "By decile", note, x, found)


def _decile_table(facts: Facts, found: Experience) -> DataTable:
    """From the top, as a campaign or a cut-off would take them."""
    has_ratio = _are_amounts(found)
    has_gains = has_ratio and len(facts.classes) <= 2 and found.observed.any()
    gains = np.cumsum(found.observed[::-1])[::-1] / (found.observed.sum() or 1)
    rows = [
        [
            Cell(str(place + 1), style="words"),
            *(Cell(wording.number(side[place], 3)) for side in (found.observed, found.predicted)),
            *([Cell(f"{found.observed[place] / found.predicted[place]:.0%}")] if has_ratio else []),
            *([Cell(f"{gains[place]:.0%}")] if has_gains else []),
        ]
        for place in reversed(range(len(found.weight)))
    ]
    whole = f"{quoted(facts.classes[1])} rows" if facts.classes else quoted(facts.label)
    note = f"Captured is the share of all {whole} in this decile and those above it." if has_gains else ""
    header = heads("Decile", "Observed", "Predicted", *["Ratio"] * has_ratio, *["Captured"] * bool(has_gains))
    return DataTable("The deciles in figures", note, header, rows, style="levels")


def _are_amounts(found: Experience) -> bool:
    """Whether a ratio of observed to predicted means anything."""
    return not (np.any(found.observed < 0) or np.any(found.predicted <= 0))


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


def _by_column(facts: Facts, batch: pa.RecordBatch, scored: ScoredRows, most: int) -> list[Panel]:
    model, rows = facts.influence, ArrowBackend(batch)
    numbers = {number.column: number for number in model.encoding.numbers if number.quantiles}
    categories = {factor.column: factor for factor in model.encoding.categories}
    names = [name for name in model.by_column if name in numbers or name in categories][:most]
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
    lowest = 0 if facts.classes or facts.family.has_factors else -np.inf
    ends = np.clip(np.c_[found.observed - margin, found.observed + margin], lowest, 1 if facts.classes else np.inf)
    low, high = (end(np.r_[found.observed, found.predicted]) for end in (np.nanmin, np.nanmax))
    reach = (high - low) / 4  # The whisker of a few rows must not flatten the rest.
    y = Axis.above_bars(facts.outcome_name, np.clip(ends, low - reach, high + reach), found.predicted)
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
    has_ratio = _are_amounts(found)
    table = [
        [
            Cell(wording.name(names[level]), style="words"),
            Cell(wording.number(found.weight[level])),
            Cell(wording.number(found.observed[level], 3), f"± {wording.number(Z_95 * found.error[level], 2)}"),
            Cell(wording.number(found.predicted[level], 3)),
            *([Cell(f"{found.observed[level] / found.predicted[level]:.0%}")] if has_ratio else []),
        ]
        for level in shown
    ]
    note = f"The {len(shown)} largest of {present:,} levels." * (len(shown) < present)
    header = heads("Level", facts.share_name, "Observed", "Predicted", *["Ratio"] * has_ratio)
    return DataTable(f"By {wording.name(factor.column)}", note, header, table, style="levels", unfolded=6)
