"""`l2: auto`: fits for ever smaller penalties, each warm-started from the last, scored on held-out training rows."""

from collections import deque
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import entr

from tfx_linear.models.arrays import ratio_or_zero
from tfx_linear.models.design.dataset import Subset
from tfx_linear.models.design.folds import FOLDS, Folds, Interval
from tfx_linear.models.families import Family
from tfx_linear.models.objective import WIDEST_SMOOTHING, Objective
from tfx_linear.models.penalty import Penalty
from tfx_linear.models.rows import Design
from tfx_linear.models.solvers.auto import AutoSolver
from tfx_linear.models.solvers.journal import Journal

_ROUGH = 3e-3  # Of the objective: the gain of a step after which the held-out loss has settled.
_ROUGH_WITH_KINK = 2e-2
_CLEAR_RISE = 1.02
_CLEAR_RISE_AT_BEST_SCALE = 1.01  # Scores that grow too sure add nothing to this loss, so it rises less.
_BELOW_ONE_ROW = 1e3  # How far the path may go beyond the penalty that one row outweighs.
_TENFOLD = 9.8  # A tenfold fall of the objective, less the error of rough fits.
_TIE = 5e-4  # A smaller gain is not worth a smaller penalty, which lets the weights of rare terms run wild.
_LOG_SCALES = (-1, 5)  # Of the factor that turns a hinge's scores into log odds.


class Fold(NamedTuple):
    interval: Interval
    training: Objective
    held_out: Objective
    share: float  # Of the weight, that is left to train on.
    vote: float  # share * (1 - share), up to a factor: a fold tells little if either of its sides is small.

    def with_penalty(self, penalty: Penalty) -> Objective:
        """The objective is a mean, so the same prior is a larger penalty on fewer rows. An even fold's factor is 1."""
        return replace(self.training, penalty=penalty.scaled((1 - 1 / FOLDS) / self.share))


def choose_l2(objective: Objective, terms: Design, solver: AutoSolver, journal: Journal) -> float:
    """Fills `journal.state.path`. Its best entry's weights are a warm start for the fit on all rows."""
    candidates, path = objective.data.folds, journal.state.path
    assert candidates
    folds = list(islice(usable_folds(objective, candidates), candidates.wanted))
    if not folds:
        return 1 / objective.data.rows
    decades = _decades(objective, terms)
    while (l2 := _next_l2(path, decades, objective)) is not None:
        path.append(_try(l2, Penalty.of(terms, l2, objective.family.model.l1), folds, solver, path))
        for other in path[:-1]:
            if other is not best_entry(path):
                other["weights"] = []
        journal.record_path(l2, path[-1]["objective"])
        journal.checkpoint_if_due()
    return best_entry(path)["l2"]


def best_entry(path: list[dict[str, Any]]) -> dict[str, Any]:
    """The first one that no later one beats by more than a tie."""
    best = path[0]
    for entry in path[1:]:
        if entry["held_out_loss"] < best["held_out_loss"] * (1 - _TIE):
            best = entry
    return best


def why_not_chosen(folds: Folds, family: Family, l2: float) -> str:
    """The notice for a path that is empty."""
    needs = {"group": "a second group of training rows", "time": "training rows of an earlier time"}[folds.unit]
    if family.has_classes or not family.has_best_constant(0):
        needs += f", with {'two classes' if family.has_classes else 'a label above 0'} among the rows left to fit"
    return (
        f"model.l2: auto could hold out no rows, and took 1 / rows = {l2:.3g}. "
        f"It needs {needs}. Add such rows, or set model.l2 to a number."
    )


def usable_folds(objective: Objective, folds: Folds) -> Iterator[Fold]:
    whole = objective.subset.total_weight(objective.class_weights)
    for interval in folds.intervals:
        training, held_out = Subset(objective.data, interval), Subset(objective.data, interval, held_out=True)
        # No penalty can help with a class that the fit has not seen.
        class_weights = objective.class_weights * (training.class_totals > 0)
        held_weight = held_out.total_weight(class_weights)
        can_fit = np.count_nonzero(class_weights) != 1 and objective.family.has_best_constant(training.label_mean)
        if training.weight and held_weight and can_fit:
            share = training.total_weight(class_weights) / whole
            scored = Objective(held_out, class_weights, objective.penalty.scaled(0))
            yield Fold(interval, replace(objective, subset=training), scored, share, share * held_weight)


