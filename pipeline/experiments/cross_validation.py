"""A variant's score for each training row, by a fit that has not seen the row. It loads no TFX."""

import logging
from collections.abc import Generator, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial

import numpy as np
from threadpoolctl import threadpool_limits

from tfx_linear.data.names import quoted
from tfx_linear.data.schema.layout import Layout
from tfx_linear.models import family_of, in_cluster, join_workers
from tfx_linear.pipeline.experiments.folds import FoldPlan
from tfx_linear.pipeline.experiments.processes import results_of
from tfx_linear.pipeline.experiments.rows import VariantRows
from tfx_linear.pipeline.in_memory import Batches, fit_in_memory
from tfx_linear.spec import InputError, Spec

log = logging.getLogger("tfx_linear")


@dataclass(frozen=True)
class CrossValidated:
    scores: np.ndarray  # [rows, outputs]. 0 for a row that is never scored.
    notices: list[str]


def cross_validate(variants: Sequence[VariantRows], plan: FoldPlan) -> Generator[CrossValidated]:
    """One for each variant. Each fold learns its own scales, vocabularies, curves, pairs and penalties."""
    trains = [rows.variant.spec.train.alone() for rows in variants]
    if any(map(in_cluster, trains)):
        raise InputError("TF_CONFIG: names a cluster, and compare works on one machine. Unset it.")
    jobs = [
        partial(
            _fit_and_score,
            rows.variant.spec,
            rows.layout,
            rows.batches(partial(plan.is_learned, fold)),
            rows.batches(partial(plan.is_scored, fold)),
        )
        for rows in variants
        for fold in range(len(plan))
    ]
    fold_of, on_cpu = plan.fold_of(variants[0].keys), all(join_workers(train).device == "cpu" for train in trains)
    with closing(results_of(jobs, may_share=on_cpu)) as results:
        for rows in variants:
            outputs, unconverged = family_of(rows.variant.spec.model).outputs(len(rows.layout.classes)), 0
            scores = np.zeros((len(fold_of), outputs))
            for fold in range(len(plan)):
                log.debug("%s, %s", plan.name(fold), rows.variant.name)
                with rows.variant.named_in_errors(f", in {plan.name(fold)}"):
                    scores[fold_of == fold], has_failed = next(results)
                unconverged += has_failed
            failure = f"{quoted(rows.variant.name)} did not converge in {unconverged} of {len(plan)} fits"
            yield CrossValidated(scores, [f"{failure}. A larger model.l2 would help"] * bool(unconverged))


def _fit_and_score(spec: Spec, layout: Layout, learned: Batches, held_out: Batches) -> tuple[np.ndarray, bool]:
    """With whether the fit failed to converge."""
    model = spec.model.model_copy(update={"interval": None})  # It changes no prediction, and would cost five more fits.
    with threadpool_limits(1, "blas"):  # The host's matrices are small, and idle threads spin.
        fitted, fit = fit_in_memory(learned, layout, spec.features, model, spec.train.alone(), spec.seed)
        scores = np.concatenate([fitted(batch).raw_scores for batch, _ in held_out])
    return scores, fit.solver == "auto" and not fit.converged
