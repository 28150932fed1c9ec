"""The values of `model.type`, with what a spec and its data must be like for each. `models/families` has the rest."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class ModelType:
    title: str
    metrics: tuple[str, ...]
    most_classes: float = 0  # 0 where the label is a number.
    own_keys: tuple[str, ...] = ()  # Of `model`. Other types refuse them.
    least_label: float = -math.inf
    takes_least_label: bool = True  # Else labels lie above it.
    takes_exposure: bool = False
    has_errors: bool = True  # Standard errors.
    takes_monotone: bool = True

    @property
    def has_deviance(self) -> bool:
        """Whether it is judged by its deviance, as suits counts and skewed amounts."""
        return "deviance" in self.metrics

    def refuses(self, labels: Any) -> Any:
        """Which of an array of numbers are no labels of this type. NaN is a missing one, and is not refused."""
        return labels < self.least_label if self.takes_least_label else labels <= self.least_label


_OF_NUMBERS = ("mse", "rmse", "mae", "r2")
_OF_AMOUNTS = ("deviance", "d2", "gini", "mae", "rmse")
_OF_SCORES = ("accuracy", "auc", "precision", "recall", "f1")
_OF_PROBABILITIES = ("accuracy", "log_loss", "auc", "precision", "recall", "f1")

MODEL_TYPES = {
    "linear": ModelType("Linear regression", _OF_NUMBERS),
    "poisson": ModelType("Poisson regression", _OF_AMOUNTS, least_label=0, takes_exposure=True),
    "gamma": ModelType("Gamma regression", _OF_AMOUNTS, least_label=0, takes_least_label=False),
    "tweedie": ModelType("Tweedie regression", _OF_AMOUNTS, own_keys=("power",), least_label=0, takes_exposure=True),
    "logistic": ModelType("Logistic regression", _OF_PROBABILITIES, 2, ("threshold",)),
    "softmax": ModelType("Softmax regression", _OF_PROBABILITIES, math.inf, has_errors=False, takes_monotone=False),
    "svm": ModelType("A support vector machine", _OF_SCORES, math.inf, ("loss",), has_errors=False),
}


def types_that(fit: Callable[[ModelType], object], conjunction: str = "and") -> str:
    """Their names, for a message."""
    *others, last = (name for name, kind in MODEL_TYPES.items() if fit(kind))
    return f"{', '.join(others)} {conjunction} {last}" if others else last
