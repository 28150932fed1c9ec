"""What a fit has done so far: told to the caller, drawn as a curve, and saved so that it can be resumed."""

import hashlib
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from tfx_linear.models.design.scaling import Scaling
from tfx_linear.models.distributed.codec import decode, encode
from tfx_linear.models.objective import WIDEST_SMOOTHING, Point
from tfx_linear.models.results import Progress
from tfx_linear.models.rows import Weights
from tfx_linear.store.files import write_atomically

_CHECKPOINT_SECONDS = 30
_MAX_CURVE_POINTS = 400
_MAX_SHOWN_WEIGHTS = 8


class Iterate(NamedTuple):
    point: Point
    smoothing: float = 0
    method: str = ""  # Of the step that led here.
    converged: bool = False
    carried: Callable[[], dict[str, Any]] = dict  # Fetches what else the method needs to go on from here.


@dataclass
class State:
    """All that a checkpoint holds."""

    step: int = 0
    weights: np.ndarray | None = None
    smoothing: float = WIDEST_SMOOTHING  # auto: how far the hinge is still smoothed
    carried: dict[str, Any] = field(default_factory=dict)  # Adam's moments, or the primal-dual method's duals
    curve: list[dict[str, Any]] = field(default_factory=list)
    curve_stride: int = 1
    path: list[dict[str, Any]] = field(default_factory=list)  # l2, objective, held_out_loss, smoothing, weights
    l2: float | None = None  # Once it is chosen.


class Checkpoints:
    """The last two states on disk. One is read only if it is whole and of the same problem."""

    def __init__(self, folder: Path, fingerprint: str) -> None:
        self._fingerprint = fingerprint.encode()
        self._latest, self._previous = folder / "latest.checkpoint", folder / "previous.checkpoint"

    def load(self) -> State:
        for path in (self._latest, self._previous):
            digest, _, body = (path.read_bytes() if path.exists() else b"").partition(b"\n")
            if digest == self._digest(body):
                return State(**decode(body))
            # Else the next save would keep this one as the fallback.
            path.unlink(missing_ok=True)
        return State()

    def save(self, state: State) -> None:
        body = encode(vars(state))
        with suppress(FileNotFoundError):
            self._latest.replace(self._previous)
        write_atomically(self._latest, self._digest(body) + b"\n" + body)

    def clear(self) -> None:
        for path in self._latest.parent.glob("*.checkpoint*"):  # With what a killed write left.
            path.unlink()

    def _digest(self, body: bytes) -> bytes:
        return hashlib.sha256(self._fingerprint + body).hexdigest().encode()


@dataclass
class Journal:
    scaling: Scaling
    test_score: Callable[[Weights], float | None]
    on_progress: Callable[[Progress], None]
    checkpoints: Checkpoints | None
    checkpoint_every: int | None

    def __post_init__(self) -> None:
        self.state = self.checkpoints.load() if self.checkpoints else State()
        self.resumed_from, self._last_save = self._steps_done(), time.monotonic()

    def record(self, point: Point, total: int | None = None) -> None:
        weights, step = self.scaling.from_centred(point.weights), self.state.step
        scores = {"train_score": point.score, "test_score": self.test_score(weights)}
        self._extend_curve({"step": step, "objective": point.objective, **scores})
        if step:
            small = point.weights.size <= _MAX_SHOWN_WEIGHTS
            shown = [*weights.coefficients.ravel().tolist(), *weights.intercept.tolist()] if small else None
            self.on_progress(Progress(step, total, point.objective, shown))

    def record_path(self, l2: float, objective: float) -> None:
        self.on_progress(Progress(len(self.state.path), None, objective, note=f"l2 {l2:g}"))

    def checkpoint_if_due(self, carried: Callable[[], dict[str, Any]] = dict) -> None:
        if self.checkpoint_every:
            due = self._steps_done() % self.checkpoint_every == 0
        else:
            due = time.monotonic() - self._last_save >= _CHECKPOINT_SECONDS
        if due and self.checkpoints:
            self.checkpoints.save(replace(self.state, carried=carried()))
            self._last_save = time.monotonic()

    def close(self) -> None:
        if self.checkpoints:
            self.checkpoints.clear()

    def _steps_done(self) -> int:
        """While l2 is being chosen, each value tried counts as a step."""
        return self.state.step or len(self.state.path)

    def _extend_curve(self, entry: dict[str, Any]) -> None:
        """The points stay evenly spaced and bounded in number, and the last is always the latest."""
        state, curve = self.state, self.state.curve
        repeated = curve and curve[-1]["step"] == entry["step"]
        if repeated or (len(curve) > 2 and curve[-1]["step"] - curve[-2]["step"] < state.curve_stride):
            curve.pop()
        if len(curve) >= _MAX_CURVE_POINTS:
            del curve[1::2]
            state.curve_stride = curve[1]["step"] - curve[0]["step"]
        curve.append(entry)
