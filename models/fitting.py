"""`fit`: from rows to weights."""

import json
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from tfx_linear.models.batches import Batches
from tfx_linear.models.checkpoints import Checkpoints
from tfx_linear.models.data import Data
from tfx_linear.models.families import family_of
from tfx_linear.models.inference import NoInference, infer, objection
from tfx_linear.models.intake import Census, Intake
from tfx_linear.models.journal import Journal
from tfx_linear.models.objective import Objective, Point, Sample
from tfx_linear.models.optimum import find_optimum, is_optimal
from tfx_linear.models.passes import Passes
from tfx_linear.models.path import best_entry, choose_l2, why_not_chosen
from tfx_linear.models.penalty import Penalty
from tfx_linear.models.results import Fit, Inference, Progress
from tfx_linear.models.rows import Rows, Terms, Weights
from tfx_linear.models.scoring import accuracy_or_r2
from tfx_linear.models.shelf import Shelf, default_memory
from tfx_linear.models.solver import Solver
from tfx_linear.models.stepping import Stepper
from tfx_linear.models.workers import Workers, join_workers
from tfx_linear.spec.errors import FitFailed, InputError
from tfx_linear.spec.keys import ModelSpec, TrainSpec

_CHECKPOINT_FORMAT = 3


def fit(
    chunks: Iterable[Rows],
    terms: Terms,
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
) -> Fit:
    """Fits a model to the rows of all workers. Each calls it with its own share, and all get the same result.

    Args:
        chunks: This worker's training rows, read once.
        classes: Empty for `linear`. Of two, the positive one is last.
        start: Weights for `solver: auto` to start from. They change the time taken, not the optimum.
        test: A few rows for the curve's `test_score`, and for nothing else.
        checkpoints: A folder that outlasts a killed run.
        scratch: A folder for the rows beyond `train.memory`.
        inference: Whether to add standard errors where they are valid.

    Only the chief uses `start`, `test`, `checkpoints` and `on_progress`.
    """
    model.check_class_names(classes)
    family = family_of(model)
    workers = workers or join_workers(train)
    workers.meet()
    clock = _Clock()
    intake = Intake(
        terms,
        len(classes),
        fold_seed=seed if model.l2 == "auto" else None,
        wants_digest=checkpoints is not None or workers.count > 1,
        wants_float64=not objection(model),
        wants_batches=train.solver != "auto",
    )
    with closing(Shelf(workers.local_devices, train.memory or default_memory(workers.device), scratch)) as shelf:
        census = intake.run(clock.paused_for(chunks), shelf, workers)
        plain = model.l2 != "auto" and model.class_weight == "none"
        passes = Passes(census.layout, family.loss, len(classes), family.cutoff, plain)
        data = Data(passes, census, shelf, workers, Batches(census.block_lengths, workers.index, train, seed))
        settings = _settings(terms, classes, model, train, seed)
        if any(other != settings for other in workers.gather(settings)):
            workers.part()
            raise InputError("train.cluster: the workers' specs differ. Give all of them the same spec.")
        if not workers.is_chief:
            return _follow(data, workers)
        journal = Journal(
            census.origin,
            lambda weights: accuracy_or_r2(family, test, weights) if _can_score(test) and test else None,
            on_progress,
            Checkpoints(checkpoints, settings + census.digest) if checkpoints else None,
            train.checkpoint_every,
        )
        job = _Job(data, workers, classes, model, train, seed, journal, clock)
        return _lead(lambda: job.run(start, inference), data, workers)


class _Clock:
    """It stands still while the caller makes the next chunk."""

    def __init__(self) -> None:
        self._start = time.perf_counter()

    def seconds(self) -> float:
        return time.perf_counter() - self._start

    def paused_for(self, chunks: Iterable[Rows]) -> Iterator[Rows]:
        elapsed = self.seconds()
        for chunk in chunks:
            self._start = time.perf_counter() - elapsed
            yield chunk
            elapsed = self.seconds()
        self._start = time.perf_counter() - elapsed


