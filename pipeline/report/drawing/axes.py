"""An axis: its range, and round ticks along it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from tfx_linear.data.names import shorten
from tfx_linear.pipeline.report import wording

BARS_HEIGHT = 0.14  # Of a plot, for the rows beneath its curve.
_PADDING = 0.04
_LETTERS_ACROSS = 52
_LINES_UP = 16
_LONGEST_NAME = 14
_MOST_TICKS = 7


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
        if high - low < 1:
            ticks = cls.around(label, values).ticks
        elif high - low < 2.5:
            steps = (step * 10.0**power for power in range(math.floor(low), math.ceil(high)) for step in (1, 2, 5))
            ticks = {step: wording.brief(step) for step in steps}
        inside = {at: text for at, text in ticks.items() if 10**low <= at <= 10**high}
        return cls(label, low, high, inside, is_logarithmic=True)

    @classmethod
    def above_bars(cls, label: str, *series: ArrayLike) -> "Axis":
        """With room at the foot for `Plot.beneath`."""
        axis = cls.around(label, *series)
        return replace(axis, low=axis.low - (axis.high - axis.low) * BARS_HEIGHT / (1 - BARS_HEIGHT))

    @classmethod
    def of_dates(cls, label: str, days: ArrayLike) -> "Axis":
        """From days since 1970. Ticks are years, months, days or hours: the longest of which there are three."""
        low, high = _padded_range(np.asarray(days, float))
        first, last = (np.datetime64(round(end * 86400), "s") for end in (low, high))
        for unit in "YMDhm":
            starts = np.arange(first.astype(f"M8[{unit}]") + 1, last.astype(f"M8[{unit}]") + 1)
            if len(starts) >= 3:
                break
        at = (starts.astype("M8[s]").astype(float) / 86400).tolist()
        texts = [str(start.astype("M8[m]"))[11:] if unit in "hm" else str(start) for start in starts]
        return cls(label, low, high, _thinned(at, texts, is_across=True))

    @classmethod
    def of_levels(cls, label: str, names: Sequence[str], is_across: bool = True) -> "Axis":
        """Level i reaches from i - 1/2 to i + 1/2."""
        texts = [shorten(name, _LONGEST_NAME) for name in names]
        return cls(label, -0.5, len(names) - 0.5, _thinned(range(len(names)), texts, is_across))

    @classmethod
    def of_edges(cls, label: str, lows: Sequence[str], is_across: bool) -> "Axis":
        """Like `of_levels`, with each tick where its level begins."""
        return cls(label, -0.5, len(lows) - 0.5, _thinned([at - 0.5 for at in range(len(lows))], lows, is_across))

    def value(self, positions: ArrayLike) -> np.ndarray:
        """The inverse of `position`."""
        plain = self.low + np.asarray(positions, float) * (self.high - self.low)
        return 10**plain if self.is_logarithmic else plain

    def position(self, values: ArrayLike) -> np.ndarray:
        """From 0 at the low end to 1 at the high end."""
        plain = np.asarray(values, float)
        return ((np.log10(plain) if self.is_logarithmic else plain) - self.low) / (self.high - self.low)


def _thinned(places: Sequence[float], texts: Sequence[str], is_across: bool) -> dict[float, str]:
    """Every so many of these even ticks, so that they do not touch."""
    room = _LETTERS_ACROSS // (max(map(len, texts), default=0) + 1) if is_across else _LINES_UP
    step = math.ceil(len(places) / room) or 1
    return {place: text for place, text in list(zip(places, texts, strict=True))[step // 2 :: step] if text}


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
    unit, suffix = next((pair for pair in wording.SUFFIXES if step >= pair[0] / 10 and size >= 5 * pair[0]), (1, ""))
    decimals = max(-math.floor(math.log10(step / unit) + 1e-9), 0)
    grouping = wording.grouping(size)
    return {
        value: f"{value / unit:{grouping}.{decimals}f}{suffix}".replace("-", "−") if value else "0" for value in values
    }
