"""`fit`: from rows to weights."""

import hashlib
import json
import os
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import is_dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from threadpoolctl import ThreadpoolController

from tfx_linear.models.cross_validation import best_entry, choose_l2, why_not_chosen
from tfx_linear.models.design.block_store import BlockStore, default_memory
from tfx_linear.models.design.blocks import WIDE_FROM
from tfx_linear.models.design.dataset import Dataset, Subset
from tfx_linear.models.design.loader import Loader, chooses_l2
from tfx_linear.models.distributed.workers import Workers, join_workers
from tfx_linear.models.families import family_of
from tfx_linear.models.inference import dispersion, infer, objection
from tfx_linear.models.intervals.refits import fold_fits
from tfx_linear.models.objective import Objective
from tfx_linear.models.penalty import Penalty
from tfx_linear.models.results import Dispersion, Fit, Inference, Progress
from tfx_linear.models.rows import Design, Rows, Weights
from tfx_linear.models.scoring import accuracy_or_d2
from tfx_linear.models.solvers.auto import AutoSolver
from tfx_linear.models.solvers.journal import Checkpoints, Iterate, Journal
from tfx_linear.models.solvers.stochastic import StochasticSolver
from tfx_linear.spec.errors import FitFailed, InputError
from tfx_linear.spec.keys import ModelSpec, TrainSpec

_CHECKPOINT_FORMAT = 6
_THREAD_POOLS = ThreadpoolController()  # Of NumPy and SciPy, which are loaded by now. To find them takes a while.


def fit(
    chunks: Iterable[Rows],
    terms: Design,
    classes: Sequence[str],
    model: ModelSpec,
    train: TrainSpec,
    *,
    seed: int = 0,
    workers: Workers | None = None,
    start: Weights | None = None,
    test: Rows | None = None,
    checkpoints: Path | None = None,
    scratch: Path | None = None,
    on_progress: Callable[[Progress], None] | None = None,
    inference: bool = False,
    clustered: bool = False,
) -> Fit:
    """Fits a model to the rows of all workers. Each calls it with its own share, and all get the same result.

    Args:
        chunks: This worker's training rows, read once.
        terms: The columns, with the blocks of their penalty.
        classes: Empty where the label is a number. Of two, the positive one is last.
        start: Weights for `solver: auto` to start from. They change the time taken, not the optimum.
        test: A few rows for the curve's `test_score`, and for nothing else.
        checkpoints: A folder that outlasts a killed run.
        scratch: A folder for the rows beyond `train.memory`.
        inference: Whether to add standard errors where they are valid, and the dispersion of counts.
        clustered: Whether robust errors take the rows of a `group` as one draw.

    Only the chief uses `start`, `test`, `checkpoints` and `on_progress`.
    """
    model.check_class_names(classes)
    family = family_of(model)
    if family.outputs(len(classes)) > 1 and any(block.order for block in terms.penalties):
        raise InputError(f"features.monotone: needs one score, and here each of {len(classes)} classes has its own.")
    workers = workers or join_workers(train)
    workers.meet()
    began, waits = time.perf_counter(), list[float]()
    wants_digest = checkpoints is not None or workers.count > 1
    has_errors = not objection(family, terms)
    wants_groups = has_errors and clustered and model.errors == "robust"
    loader = Loader(terms, family, len(classes), train, seed, wants_digest, has_errors, wants_groups)
    with closing(BlockStore(workers.local_devices, train.memory or default_memory(workers.device), scratch)) as store:
        data = loader.load(_timed(chunks, waits), store, workers)
        fingerprint = _fingerprint(terms, classes, model, train, seed)
        if any(other != fingerprint for other in workers.gather(fingerprint)):
            workers.part()
            raise InputError("train.cluster: the workers' specs differ. Give all of them the same spec.")
        if (mean := Subset(data).label_mean) <= 0 and not family.has_best_constant(mean):
            workers.part()
            raise InputError(
                f"data.label: no training row is above 0, so a {model.type} model has nothing to learn. "
                "Add rows with a label above 0, or check that this is the right column."
            )

        def lead() -> Fit:
            can_score = test is not None and (test.weight is None or test.weight.any())
            journal = Journal(
                data.scaling,
                lambda weights: accuracy_or_d2(family, test, weights) if can_score and test else None,
                on_progress or (lambda _: None),
                Checkpoints(checkpoints, fingerprint + _digest(terms) + data.digest) if checkpoints else None,
                train.checkpoint_every,
            )
            chief = _Chief(data, terms, classes, train, seed, journal, began + sum(waits))
            return chief.fit(start, inference, clustered)

        with _THREAD_POOLS.limit(limits=_blas_threads(data), user_api="blas"):
            return _together(lead, data)


def _blas_threads(data: Dataset) -> int | None:
    """Blocks run side by side, and idle BLAS threads spin on their cores. Only a few wide blocks leave cores free."""
    has_free_cores = 2 * len(data.store.lengths) <= len(os.sched_getaffinity(0))
    return None if has_free_cores and data.signature.layout.dense >= WIDE_FROM else 1


