"""The families whose label is a class. With one output, the score is that of the positive class, which is the last."""

import numpy as np
from scipy import special

from tfx_linear.models.arrays import math_of
from tfx_linear.models.families.family import Family
from tfx_linear.models.families.losses import CrossEntropy, Hinge, LogLoss, Loss, SquaredHinge
from tfx_linear.models.rows import Array


class Classification(Family):
    has_classes = True

    def target(self, label: np.ndarray, outputs: int) -> np.ndarray:
        return 1.0 * (label[:, None] == (np.arange(outputs) if outputs > 1 else 1))

    def answers(self, scores: Array) -> dict[str, Array]:
        """With a score for each class."""
        math = math_of(scores)
        if scores.shape[1] > 1:
            return {"prediction": math.argmax(scores), "scores": scores}
        # The threshold is compared as a score, which does not round to 0 or 1.
        chosen = math.as_float(math.concat([scores < self.cutoff, scores >= self.cutoff]))
        return {"prediction": math.argmax(chosen), "scores": math.concat([-scores, scores])}


class Logistic(Classification, name="logistic"):
    loss = LogLoss()
    has_probabilities = True
    has_standard_errors = True
    score_name = "log-odds"

    @property
    def cutoff(self) -> float:
        return float(special.logit(self.model.cutoff_probability))

    def link(self, mean: np.ndarray) -> np.ndarray:
        return special.logit(mean)

    def answers(self, scores: Array) -> dict[str, Array]:
        answers = super().answers(scores)
        return answers | {"probabilities": math_of(scores).sigmoid(answers["scores"])}


class Softmax(Classification, name="softmax"):
    loss = CrossEntropy()
    has_probabilities = True

    def link(self, mean: np.ndarray) -> np.ndarray:
        logs = np.log(np.maximum(mean, 1e-300))
        return logs - logs.mean()

    def answers(self, scores: Array) -> dict[str, Array]:
        return super().answers(scores) | {"probabilities": math_of(scores).softmax(scores)}


class SupportVectorMachine(Classification, name="svm"):
    """Of more than two classes, each is set against the rest."""

    @property
    def loss(self) -> Loss:
        return Hinge() if self.model.loss == "hinge" else SquaredHinge()

    def link(self, mean: np.ndarray) -> np.ndarray:
        return np.sign(mean - 0.5) if self.loss.kinked else 2 * mean - 1

    def start(self, mean: np.ndarray) -> np.ndarray:
        return 2 * mean - 1  # The hinge's best constant lies on its kink.

    def loss_ranks_models(self, classes: int) -> bool:
        # Hinges of one class against the rest favour an empty model, which says no to every class.
        return not (self.loss.kinked and classes > 2)
