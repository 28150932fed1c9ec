"""`compare`: variants, cross-validated on the training rows. It pushes nothing, and takes no lock."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from tfx_linear.data.sources.provenance import source_paths
from tfx_linear.pipeline.commands.check import aligned_table
from tfx_linear.pipeline.experiments.experiment import run_experiment
from tfx_linear.pipeline.experiments.page import experiment_page
from tfx_linear.pipeline.experiments.results import Difference, Experiment
from tfx_linear.pipeline.experiments.variants import Variant, Varied
from tfx_linear.spec.settings import as_assignments
from tfx_linear.store import Output
from tfx_linear.store.files import numbered, write_atomically
from tfx_linear.store.modes import writing_for
from tfx_linear.store.readers import readers_of


def compare_variants(variants: Sequence[Variant], varied: Varied, folds: int, metric: str | None) -> Experiment:
    experiment = run_experiment(variants, varied, folds, metric)
    try:
        experiment.report = _write_page(variants, experiment)
    except OSError as error:  # The figures may have taken an hour, and stand without their page.
        experiment.notices.append(f"the page cannot be written to {variants[0].spec.output}: {error.strerror}")
    return experiment


def _write_page(variants: Sequence[Variant], experiment: Experiment) -> Path:
    spec = variants[0].spec
    folder, page = Output.of(spec).comparisons, experiment_page(spec.name, experiment)
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / f"{max(numbered(folder, '.html'), default=0) + 1}.html"
    sources = [source for variant in variants for source in source_paths(variant.spec.data)]
    with writing_for(readers_of(sources, folder), folder):
        write_atomically(path, page.encode(errors="replace"))
    return path


def describe_experiment(experiment: Experiment) -> str:
    ranked, keys = experiment.ranked(), experiment.shown_metrics()
    table = [["", "variant", keys[0], "difference (95%)", *keys[1:]]]
    for rank, variant in enumerate(ranked, 1):
        first, *others = (_figure(variant.metrics, key) for key in keys)
        table.append([str(rank), variant.name, first, _difference(variant.difference) if rank > 1 else "best", *others])
    parts = [f"By {experiment.method()}:", aligned_table(table)]
    settings = [as_assignments(variant.settings) for variant in ranked]
    # Where each name is made of the varied keys, it has said it all.
    if any(f"{key}=" not in variant.name for variant in ranked for key in variant.settings):
        parts.append(aligned_table([["", "settings"], *([str(rank), text] for rank, text in enumerate(settings, 1))]))
    if experiment.settings:
        parts.append(f"All have {as_assignments(experiment.settings)}.")
    if experiment.is_backtest:
        periods = [["period", "rows", *(f"{keys[0]} of {rank + 1}" for rank in range(len(ranked)))]]
        for at, fold in enumerate(experiment.folds):
            figures = (_figure(variant.folds[at], keys[0]) for variant in ranked)
            periods.append([f"{fold.start} to {fold.end}", f"{fold.test_rows:,}", *figures])
        parts.append(aligned_table(periods))
    return "\n\n".join([*parts, experiment.conclusion()])


def _figure(metrics: Mapping[str, float], key: str) -> str:
    return _number(metrics[key], 5) if key in metrics else "-"


def _difference(found: Difference) -> str:
    value = "+" * (found.value > 0) + _number(found.value, 2)
    if found.low is None or found.high is None:
        return value
    return f"{value} ({_number(found.low, 2)} to {_number(found.high, 2)})"


def _number(value: float, digits: int) -> str:
    return f"{value:,.0f}" if 10 ** (digits - 1) <= abs(value) < 1e9 else f"{value:z.{digits}g}"
