"""What every method of `solver: auto` promises, and what it reports."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from tfx_linear.models.objective import Objective, Point


@dataclass(frozen=True)
class Iterate:
    point: Point
    width: float
    converged: bool = False
    memory: Callable[[], dict[str, Any]] = dict  # Fetches what else the method needs to go on from here.


def promise(objective: Objective) -> float:
    """How far from the optimum a converged fit may be, as a share of the objective."""
    return 1e-4 if objective.data.passes.loss.kinked else 1e-5


def noise(objective: Objective) -> float:
    """A gain that is mere rounding."""
    return 1e-21 * objective.sample.label_square if objective.data.passes.loss.quadratic else 1e-20


def zero(objective: Objective) -> float:
    """An objective this small is within the promise of any optimum. Margins and log odds have a unit of their own,
    while a squared error has the label's, and under a penalty its gap can always tell."""
    if not objective.data.passes.loss.quadratic:
        return 1e-10
    return noise(objective) if objective.penalty else 1e-10 * objective.sample.label_square
