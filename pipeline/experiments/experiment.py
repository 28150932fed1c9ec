"""From variants to their figures."""

import logging
import operator
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import reduce

import numpy as np

from tfx_linear.checks.metrics.catalog import METRICS
from tfx_linear.data.names import counted, listed
from tfx_linear.features.terms.factors.buckets import as_date
from tfx_linear.pipeline.experiments.folds import FoldPlan
from tfx_linear.pipeline.experiments.results import Difference, Experiment, FoldFacts, VariantResult
from tfx_linear.pipeline.experiments.rows import VariantRows
from tfx_linear.pipeline.experiments.variants import Variant
from tfx_linear.pipeline.experiments.yardstick import Yardstick, jackknife_margin, without_each
from tfx_linear.serving.card import live_model
from tfx_linear.spec import InputError
from tfx_linear.spec.settings import differing_keys, settings_of, value_of
from tfx_linear.store.modes import private_folder

ROUNDING = 1e-8  # Of a metric. Two ways to the same model end this near, and that is a tie.

log = logging.getLogger("tfx_linear")


@dataclass(frozen=True)
class _Figures:
    """Of one variant."""

    metrics: dict[str, float]
    by_fold: list[dict[str, float]]
    without_each_block: np.ndarray  # Of the metric that ranks them.
    notices: list[str]


def run_experiment(variants: Sequence[Variant], varied: Iterable[str], folds: int, metric: str | None) -> Experiment:
    log.debug("started", extra={"component": "CrossValidation"})
    # The live model's columns decide each row's side, so with them no test row of a run is used here.
    live = live_model(variants[0].spec)
    with private_folder() as folder:
        tables = [VariantRows.read(variant, folder, live.encoding.layout if live else None) for variant in variants]
        for other in tables[1:]:
            tables[0].require_same_task(other)
        plan, yardstick = FoldPlan.of(tables[0].keys, folds, variants[0].spec.seed), Yardstick.of(tables)
        metric = yardstick.ranking_metric(metric)
        log.info("%-10s %s, %s each", "compare", counted(len(variants), "variant"), counted(len(plan), "fit"))
        figures = list(_measure(tables, plan, yardstick, metric))
        notices = [*tables[0].notices, *yardstick.notices, *_unlearned_classes(tables[0], plan)]
    notices += [notice for its in figures for notice in its.notices]
    if metric in ("log_loss", "auc") and len({variant.spec.model.cutoff_probability for variant in variants}) > 1:
        notices.append(f"{metric} does not depend on model.threshold. To choose that, pass --metric f1 or accuracy")
    values = np.array([its.metrics[metric] for its in figures])
    optimum = values.min() if METRICS[metric].less_is_better else values.max()
    best = int(np.argmax(np.abs(values - optimum) <= ROUNDING * abs(optimum)))
    settings = [settings_of(variant.spec) for variant in variants]
    # A varied section, such as `features.kernel`, shows through its keys.
    named = [key for key in varied if any(value_of(its, key) is not None for its in settings)]
    telling = dict.fromkeys([*named, *differing_keys(*settings)])
    return Experiment(
        variants=[
            VariantResult(
                name=variant.name,
                settings={key: value_of(its_settings, key) for key in telling},
                metrics=its.metrics,
                difference=_difference(its, figures[best], metric),
                folds=its.by_fold,
            )
            for variant, its_settings, its in zip(variants, settings, figures, strict=True)
        ],
        best=best,
        metric=metric,
        shared_metrics=yardstick.shared,
        settings={key: value for key, value in settings[0].items() if key not in telling},
        folds=[_fold_facts(tables[0], plan, fold) for fold in range(len(plan))],
        notices=notices,
    )


def _measure(tables: Sequence[VariantRows], plan: FoldPlan, yardstick: Yardstick, metric: str) -> Iterator[_Figures]:
    # Late, so that an error in the specs or the data comes at once.
    from tfx_linear.pipeline.experiments.cross_validation import cross_validate

    fold_of, block_of = plan.fold_of(tables[0].keys), plan.block_of(tables[0].keys)
    with closing(cross_validate(tables, plan)) as results:
        for table, found in zip(tables, results, strict=True):
            blocks = list(filter(None, yardstick.sums(table, found.scores, block_of)))
            metrics = yardstick.metrics(table, reduce(operator.add, blocks) if blocks else None)
            if metric not in metrics:
                raise InputError(
                    f"{metric} cannot be measured, because the held-out rows have one label or no weight. Add rows."
                )
            by_fold = [yardstick.metrics(table, sums) for sums in yardstick.sums(table, found.scores, fold_of)]
            yield _Figures(metrics, by_fold, without_each(blocks, metric), found.notices)


def _unlearned_classes(table: VariantRows, plan: FoldPlan) -> Iterator[str]:
    for fold in range(len(plan)) if table.layout.classes else ():
        scored, learned = (table.labels[chosen(fold, table.keys)] for chosen in (plan.is_scored, plan.is_learned))
        if lacking := [table.layout.classes[at] for at in np.setdiff1d(scored, learned)]:
            yield f"{plan.name(fold)} has the class {listed(lacking)}, of which its fit saw no row"


def _difference(own: _Figures, best: _Figures, metric: str) -> Difference:
    value = own.metrics[metric] - best.metrics[metric]
    if abs(value) <= 2 * (least := ROUNDING * abs(best.metrics[metric])):
        value = 0
    if (margin := jackknife_margin(own.without_each_block - best.without_each_block)) is None:
        return Difference(value=value, low=None, high=None)
    margin = margin if value or margin > least else 0
    return Difference(value=value, low=value - margin, high=value + margin)


def _fold_facts(table: VariantRows, plan: FoldPlan, fold: int) -> FoldFacts:
    keys, is_scored = table.keys, plan.is_scored(fold, table.keys)
    facts = FoldFacts(train_rows=int(plan.is_learned(fold, keys).sum()), test_rows=int(is_scored.sum()))
    if keys.time is not None:
        times = keys.time[is_scored]
        facts.start, facts.end = (_time(end, table.has_dates) for end in (times.min(), times.max()))
    return facts


def _time(time: float, is_date: bool) -> str:
    return as_date(time / 86_400) if is_date else f"{time:.12g}"
