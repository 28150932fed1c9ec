"""How the fit went: its curves, and the choice of the penalty."""

import numpy as np

from tfx_linear.features.terms.smooth import Smooth
from tfx_linear.models import FitRecord
from tfx_linear.pipeline.report import wording
from tfx_linear.pipeline.report.drawing.axes import Axis
from tfx_linear.pipeline.report.drawing.plot import BLUE, ORANGE, Plot
from tfx_linear.pipeline.report.facts import Facts
from tfx_linear.pipeline.report.panels import PageSection

_FEW_POINTS = 30
_SOLVERS = {"auto": "The fit", "sgd": "SGD", "adam": "Adam"}


def section(facts: Facts) -> PageSection:
    training = facts.training
    curve = {
        key: np.array([point[key] for point in training.curve], dtype=float)
        for key in ("step", "objective", "train_score", "test_score")
    }
    name = "Accuracy" if facts.classes else "R²" if facts.score_is_prediction else "D²"
    plots = [_loss(curve), _scores(curve, name)] if training.curve else []
    if len(training.penalty_path) > 1:
        plots.append(_penalty_path(training))
    return PageSection("Training", plots, _account(facts))


def _account(facts: Facts) -> str:
    training = facts.training
    outcome = f"{_SOLVERS[training.solver]} {training.outcome}"
    workers = f" with {training.workers} workers" if training.workers > 1 else ""
    penalties = {"l2": training.l2, "l1": facts.family.model.l1}
    penalty = " and ".join(f"{name} {wording.number(size, 3)}" for name, size in penalties.items() if size)
    if any(isinstance(term, Smooth) for term in facts.model.encoding.terms):
        penalty += " and " * bool(penalty) + "the terms' own penalties"
    return (
        f"{outcome}, in {wording.number(training.seconds, 2)} s on the {training.device.upper()}{workers}, "
        f"with {penalty or 'no penalty'}. Its objective ended at {wording.number(training.objective)}."
    )


def _loss(curve: dict[str, np.ndarray]) -> Plot:
    loss = curve["objective"]
    is_steep = loss.min() > 0 and loss.max() > 100 * loss.min()
    # At least a hundredth of the loss high, so that a change in the last digits does not look like a fall.
    y = Axis.logarithmic("Loss, on a log scale", loss) if is_steep else Axis.around("Loss", loss, 1.01 * loss.min())
    note = (
        "The objective: the mean loss on the training rows, which for a number is half the deviance, plus the penalty."
    )
    if len(loss) > 1 and loss[0] < 1.05 * loss[-1]:
        note += " It is nearly level, because the fit began close to where it ended."
    plot = Plot("Loss", note, Axis.around("Step", curve["step"], whole=True), y)
    _trace(plot, curve["step"], loss, BLUE)
    return plot


def _scores(curve: dict[str, np.ndarray], name: str) -> Plot:
    scores = np.c_[curve["train_score"], curve["test_score"]]
    # A random start can have an R² of minus thousands, which would flatten all that follows.
    y = Axis.around(name, np.maximum(scores, 0), scores[-1], scores[-1, 0] - 0.05)
    note = "A test score that falls away from the training score means overfitting. The test rows are a sample."
    plot = Plot("Train and test score", note, Axis.around("Step", curve["step"], whole=True), y)
    _trace(plot, curve["step"], scores[:, 0], BLUE, "train")
    _trace(plot, curve["step"], scores[:, 1], ORANGE, "test")
    return plot


def _penalty_path(training: FitRecord) -> Plot:
    l2, loss = np.array(sorted((entry["l2"], entry["held_out_loss"]) for entry in training.penalty_path)).T
    note = "Each penalty was tried on training rows that were held out. The test rows had no part in the choice."
    plot = Plot("Penalty path", note, Axis.logarithmic("l2, on a log scale", l2), Axis.around("Held-out loss", loss))
    plot.vertical(training.l2, f"chosen: {wording.number(training.l2)}")
    _trace(plot, l2, loss, BLUE)
    return plot


def _trace(plot: Plot, x: np.ndarray, y: np.ndarray, colour: str, label: str = "") -> None:
    plot.line(x, y, colour, label)
    if len(x) <= _FEW_POINTS:
        plot.dots(x, y, colour, label * (len(x) == 1), "dot solid")
