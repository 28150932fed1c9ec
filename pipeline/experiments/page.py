"""The page of a comparison, in the style of a run's report."""

from datetime import UTC, datetime

import numpy as np

from tfx_linear.checks.metrics.catalog import METRICS
from tfx_linear.data.names import counted, shorten
from tfx_linear.pipeline.experiments.results import Experiment, VariantResult
from tfx_linear.pipeline.report import wording
from tfx_linear.pipeline.report.drawing.axes import Axis
from tfx_linear.pipeline.report.drawing.plot import BLUE, GREY, PALETTE, Plot
from tfx_linear.pipeline.report.page import TEMPLATES
from tfx_linear.pipeline.report.panels import Cell, DataTable, Listing, PageSection, heads
from tfx_linear.spec.settings import as_yaml

_LONGEST_SETTING = 200


def experiment_page(name: str, experiment: Experiment) -> str:
    ranked, unit = experiment.ranked(), "Period" if experiment.is_backtest else "Fold"
    notes = [Listing("From reading and fitting", wording.bounded(experiment.notices))] if experiment.notices else []
    differences = [_difference_plot(experiment)] if len(ranked) > 1 else []
    sections = [
        PageSection("Variants", [_ranking(experiment), *differences, _fold_plot(experiment, unit)]),
        PageSection(f"{unit}s", [_fold_table(experiment, unit)]),
        PageSection("Settings", _settings(experiment)),
        PageSection("Notes", notes),
    ]
    return TEMPLATES.get_template("comparison.html").render(
        name=wording.name(name),
        made=datetime.now(UTC),
        title=f"{counted(len(ranked), 'variant')} compared",
        lines=[
            experiment.conclusion(),
            f"Measured by {experiment.method()}. The test rows were not used, and nothing was pushed.",
        ],
        sections=[section for section in sections if section.panels],
    )


def _ranking(experiment: Experiment) -> DataTable:
    keys, info = experiment.shown_metrics(), METRICS[experiment.metric]
    rows = [
        [
            Cell(f"{rank}. {shorten(variant.name, _LONGEST_SETTING)}", style="words strong" if rank == 1 else "words"),
            Cell(_figure(variant.metrics, keys[0]), style="strong"),
            Cell("best") if rank == 1 else _difference(variant),
            *(Cell(wording.metric(key, variant.metrics.get(key))) for key in keys[1:]),
        ]
        for rank, variant in enumerate(experiment.ranked(), 1)
    ]
    note = (
        f"{info.title}: {info.meaning}. Every row is scored by a fit that did not see it. The difference is from the"
        " best variant on the same rows, with its 95% interval. The best of many looks a little better than it is."
    )
    header = heads("Variant", info.title, "Difference", *(METRICS[key].title for key in keys[1:]))
    return DataTable(f"Ranked by {info.title}", note, header, rows, wide=True)


def _figure(metrics: dict[str, float], key: str) -> str:
    """With a digit more than the report has, since variants lie close."""
    return wording.number(metrics.get(key), 5 if METRICS[key].in_label_units else 4)


def _difference(variant: VariantResult) -> Cell:
    found = variant.difference
    interval = " to ".join(wording.number(end, 2) for end in (found.low, found.high))
    return Cell(wording.number(found.value, 2), interval, "bad" if found.is_clear else "")


def _difference_plot(experiment: Experiment) -> Plot:
    found = [variant.difference for variant in reversed(experiment.ranked())]
    values, places = np.array([one.value for one in found]), np.arange(len(found))
    ends = np.array([[one.low, one.high] for one in found], float)
    x = Axis.around(f"{METRICS[experiment.metric].title}, less the best variant's", values, ends)
    y = Axis.of_levels("Variant", [str(len(found) - place) for place in places], is_across=False)
    plot = Plot("Difference from the best", "A line that crosses 0 is no evidence of a difference.", x, y)
    plot.vertical(0, "")
    is_clear, has_ends = np.array([one.is_clear for one in found]), np.isfinite(ends).all(axis=1)
    lines = np.stack([ends, np.c_[places, places]], axis=-1)
    for chosen, colour, label in ((~is_clear, BLUE, "not told from the best"), (is_clear, GREY, "worse")):
        plot.segments(lines[chosen & has_ends], colour)
        plot.dots(values[chosen], places[chosen], colour, label, "dot solid")
    return plot


def _fold_plot(experiment: Experiment, unit: str) -> Plot:
    key, drawn = experiment.metric, experiment.ranked()[: len(PALETTE)]
    values = np.array([[fold.get(key, np.nan) for fold in variant.folds] for variant in drawn])
    folds, title = np.arange(1, len(experiment.folds) + 1), METRICS[key].title
    note = "Lines that keep their order show a steady difference."
    note += f" These are the best {len(drawn)}." * (len(drawn) < len(experiment.variants))
    plot = Plot(f"{title} by {unit.lower()}", note, Axis.around(unit, folds, whole=True), Axis.around(title, values))
    for rank, (variant, its, colour) in enumerate(zip(drawn, values, PALETTE, strict=False), 1):
        plot.line(folds, its, colour, style="line" if rank == 1 else "thin")
        plot.dots(folds, its, colour, f"{rank}. {wording.name(variant.name)}", "dot solid")
    return plot


def _fold_table(experiment: Experiment, unit: str) -> DataTable:
    key, ranked, rows = experiment.metric, experiment.ranked(), []
    for at, fold in enumerate(experiment.folds):
        values = [variant.folds[at].get(key) for variant in ranked]
        best = (min if METRICS[key].less_is_better else max)((one for one in values if one is not None), default=None)
        figures = [
            Cell(_figure(variant.folds[at], key), style="strong" * (value == best))
            for variant, value in zip(ranked, values, strict=True)
        ]
        name = Cell(str(at + 1), f"{fold.start} to {fold.end}" if fold.start else "", "words")
        rows.append([name, Cell(f"{fold.train_rows:,}"), Cell(f"{fold.test_rows:,}"), *figures])
    header = heads(unit, "Rows fitted", "Rows scored", *(f"Variant {rank + 1}" for rank in range(len(ranked))))
    note = f"Terms and penalties are learned anew for each {unit.lower()}. Its best figure is bold."
    return DataTable(f"{METRICS[key].title} of each {unit.lower()}", note, header, rows, wide=True)


def _settings(experiment: Experiment) -> list[DataTable]:
    def cell(value: object) -> Cell:
        return Cell(shorten(as_yaml(value), _LONGEST_SETTING), style="words")

    ranked, keys = experiment.ranked(), list(experiment.variants[0].settings)
    own = [[cell(rank), *map(cell, variant.settings.values())] for rank, variant in enumerate(ranked, 1)]
    common = [[cell(key), cell(value)] for key, value in experiment.settings.items()]
    return [
        *[DataTable("Of each variant", "", [*map(cell, ["Variant", *keys])], own, wide=True)] * bool(keys),
        *[DataTable("Of all", "Other keys have their defaults.", [cell("Key"), cell("Value")], common)] * bool(common),
    ]
