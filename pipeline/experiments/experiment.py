"""From variants to their figures."""

import logging
import operator
from collections.abc import Iterable, Sequence
from functools import reduce

import numpy as np

from tfx_linear.checks.metrics.catalog import METRICS
from tfx_linear.data.names import counted
from tfx_linear.pipeline.experiments.folds import FoldPlan
from tfx_linear.pipeline.experiments.results import Difference, Experiment, FoldFacts, VariantResult
from tfx_linear.pipeline.experiments.rows import VariantRows
from tfx_linear.pipeline.experiments.variants import Variant
from tfx_linear.pipeline.experiments.yardstick import Yardstick, jackknife_margin, without_each
from tfx_linear.serving.card import live_model
from tfx_linear.spec import InputError
from tfx_linear.spec.settings import differing_keys, settings_of, value_of
from tfx_linear.store.modes import private_folder

log = logging.getLogger("tfx_linear")


def run_experiment(variants: Sequence[Variant], varied: Iterable[str], folds: int, metric: str | None) -> Experiment:
    log.debug("started", extra={"component": "CrossValidation"})
    # The live model's columns decide each row's side, so with them no test row of a run is used here.
    live = live_model(variants[0].spec)
    with private_folder() as folder:
        tables = [VariantRows.read(variant, folder, live.encoding.layout if live else None) for variant in variants]
        for other in tables[1:]:
            tables[0].require_same_task(other)
        keys, yardstick = tables[0].keys, Yardstick.of(tables)
        plan, metric = FoldPlan.of(keys, folds, variants[0].spec.seed), yardstick.ranking_metric(metric)
        log.info("%-10s %s, %s each", "compare", counted(len(variants), "variant"), counted(len(plan), "fit"))
        from tfx_linear.pipeline.experiments.cross_validation import (
            cross_validate,  # Late, so that errors come at once.
        )

        notices, metrics, by_fold, left_out = [*tables[0].notices, *yardstick.notices], [], [], []
        fold_of, block_of = plan.fold_of(keys), plan.block_of(keys)
        for table in tables:
            found = cross_validate(table, plan)
            blocks = list(filter(None, yardstick.sums(table, found.scores, block_of)))
            metrics.append(yardstick.metrics(table, reduce(operator.add, blocks) if blocks else None))
            if metric not in metrics[-1]:
                raise InputError(f"{metric} cannot be measured: the held-out rows have one label, or no weight.")
            by_fold.append([yardstick.metrics(table, sums) for sums in yardstick.sums(table, found.scores, fold_of)])
            left_out.append(without_each(blocks, metric))
            notices += found.notices
    values = np.array([its[metric] for its in metrics])
    best = int(values.argmin() if METRICS[metric].less_is_better else values.argmax())
    differences = [
        _difference(value - values[best], its - left_out[best]) for value, its in zip(values, left_out, strict=True)
    ]
    settings = [settings_of(variant.spec) for variant in variants]
    # A varied section, such as `features.kernel`, shows through its keys.
    named = [key for key in varied if any(value_of(its, key) is not None for its in settings)]
    telling = dict.fromkeys([*named, *differing_keys(*settings)])
    return Experiment(
        variants=[
            VariantResult(
                name=variant.name,
                settings={key: value_of(settings[at], key) for key in telling},
                metrics=metrics[at],
                difference=differences[at],
                folds=by_fold[at],
            )
            for at, variant in enumerate(variants)
        ],
        best=best,
        metric=metric,
        shared_metrics=yardstick.shared,
        settings={key: value for key, value in settings[0].items() if key not in telling},
        folds=[_fold_facts(tables[0], plan, fold) for fold in range(len(plan))],
        notices=notices,
    )


def _difference(value: float, without_each_block: np.ndarray) -> Difference:
    if (margin := jackknife_margin(without_each_block)) is None:
        return Difference(value=value, low=None, high=None)
    return Difference(value=value, low=value - margin, high=value + margin)


def _fold_facts(table: VariantRows, plan: FoldPlan, fold: int) -> FoldFacts:
    keys, is_scored = table.keys, plan.is_scored(fold, table.keys)
    facts = FoldFacts(train_rows=int(plan.is_learned(fold, keys).sum()), test_rows=int(is_scored.sum()))
    if keys.time is not None:
        times = keys.time[is_scored]
        facts.start, facts.end = (_time(end, table.has_dates) for end in (times.min(), times.max()))
    return facts


def _time(time: float, is_date: bool) -> str:
    return str(np.datetime64(int(time), "s")).replace("T", " ").removesuffix(" 00:00:00") if is_date else f"{time:.12g}"
