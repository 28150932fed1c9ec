"""What every method of `solver: auto` promises, and what it reports."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from tfx_linear.models.objective import Objective, Point

ZERO = 1e-10  # An objective this small is within the promise of any optimum.


@dataclass(frozen=True)
class Iterate:
    point: Point
    width: float
    converged: bool = False
    memory: Callable[[], dict[str, Any]] = dict  # Fetches what else the method needs to go on from here.


def promise(objective: Objective) -> float:
    """How far from the optimum a converged fit may be, as a share of the objective."""
    return 1e-4 if objective.data.passes.loss.kinked else 1e-5