def _timed(chunks: Iterable[Rows], waits: list[float]) -> Iterator[Rows]:
    """Notes the seconds that the caller takes to make each chunk, which are no part of the fit's."""
    asked = time.perf_counter()
    for chunk in chunks:
        waits.append(time.perf_counter() - asked)
        yield chunk
        asked = time.perf_counter()
    waits.append(time.perf_counter() - asked)


class _Chief(NamedTuple):
    data: Dataset
    terms: Design
    classes: Sequence[str]
    train: TrainSpec
    seed: int
    journal: Journal
    began: float

    def fit(self, start: Weights | None, inference: bool, clustered: bool) -> Fit:
        data, subset, solver, state = self.data, Subset(self.data), AutoSolver(), self.journal.state
        if not np.isfinite([subset.scales.mean_squares.sum(), subset.label_variance]).all():
            raise FitFailed("data: a feature, the label or the weight has values that are infinite or too large")
        model = data.signature.family.model
        objective = Objective(
            subset, data.signature.family.class_weights(self.classes, subset.class_totals), Penalty.of(self.terms)
        )
        folds = data.folds if chooses_l2(model, self.terms) else None
        if state.l2 is None:
            given = 0 if model.l2 == "auto" else model.l2
            state.l2 = choose_l2(objective, self.terms, solver, self.journal) if folds else given
        objective = replace(objective, penalty=Penalty.of(self.terms, state.l2, model.l1))
        unfinished = None
        if self.train.solver == "auto":
            starts = [data.scaling.to_centred(start)] if start else []
            if state.path and state.weights is None:
                best = best_entry(state.path)
                state.smoothing, starts = best["smoothing"], [np.mean(best["weights"], axis=0), *starts]
            end, stopped_early = solver.run(objective, starts, self.classes, self.journal), False
        else:
            stochastic = StochasticSolver(objective, self.train, self.seed)
            end, stopped_early = stochastic.run(self.journal), state.step < stochastic.total
            unfinished = None if end.converged else stochastic
        found = infer(objective, self.terms, end, clustered) if inference else ""
        centred, table = (end.point.weights, None) if isinstance(found, str) else found
        weights, path = data.scaling.from_centred(centred), sorted(state.path, key=lambda entry: -entry["l2"])
        if objective.loss.coupled and self.train.solver == "auto":
            # Any shift of all intercepts is as good. This one does not depend on the start.
            weights = replace(weights, intercept=weights.intercept - weights.intercept.mean())
        refits = list(fold_fits(objective, centred, solver, unfinished)) if model.interval else []
        self.journal.close()
        return Fit(
            solver=self.train.solver,
            method=end.method,
            weights=weights,
            objective=end.point.objective,
            converged=bool(end.converged),
            iterations=state.step,
            l2=state.l2,
            seconds=time.perf_counter() - self.began,
            device=data.workers.device,
            workers=data.workers.count,
            resumed_from=self.journal.resumed_from,
            stopped_early=stopped_early,
            class_weights=objective.class_weights.tolist(),
            term_means=(subset.means + subset.scales.offsets)[1:, 0],
            curve=state.curve,
            penalty_path=[{"l2": entry["l2"], "held_out_loss": entry["held_out_loss"]} for entry in path],
            inference=table,
            no_inference_reason=found if isinstance(found, str) else "",
            fold_fits=refits,
            dispersion=_dispersion_of_counts(objective, end, table) if inference else None,
            notices=[why_not_chosen(folds, objective.family, state.l2)] if folds and not path else [],
        )


def _dispersion_of_counts(objective: Objective, end: Iterate, table: Inference | None) -> Dispersion | None:
    """A penalised fit is charged no degrees of freedom, which errs on the low side."""
    if objective.family.has_classes or objective.family.has_dispersion or not end.converged:
        return None
    return dispersion(objective, end.point.weights, int(np.count_nonzero(table.covariance.diagonal())) if table else 0)


def _together(lead: Callable[[], Fit], data: Dataset) -> Fit:
    """The chief leads, the others run its passes, and all get its result or its failure."""
    if (workers := data.workers).is_chief:
        try:
            outcome = workers.broadcast({"fit": lead()})
        except FitFailed as failure:
            outcome = workers.broadcast({"reasons": failure.reasons})
    else:
        outcome = data.serve()
    workers.part()
    if "reasons" in outcome:
        raise FitFailed(*outcome["reasons"])
    return outcome["fit"]


def _fingerprint(terms: Design, classes: Sequence[str], model: ModelSpec, train: TrainSpec, seed: int) -> str:
    """What decides where a fit goes, but for the rows and for the penalty's blocks, which the chief alone uses."""
    steering = train.model_dump(exclude={"checkpoint_every", "device", "cluster", "memory"})
    values = [_CHECKPOINT_FORMAT, terms.dense, terms.sparse, list(classes), model.model_dump(), steering, seed]
    return json.dumps(values, default=int)


def _digest(terms: Design) -> str:
    def plain(part: Any) -> Any:
        return vars(part) if is_dataclass(part) else hashlib.sha256(np.ascontiguousarray(part)).hexdigest()

    return json.dumps(terms.penalties, default=plain)