def _decades(objective: Objective, terms: Design) -> list[float]:
    """From a penalty that holds back the widest column, to one that the narrowest does not feel."""
    # A column feels l2 * strength against its variance times the curvature, where its block follows l2.
    strengths, rows = Penalty.of(terms, 1).diagonal - Penalty.of(terms, 0).diagonal, objective.data.rows
    variances = objective.scales.mean_squares - objective.subset.means**2
    variances = ratio_or_zero(variances, strengths)[1:, 0]
    widest, dense = variances.max(initial=0) or 1.0, variances[: terms.dense]
    narrowest = np.min(dense, initial=min(widest, 1), where=dense > 0)
    top = np.round(np.log10(objective.typical_curvature * widest * max(1, 100 / np.sqrt(rows))))
    bottom = np.floor(np.log10(objective.typical_curvature * max(narrowest, 1e-12 * widest) / _BELOW_ONE_ROW / rows))
    return [float(f"1e{power}") for power in range(int(top), int(bottom) - 1, -1)]


def _next_l2(path: list[dict[str, Any]], decades: list[float], objective: Objective) -> float | None:
    """Down by tens until the loss has turned or levelled, and then once halfway to the best one's better neighbour."""
    if not path:
        return decades[0]
    if path[-1]["l2"] not in decades:
        return None
    losses, best = [entry["held_out_loss"] for entry in path], decades.index(best_entry(path)["l2"])
    # Once the hinge is zero on every row, the objective is the penalty alone, and a smaller one gives the same weights.
    fell_tenfold = len(path) > 1 and path[-2]["objective"] >= _TENFOLD * path[-1]["objective"]
    is_hard_margin = objective.loss.kinked and fell_tenfold
    is_own_loss = objective.family.loss_ranks_models(len(objective.class_weights))
    rise = _CLEAR_RISE if is_own_loss else _CLEAR_RISE_AT_BEST_SCALE
    # Before that, a narrow column or a rare term may have yet to wake.
    is_faint = path[-1]["l2"] <= 1.01 * _BELOW_ONE_ROW * decades[-1]
    is_level = is_faint and len(path) > 1 and path[-1]["objective"] >= path[-2]["objective"] * (1 - _TIE)
    if len(path) < len(decades) and losses[-1] <= rise * losses[best] and not (is_hard_margin or is_level):
        return decades[len(path)]
    if best in (0, len(path) - 1):
        return None
    return float(f"{3 * decades[best if losses[best - 1] < losses[best + 1] else best + 1]:.0e}")


def _try(l2: float, penalty: Penalty, folds: list[Fold], solver: AutoSolver, path: list[dict]) -> dict[str, Any]:
    near = (path[-1] if l2 < path[-1]["l2"] else best_entry(path)) if path else None
    rough = _ROUGH_WITH_KINK if folds[0].training.loss.kinked else _ROUGH
    ends, losses = [], []
    for index, fold in enumerate(folds):
        smoothing = max(near["smoothing"], min(4 * near["smoothing"], 1.0)) if near else WIDEST_SMOOTHING
        training = replace(fold.with_penalty(penalty), smoothing=smoothing)
        start = near["weights"][index] if near else training.constant_weights()
        ends.append(deque(solver.iterates(training, start, rough), maxlen=1)[0])
        losses.append(_held_out_loss(fold.held_out, ends[-1].point.weights))
    return {
        "l2": l2,
        "objective": float(np.mean([end.point.objective for end in ends])),
        "held_out_loss": float(np.average(losses, weights=[fold.vote for fold in folds])),
        "weights": [end.point.weights for end in ends],
        "smoothing": max(end.smoothing for end in ends),
    }


def _held_out_loss(held_out: Objective, weights: np.ndarray) -> float:
    """Where the loss does not rank models, the scores are judged as log odds, at the scale that suits them best."""
    if held_out.family.loss_ranks_models(len(held_out.class_weights)):
        return float(held_out.total("loss", weights)[0])

    def cross_entropy(log_scale: float) -> float:
        return float(held_out.total("cross_entropy", np.exp(log_scale) * weights)[0])

    totals = held_out.subset.class_totals * held_out.class_weights
    # Under the first penalties the scores are noise, whose ups and downs must not end the path.
    constant = entr(totals / totals.sum()).sum()
    return float(min(constant, minimize_scalar(cross_entropy, bounds=_LOG_SCALES, options={"xatol": 0.05}).fun))
