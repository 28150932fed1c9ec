"""The likelihood whose marginal sets a family's penalties. It is the family's own, where that is one."""

from typing import NamedTuple

import numpy as np

from tfx_linear.models.families import Family
from tfx_linear.models.families.classification import Logistic


class StandIn(NamedTuple):
    family: Family
    to_outputs: np.ndarray  # Its weights times this are those of the real family.
    stiffness: float  # The same for its penalties.

    @classmethod
    def of(cls, family: Family, classes: int) -> "StandIn":
        outputs = family.outputs(classes)
        if family.loss.has_margin:  # The log loss at twice the score is about 1.6 times a hinge.
            return cls(Logistic(family.model), np.eye(outputs) / 2, 2**2 / 1.6)
        if family.loss.coupled and classes == 2:
            return cls(Logistic(family.model), np.array([[-0.5, 0.5]]), 2)
        return cls(family, np.eye(outputs), 1)
