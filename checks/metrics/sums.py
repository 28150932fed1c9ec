"""Results of parts of the rows, which add up to the result of all."""

from dataclasses import dataclass
from typing import Any, Self

from tfx_linear.checks.metrics.mean import Interval, wilson


class Sums(dict[Any, Any]):
    """Adds up by key."""

    def __add__(self, other: "Sums") -> "Sums":
        return Sums({**self, **other, **{key: self[key] + other[key] for key in self.keys() & other.keys()}})


@dataclass(frozen=True)
class MetricSums:
    """Adds up by field."""

    means: Sums  # A Mean for each metric that is one.

    def __add__(self, other: Self) -> Self:
        return type(self)(**{name: value + getattr(other, name) for name, value in vars(self).items()})

    @property
    def rows(self) -> int:
        return next(iter(self.means.values())).rows

    def metrics(self) -> dict[str, float]:
        found = {name: mean.value for name, mean in self.means.items()} | self._derived() if self.rows else {}
        return {name: float(value) for name, value in found.items()}

    def intervals(self) -> dict[str, Interval]:
        """95%, for the metrics that have a closed form."""
        found = {name: mean.interval() for name, mean in self.means.items()}
        if covered := self.means.get("coverage"):
            found["coverage"] = wilson(covered.value, covered.effective_rows)
        return found

    def _derived(self) -> dict[str, float]:
        return {}
