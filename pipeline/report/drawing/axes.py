"""An axis: its range, and round ticks along it."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from tfx_linear.pipeline.report import wording

_PADDING = 0.04
_MOST_TICKS = 7
_SUFFIXES = ((1e9, "B"), (1e6, "M"), (1e3, "k"))


@dataclass(frozen=True)
class Axis:
    label: str
    low: float  # Of a logarithmic axis, the exponent.
    high: float
    ticks: dict[float, str]
    is_logarithmic: bool = False

    @classmethod
    def around(cls, label: str, *series: ArrayLike, whole: bool = False) -> "Axis":
        """With `whole`, the ticks are whole numbers."""
        low, high = _padded_range(np.concatenate([np.asarray(values, float).ravel() for values in series]))
        step = max(_round_step((high - low) / _MOST_TICKS), whole)
        ticks = _ticks(low, high, step)
        if max(map(len, ticks.values()), default=0) > 8:
            ticks = dict(list(ticks.items())[::2])
        return cls(label, low, high, ticks)

    @classmethod
    def share(cls, label: str) -> "Axis":
        return cls.around(label, [0, 1])

    @classmethod
    def logarithmic(cls, label: str, values: ArrayLike) -> "Axis":
        """For values above 0."""
        low, high = _padded_range(np.log10(values))
        powers = range(math.ceil(low), math.floor(high) + 1)
        ticks = {10.0**power: wording.number(10.0**power) for power in powers[:: len(powers) // 7 + 1]}
        return cls(label, low, high, ticks, is_logarithmic=True)

    def position(self, values: ArrayLike) -> np.ndarray:
        """From 0 at the low end to 1 at the high end."""
        plain = np.asarray(values, float)
        return ((np.log10(plain) if self.is_logarithmic else plain) - self.low) / (self.high - self.low)


def _padded_range(values: np.ndarray) -> tuple[float, float]:
    finite = values[np.isfinite(values)]
    low, high = (float(finite.min()), float(finite.max())) if len(finite) else (0.0, 1.0)
    size = max(abs(low), abs(high))
    padding = (high - low) * _PADDING if high - low > size * 1e-12 + 1e-300 else (size * 0.1 or 1)
    return low - padding, high + padding


def _round_step(least: float) -> float:
    power = 10.0 ** math.floor(math.log10(least))
    return next(power * factor for factor in (1, 2, 5, 10) if power * factor >= least)


def _ticks(low: float, high: float, step: float) -> dict[float, str]:
    values = [index * step for index in range(math.ceil(low / step), math.floor(high / step) + 1)]
    size = max(abs(low), abs(high))
    if not 1e-4 < size < 1e12:
        digits = math.floor(math.log10(size)) - math.floor(math.log10(step)) + 1
        return {value: wording.number(value, max(digits, 1)) for value in values}
    unit, suffix = next((pair for pair in _SUFFIXES if step >= pair[0] / 10 and size >= 5 * pair[0]), (1, ""))
    decimals = max(-math.floor(math.log10(step / unit) + 1e-9), 0)
    grouping = wording.grouping(size)
    return {
        value: f"{value / unit:{grouping}.{decimals}f}{suffix}".replace("-", "−") if value else "0" for value in values
    }
