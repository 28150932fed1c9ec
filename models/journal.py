"""What a fit has done so far: told to the caller, drawn as a curve, and saved so that it can be resumed."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from tfx_linear.models.checkpoints import Checkpoints
from tfx_linear.models.intake import Origin
from tfx_linear.models.objective import WIDEST_BAND, Point
from tfx_linear.models.results import Progress
from tfx_linear.models.rows import Weights

_CHECKPOINT_SECONDS = 30
_MAX_CURVE_POINTS = 400
_MAX_SHOWN_WEIGHTS = 8


@dataclass
class State:
    """All that a checkpoint holds."""

    step: int = 0
    weights: np.ndarray | None = None
    width: float = WIDEST_BAND  # auto: how far the hinge is still smoothed
    moments: list[np.ndarray] = field(default_factory=list)  # adam
    memory: dict[str, Any] = field(default_factory=dict)  # auto: the duals of the primal-dual method, and its steps
    curve: list[dict[str, Any]] = field(default_factory=list)
    curve_stride: int = 1
    path: list[dict[str, Any]] = field(default_factory=list)  # l2, objective, held_out_loss, width, each fold's weights
    l2: float | None = None  # Once it is chosen.


class Journal:
    def __init__(
        self,
        origin: Origin,
        test_score: Callable[[Weights], float | None],
        on_progress: Callable[[Progress], None] | None,
        checkpoints: Checkpoints | None,
        checkpoint_every: int | None,
    ) -> None:
        saved = checkpoints.load() if checkpoints else None
        self.state = State(**saved) if saved else State()
        self.resumed_from = self._position()
        self._origin = origin
        self._test_score = test_score
        self._on_progress = on_progress or (lambda _: None)
        self._checkpoints = checkpoints
        self._checkpoint_every = checkpoint_every
        self._last_save = time.monotonic()

    def record(self, point: Point, total: int | None = None) -> None:
        weights, step = self._origin.from_blocks(point.weights), self.state.step
        self._extend_curve(
            {
                "step": step,
                "objective": point.objective,
                "train_score": point.score,
                "test_score": self._test_score(weights),
            }
        )
        if step:
            small = point.weights.size <= _MAX_SHOWN_WEIGHTS
            shown = [*weights.coefficients.ravel().tolist(), *weights.intercept.tolist()] if small else None
            self._on_progress(Progress(step, total, point.objective, shown))

    def record_path(self, l2: float, objective: float) -> None:
        self._on_progress(Progress(len(self.state.path), None, objective, note=f"l2 {l2:g}"))

    def checkpoint_if_due(self, memory: Callable[[], dict[str, Any]] = dict) -> None:
        if self._checkpoint_every:
            due = self._position() % self._checkpoint_every == 0
        else:
            due = time.monotonic() - self._last_save >= _CHECKPOINT_SECONDS
        if due and self._checkpoints:
            self._checkpoints.save(vars(self.state) | {"memory": memory()})
            self._last_save = time.monotonic()

    def close(self) -> None:
        if self._checkpoints:
            self._checkpoints.clear()

    def _position(self) -> int:
        """While l2 is being chosen, each value tried counts as a step."""
        return self.state.step or len(self.state.path)

    def _extend_curve(self, entry: dict[str, Any]) -> None:
        """The points stay evenly spaced and bounded in number, and the last is always the latest."""
        state = self.state
        curve = state.curve
        repeated = curve and curve[-1]["step"] == entry["step"]
        if repeated or (len(curve) > 2 and curve[-1]["step"] - curve[-2]["step"] < state.curve_stride):
            curve.pop()
        if len(curve) >= _MAX_CURVE_POINTS:
            del curve[1::2]
            state.curve_stride = curve[1]["step"] - curve[0]["step"]
        curve.append(entry)
