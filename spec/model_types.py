"""The values of `model.type`, with what a spec and its data must be like for each. `models/families` has the rest."""

import math
from dataclasses import dataclass


@dataclass(frozen=True)
class ModelType:
    title: str
    metrics: tuple[str, ...]
    most_classes: float = 0  # 0 where the label is a number.
    own_keys: tuple[str, ...] = ()  # Of `model`. Other types refuse them.


_OF_NUMBERS = ("mse", "rmse", "mae", "r2")
_OF_SCORES = ("accuracy", "auc", "precision", "recall", "f1")
_OF_PROBABILITIES = ("accuracy", "log_loss", "auc", "precision", "recall", "f1")

MODEL_TYPES = {
    "linear": ModelType("Linear regression", _OF_NUMBERS),
    "poisson": ModelType("Poisson regression", _OF_NUMBERS),
    "gamma": ModelType("Gamma regression", _OF_NUMBERS),
    "tweedie": ModelType("Tweedie regression", _OF_NUMBERS, own_keys=("power",)),
    "logistic": ModelType("Logistic regression", _OF_PROBABILITIES, 2, ("threshold",)),
    "softmax": ModelType("Softmax regression", _OF_PROBABILITIES, math.inf),
    "svm": ModelType("A support vector machine", _OF_SCORES, math.inf, ("loss",)),
}
