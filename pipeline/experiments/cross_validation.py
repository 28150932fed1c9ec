"""A variant's score for each training row, by a fit that has not seen the row. It loads TensorFlow, but not TFX."""

import logging
from dataclasses import dataclass
from functools import partial

import numpy as np

from tfx_linear.data.names import quoted
from tfx_linear.models import family_of, in_cluster
from tfx_linear.pipeline.experiments.folds import FoldPlan
from tfx_linear.pipeline.experiments.rows import VariantRows
from tfx_linear.pipeline.in_memory import fit_in_memory
from tfx_linear.spec import InputError

log = logging.getLogger("tfx_linear")


@dataclass(frozen=True)
class CrossValidated:
    scores: np.ndarray  # [rows, outputs]. 0 for a row that is never scored.
    notices: list[str]


def cross_validate(rows: VariantRows, plan: FoldPlan) -> CrossValidated:
    """Each fold learns its own scales, vocabularies, curves, pairs and penalties."""
    spec, name = rows.variant.spec, quoted(rows.variant.name)
    # An interval changes no prediction, and would cost five more fits.
    model, train = spec.model.model_copy(update={"interval": None}), spec.train.alone()
    if in_cluster(train):
        raise InputError("TF_CONFIG: names a cluster, and compare works in one process. Unset it.")
    fold_of, unconverged = plan.fold_of(rows.keys), 0
    scores = np.zeros((len(fold_of), family_of(model).outputs(len(rows.layout.classes))))
    for fold in range(len(plan)):
        place = f"{'period' if plan.is_backtest else 'fold'} {fold + 1} of {len(plan)}"
        log.debug("%s, %s", place, rows.variant.name)
        with rows.variant.named_in_errors(f", in {place}"):
            learned = rows.batches(partial(plan.is_learned, fold))
            fitted, fit = fit_in_memory(learned, rows.layout, spec.features, model, train, spec.seed)
            held_out = rows.batches(partial(plan.is_scored, fold))
            scores[fold_of == fold] = np.concatenate([fitted(batch).raw_scores for batch, _ in held_out])
        unconverged += fit.solver == "auto" and not fit.converged
    failure = f"{name} did not converge in {unconverged} of {len(plan)} fits. A larger model.l2 would help"
    return CrossValidated(scores, [failure] * bool(unconverged))
