"""What a model answers for some rows."""

from dataclasses import dataclass, field

import numpy as np
from scipy.special import log_expit, log_softmax

from tfx_linear.models import Family


@dataclass(frozen=True)
class Predictions:
    family: Family
    raw_scores: np.ndarray  # [rows, outputs], as the losses take them.
    answers: dict[str, np.ndarray] = field(default_factory=dict)  # A SavedModel's own, or else the family's.

    def __post_init__(self) -> None:
        if not self.answers:
            self.answers.update(self.family.answers(self.raw_scores))

    @property
    def prediction(self) -> np.ndarray:
        """The number, or the class's index."""
        return self.answers["prediction"]

    @property
    def scores(self) -> np.ndarray:
        """One for each class."""
        return self.answers["scores"]

    @property
    def probabilities(self) -> np.ndarray | None:
        return self.answers.get("probabilities")

    def take(self, rows: np.ndarray | slice) -> "Predictions":
        return Predictions(self.family, self.raw_scores[rows], {name: one[rows] for name, one in self.answers.items()})

    def log_probabilities(self) -> np.ndarray:
        """From the scores, because a probability can round to zero."""
        return log_softmax(self.scores, axis=1) if self.family.loss.coupled else log_expit(self.scores)

    def margin(self) -> np.ndarray:
        """Of two classes: the log-odds or the margin of the positive one."""
        return self.scores[:, 1] - (self.scores[:, 0] if self.family.loss.coupled else 0)
