"""A figure beside its goal."""

import math
from typing import NamedTuple


class Figure(NamedTuple):
    value: float
    unit: str
    least: float = -math.inf
    most: float = math.inf
    digits: int = 2

    @property
    def is_met(self) -> bool:
        return self.least <= self.value <= self.most

    def __str__(self) -> str:
        bounds = {"at least": self.least, "at most": self.most}
        goal = " and ".join(f"{words} {bound:g}" for words, bound in bounds.items() if math.isfinite(bound))
        verdict = f" ({goal}: {'met' if self.is_met else 'MISSED'})" if goal else ""
        return f"{self.value:.{self.digits}f} {self.unit}{verdict}"
