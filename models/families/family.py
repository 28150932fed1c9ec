"""What every family has."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from tfx_linear.models.families.losses import Loss
from tfx_linear.models.rows import Array
from tfx_linear.spec import ModelSpec

_FAMILIES: dict[str, type["Family"]] = {}


@dataclass(frozen=True)
class Family(ABC):
    """All that depends on `model.type`. A subclass gives the `name` of its entry in `spec/model_types.py`.

    Scores are [rows, outputs], with an output for each column of weights.
    """

    model: ModelSpec

    has_classes: ClassVar[bool] = False
    has_probabilities: ClassVar[bool] = False
    has_standard_errors: ClassVar[bool] = False
    has_dispersion: ClassVar[bool] = False  # To estimate. Otherwise it is 1.
    has_factors: ClassVar[bool] = False  # Whether a weight multiplies the mean, by exp(weight).
    has_totals: ClassVar[bool] = False  # Whether a label adds up events over an exposure, and may be 0.
    score_name: ClassVar[str] = "score"

    def __init_subclass__(cls, name: str = "") -> None:
        if name:
            _FAMILIES[name] = cls

    @property
    @abstractmethod
    def loss(self) -> Loss: ...

    @abstractmethod
    def link(self, mean: np.ndarray) -> np.ndarray:
        """The best constant scores for targets of this mean."""

    @abstractmethod
    def answers(self, scores: Array) -> dict[str, Array]:
        """What is served: `prediction`, which is the number or the class's index, `scores`, and any more."""

    @property
    def cutoff(self) -> float:
        """The score from which a classifier with one output predicts the positive class."""
        return 0.0

    def start(self, mean: np.ndarray) -> np.ndarray:
        """The constant scores that a fit starts from. They are 0 where a class has no rows."""
        return self.link(mean) if not self.has_classes or np.all((mean > 0) & (mean < 1)) else np.zeros_like(mean)

    def has_best_constant(self, mean: float) -> bool:
        """Of numbers with this mean. Under a log link, zeros alone have none."""
        with np.errstate(divide="ignore", invalid="ignore"):
            return self.has_classes or bool(np.isfinite(self.link(np.array([mean]))).all())

    def outputs(self, classes: int) -> int:
        return classes if classes > 2 or self.loss.coupled else 1

    def output_classes(self, classes: Sequence[str]) -> list[str]:
        return list(classes) if self.outputs(len(classes)) > 1 else [classes[-1] if classes else ""]

    def class_weights(self, classes: Sequence[str], totals: np.ndarray) -> np.ndarray:
        """`totals` are the rows' weights in each class."""
        if (asked := self.model.class_weight) == "balanced":
            return np.divide(
                totals.sum() / np.count_nonzero(totals), totals, out=np.ones_like(totals), where=totals > 0
            )
        named = asked if isinstance(asked, dict) else {}
        return np.array([named.get(name, 1.0) for name in classes], np.float64)

    def target(self, label: np.ndarray, outputs: int) -> np.ndarray:
        """Labels as the loss takes them."""
        return label[:, None]

    def row_losses(self, label: np.ndarray, scores: np.ndarray) -> np.ndarray:
        return self.loss.value(self.target(label, scores.shape[1]), np.asarray(scores, np.float64)).sum(axis=1)

    def loss_ranks_models(self, classes: int) -> bool:
        """Whether the model with the lower loss is the one that predicts better."""
        return True


def family_of(model: ModelSpec) -> Family:
    return _FAMILIES[model.type](model)
