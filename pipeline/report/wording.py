"""Numbers, names and values as the page shows them."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from tfx_linear.checks.metrics.catalog import METRICS
from tfx_linear.checks.metrics.mean import Interval
from tfx_linear.data.names import shorten
from tfx_linear.data.schema.personal import masked
from tfx_linear.features.terms.factors.category import Category

ABSENT = "–"
SUFFIXES = ((1e9, "B"), (1e6, "M"), (1e3, "k"))


def name(text: object) -> str:
    """A name or a value from the data. A long one keeps its end, which is where a term has its level."""
    whole = str(text)
    return shorten(whole if len(whole) <= 70 else f"{whole[:40]}…{whole[-24:]}", 70)


def number(value: float | None, digits: int = 4) -> str:
    if value is None or not math.isfinite(value):
        return ABSENT
    if 10 ** (digits - 1) <= abs(value) < 1e12:
        return _typeset(f"{value:{grouping(value)}.0f}")
    return _typeset(f"{value:z.{digits}g}")


def brief(value: float) -> str:
    unit, suffix = next((pair for pair in SUFFIXES if 10 * pair[0] <= abs(value) < 1e12), (1, ""))
    return number(value / unit, 3) + suffix


def ticks(values: Sequence[float], is_date: bool) -> list[str]:
    """Of distinct values, with as many digits as tell them apart."""
    if is_date:
        return [date(value)[:10] for value in values]
    tries = [[*map(brief, values)], *([number(value, digits) for value in values] for digits in (4, 5, 6, 7))]
    return next((texts for texts in tries if len(set(texts)) == len(texts)), tries[-1])


def grouping(size: float) -> str:
    """Four digits go without a comma, so that years look like years."""
    return "," if abs(size) >= 1e4 else ""


def metric(key: str, value: float | None) -> str:
    if value is None or not math.isfinite(value):
        return ABSENT
    if not (key in METRICS and METRICS[key].in_label_units) and abs(value) < 100:
        return _typeset(f"{value:z.3f}")
    return number(value) if 1e-4 <= abs(value) < 1e7 else _typeset(f"{value:.3g}")


def loss(value: float) -> str:
    """With the digits that the verdict's messages give it."""
    return number(value) if abs(value) < 1e4 else f"{value:.4g}"


def capital(text: str) -> str:
    return text[:1].upper() + text[1:]


def interval(key: str, intervals: Mapping[str, Interval]) -> str:
    return " to ".join(metric(key, end) for end in intervals.get(key, ()))


def percent(share: float) -> str:
    if 0 < share < 0.001:
        return "<0.1%"
    return f"{share:.1%}".replace(".0%", "%")


def date(days: float) -> str:
    """From days since 1970, to the second."""
    return str(np.datetime64(round(days * 86400), "s")).replace("T", " ")


def commonest_level(factor: Category) -> str:
    """Empty where no value comes twice, so that it is not any one row's."""
    shared = [(count, level) for level, count in zip(factor.levels, factor.counts, strict=True) if level and count > 1]
    return max(shared, key=lambda pair: pair[0], default=(0, ""))[1]


def bounded(lines: list[str], most: int = 20) -> list[str]:
    """Messages, of which a wide table can cause thousands."""
    rest = [f"And {len(lines) - most:,} more, which are in this run's record."] if len(lines) > most else []
    return [shorten(masked(line), 1200) for line in lines[:most]] + rest


def _typeset(text: str) -> str:
    return text.replace("e-0", "e-").replace("e+0", "e").replace("e+", "e").replace("-", "−")
