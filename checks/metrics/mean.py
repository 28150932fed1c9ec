"""Means and shares, with their 95% intervals."""

from dataclasses import dataclass

import numpy as np

Z_95 = 1.959964

Interval = tuple[float, float]


@dataclass(frozen=True)
class Mean:
    """A weighted mean with its standard error."""

    rows: int = 0
    weight: float = 0
    value: float = 0
    squares: float = 0  # sum(w * (x - mean)^2)
    # sum(w^2), sum(w^2 * (x - mean)) and sum(w^2 * (x - mean)^2)
    noise: tuple[float, float, float] = (0, 0, 0)

    @classmethod
    def of(cls, values: np.ndarray, weight: np.ndarray) -> "Mean":
        total = weight.sum()
        if not total:
            return cls()
        mean = weight @ values / total
        deviation = values - mean
        noise = (weight @ weight, weight**2 @ deviation, weight**2 @ deviation**2)
        return cls(int(np.count_nonzero(weight)), total, mean, weight @ deviation**2, noise)

    def __add__(self, other: "Mean") -> "Mean":
        weight = self.weight + other.weight
        if not weight:
            return self
        mean = self.value + (other.value - self.value) * other.weight / weight
        squares, *noise = self._about(mean) + other._about(mean)
        return Mean(self.rows + other.rows, weight, mean, squares, (noise[0], noise[1], noise[2]))

    @property
    def variance(self) -> float:
        return self.squares / self.weight

    @property
    def effective_rows(self) -> float:
        return self.weight**2 / self.noise[0]

    @property
    def error(self) -> float:
        return float(np.sqrt(max(self.noise[2], 0) * self.rows / max(self.rows - 1, 1)) / self.weight)

    def interval(self) -> Interval:
        """For a mean of values that are never negative."""
        return max(self.value - Z_95 * self.error, 0), self.value + Z_95 * self.error

    def _about(self, mean: float) -> np.ndarray:
        shift, (zeroth, first, second) = self.value - mean, self.noise
        moved = [zeroth, first + shift * zeroth, second + 2 * shift * first + shift**2 * zeroth]
        return np.array([self.squares + self.weight * shift**2, *moved])


def wilson(share: float, rows: float) -> Interval:
    pull = Z_95**2 / rows
    centre, margin = share + pull / 2, np.sqrt(pull * max(share * (1 - share), 0) + pull**2 / 4)
    return max((centre - margin) / (1 + pull), 0), min((centre + margin) / (1 + pull), 1)