@dataclass(frozen=True)
class _Job:
    """The chief's part of a fit."""

    data: Data
    workers: Workers
    classes: Sequence[str]
    model: ModelSpec
    train: TrainSpec
    seed: int
    journal: Journal
    clock: _Clock

    def run(self, start: Weights | None, inference: bool) -> Fit:
        sample, solver, state = Sample(self.data), Solver(), self.journal.state
        if not np.isfinite([sample.mean_squares.sum(), sample.label_variance]).all():
            raise FitFailed("data: a feature, the label or the weight has values that are infinite or too large")
        objective = Objective(sample, _class_weights(self.model, self.classes, sample), Penalty(0, self.model.l1))
        if state.l2 is None:
            state.l2 = choose_l2(objective, solver, self.journal) if self.model.l2 == "auto" else self.model.l2
        objective = replace(objective, penalty=Penalty(state.l2, self.model.l1))
        if self.train.solver == "auto":
            if state.path and state.weights is None:
                state.width = best_entry(state.path)["width"]
            end = find_optimum(objective, solver, self._starts(start), self.classes, self.journal)
            point, converged, stopped_early = end.point, end.converged, False
        else:
            stepper = Stepper(objective, self.train, self.seed)
            point = stepper.run(self.journal)
            converged, stopped_early = is_optimal(objective, point), state.step < stepper.total
        weights, table, reason = self._infer(objective, point, converged) if inference else (point.weights, None, "")
        self.journal.close()
        return Fit(
            weights=self._final_weights(weights),
            objective=point.objective,
            converged=bool(converged),
            iterations=state.step,
            l2=float(state.l2),
            seconds=self.clock.seconds(),
            device=self.workers.device,
            workers=self.workers.count,
            resumed_from=self.journal.resumed_from,
            stopped_early=stopped_early,
            class_weights=objective.class_weights.tolist(),
            class_totals=sample.class_totals.tolist(),
            label_mean=float(sample.label_mean + self.data.census.origin.label),
            term_means=_term_means(sample, self.data.census),
            curve=state.curve,
            penalty_path=[
                {"l2": entry["l2"], "held_out_loss": entry["held_out_loss"]}
                for entry in sorted(state.path, key=lambda entry: -entry["l2"])
            ],
            inference=table,
            no_inference_reason=reason,
            notices=self._notices(state.l2),
        )

    def _notices(self, l2: float) -> list[str]:
        plan = self.data.census.fold_plan
        return [why_not_chosen(plan, bool(self.classes), l2)] if plan and not self.journal.state.path else []

    def _starts(self, start: Weights | None) -> list[np.ndarray]:
        path = self.journal.state.path
        starts = [np.mean(best_entry(path)["weights"], axis=0)] if path else []
        return [*starts, self.data.census.origin.to_blocks(start)] if start else starts

    def _infer(self, objective: Objective, point: Point, converged: bool) -> tuple[np.ndarray, Inference | None, str]:
        if reason := objection(self.model) or ("" if converged else "the fit has not converged"):
            return point.weights, None, reason
        try:
            return *infer(objective, point), ""
        except NoInference as refusal:
            return point.weights, None, str(refusal)

    def _final_weights(self, weights: np.ndarray) -> Weights:
        final = self.data.census.origin.from_blocks(weights)
        if self.data.passes.loss.coupled and self.train.solver == "auto":
            # Any shift of all intercepts is as good. This one does not depend on the start.
            return replace(final, intercept=final.intercept - final.intercept.mean())
        return final


def _lead(run: Callable[[], Fit], data: Data, workers: Workers) -> Fit:
    try:
        # The host's products are small, and idle BLAS threads spin on the cores that the passes need.
        with threadpool_limits(1, "blas"):
            result = run()
    except FitFailed as failure:
        data.dismiss({"reasons": failure.reasons})
        workers.part()
        raise
    data.dismiss({"fit": result})
    workers.part()
    return result


def _follow(data: Data, workers: Workers) -> Fit:
    outcome = data.serve()
    workers.part()
    if "reasons" in outcome:
        raise FitFailed(*outcome["reasons"])
    return outcome["fit"]


def _settings(terms: Terms, classes: Sequence[str], model: ModelSpec, train: TrainSpec, seed: int) -> str:
    """All but the rows that decides where a fit goes."""
    steering = train.model_dump(exclude={"checkpoint_every", "device", "cluster", "memory"})
    return json.dumps([_CHECKPOINT_FORMAT, vars(terms), list(classes), model.model_dump(), steering, seed], default=int)


def _class_weights(model: ModelSpec, classes: Sequence[str], sample: Sample) -> np.ndarray:
    if model.class_weight == "balanced":
        totals = sample.class_totals
        return np.divide(totals.sum() / np.count_nonzero(totals), totals, out=np.ones_like(totals), where=totals > 0)
    named = model.class_weight if isinstance(model.class_weight, dict) else {}
    return np.array([named.get(name, 1.0) for name in classes], np.float64)


def _can_score(test: Rows | None) -> bool:
    return test is not None and (test.weight is None or bool(test.weight.any()))


def _term_means(sample: Sample, census: Census) -> np.ndarray:
    return sample.means[1:, 0] + np.pad(census.origin.dense, (0, census.layout.terms.sparse))
