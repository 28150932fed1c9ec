"""The gradient of the loss on each step's batch, by the weights of the terms as they were given, not centred.

A row counts by its weight over the mean weight of all rows. By the batch's own, it would cancel out of a batch of one.
"""

from collections.abc import Callable
from functools import partial

import numpy as np

from tfx_linear.models.objective import Objective
from tfx_linear.models.rows import Weights

_SMALL_BATCH = 2**15  # In cells. To write out more would cost as much as it does to set up a pass.
_CELLS_AT_ONCE = 2**17


def batch_gradients(objective: Objective) -> Callable[[int, np.ndarray], np.ndarray]:
    """A function of the step's number and the weights."""
    workers, cells = objective.data.workers, objective.data.batches.size * objective.layout.width
    if workers.count == 1 and workers.device == "cpu" and cells <= _SMALL_BATCH:
        return _SmallBatches(objective, _CELLS_AT_ONCE // cells).gradient
    return partial(_by_pass, objective)


def _by_pass(objective: Objective, step: int, weights: np.ndarray) -> np.ndarray:
    data = objective.data
    centred = data.scaling.to_centred(Weights(weights[1:], weights[0]))
    (gradient,) = objective.total("batch_gradient", centred, batch=step)
    return (gradient + objective.scales.offsets * gradient[0]) * (data.rows / max(data.batches.size_of(step), 1))


class _SmallBatches:
    """The rows of many steps are written out as one matrix, so that a step is two products and the loss's slope."""

    def __init__(self, objective: Objective, at_once: int) -> None:
        self._objective, self._batches, self._at_once = objective, objective.data.batches, at_once
        self._steps = range(0)

    def gradient(self, step: int, weights: np.ndarray) -> np.ndarray:
        if step not in self._steps:
            self._write_out(step)
        start = (step - self._steps.start) * self._batches.size
        rows = slice(start, start + self._batches.size)
        matrix = self._matrix[rows]
        slope = self._objective.loss.slope(self._target[rows], matrix.dot(weights))
        return matrix.T.dot(self._weight[rows] * slope)

    def _write_out(self, step: int) -> None:
        objective, data, batches = self._objective, self._objective.data, self._batches
        self._steps = range(step, step + min(self._at_once, batches.per_epoch - step % batches.per_epoch))
        self._matrix, target, weight = data.written_out(self._steps, objective.settings)
        if objective.scales.offsets.any():
            self._matrix += objective.scales.offsets.T
        self._target = target + data.scaling.label_centre
        self._weight = weight * (data.rows / batches.size)
        if short := len(weight) % batches.size:
            self._weight[-short:] *= batches.size / short
