"""Whether a new file's columns are broken, as far as that shows without a model. An Encoding describes each side."""

import calendar
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, combinations

import numpy as np
import pyarrow as pa

from tfx_linear.data.ingest.row_checks.extremes import is_placeholder
from tfx_linear.data.parsing.cells import fold_categories
from tfx_linear.features.encoding import Encoding
from tfx_linear.features.terms.factors.category import Category
from tfx_linear.features.terms.number import Number

FEWEST_ROWS = 10
FEWEST_SIZES = 3  # Quantiles that are not 0.
MOSTLY = 0.5
MISSING_ODDS = 30
UNIT_FACTOR = 30  # A quiet day can be a tenth of a usual one. Cents are a hundred times dollars.
MANY_ROWS = 200
UNIT_FACTOR_OF_MANY = 8
WILD_FACTOR = 100
RENAMED_SHARE = 0.6
WILD_DAYS = 50 * 365
MISSING_ADVICE = "If that stands for a missing value, list it under features.missing or data.csv.missing."
EMPTY_WORDS = {"", "na", "n/a", "#n/a", "nan", "null", "none", "?"}

_NAMES = "|".join([*calendar.month_name[1:], *calendar.month_abbr[1:], *calendar.day_name, *calendar.day_abbr, "sept"])
CALENDAR_VALUE = re.compile(
    rf"(({_NAMES}|spring|summer|autumn|fall|winter|[qh][1-4]|(w|wk|week|fy) ?\d+|(19|20)\d\d([-/.]\d\d?){{0,2}})"
    r"[-/_ .']*\d{0,2}[-/_ ]*)+|\d+[年月日].*",
    re.IGNORECASE,
)
CALENDAR_NAME = re.compile(r"(\b|_)(date|time|timestamp|epoch|day|week|month|quarter|year|yr|period)(\b|_)", re.I)


@dataclass(frozen=True)
class Amounts:
    """A number column."""

    quantiles: np.ndarray
    empty: float
    rows: int

    @classmethod
    def of(cls, number: Number, rows: int) -> "Amounts":
        """A date may go empty, but is expected to move."""
        return cls(np.array(number.quantiles if number.name == number.column else [0.0]), number.missing, rows)

    @property
    def constant(self) -> bool:
        return len(np.unique(self.quantiles)) <= 1

    @property
    def sizes(self) -> np.ndarray:
        return np.abs(self.quantiles[self.quantiles != 0])

    def distance(self, other: "Amounts") -> float:
        """Kolmogorov and Smirnov's."""
        points = np.concatenate([self.quantiles, other.quantiles])
        below = [np.searchsorted(side.quantiles, points, "right") / len(side.quantiles) for side in (self, other)]
        return float(np.abs(below[0] - below[1]).max())

    @property
    def wild_factor(self) -> float:
        return WILD_FACTOR

    def change_from(self, normal: "Amounts", name: str) -> str | None:
        if self.has_other_unit(normal):
            now, before = np.median(self.sizes), np.median(normal.sizes)
            return f"is typically {now:,.6g}, and was {before:,.6g}. Has its unit changed?"
        return self.wild_value(normal)

    def has_other_unit(self, normal: "Amounts") -> bool:
        nonzero_rows = len(self.sizes) / len(self.quantiles) * self.rows * (1 - self.empty)
        if nonzero_rows < FEWEST_ROWS or len(normal.sizes) < FEWEST_SIZES:
            return False
        now, before = np.median(self.sizes), np.median(normal.sizes)
        factor = UNIT_FACTOR_OF_MANY if nonzero_rows >= MANY_ROWS and not self.constant else UNIT_FACTOR
        # Within the old range, these may be some of the same rows, such as the newest customers.
        low, high = np.quantile(normal.sizes, [0.01, 0.99])
        return bool(max(now / before, before / now) >= factor and not low <= now <= high)

    def wild_value(self, normal: "Amounts") -> str | None:
        """A single value such as 999999 flattens its column, even in a row that the live model still gets right."""
        low, high = normal.quantiles[0], normal.quantiles[-1]
        for value in (self.quantiles[0], self.quantiles[-1]) if low < high else ():
            is_code = is_placeholder(value) and not 2 * low - high <= value <= 2 * high - low
            if is_code or abs(value) > normal.wild_factor * max(-low, high):
                return f"holds {value:.10g}, and lay between {low:.6g} and {high:.6g}. {MISSING_ADVICE}"
        return None


class SkewedAmounts(Amounts):
    """A label that is a count or an amount. It may be 0 in nearly all rows, and its largest value tells little."""

    @property
    def sizes(self) -> np.ndarray:
        inner = super().sizes[:-1]
        return inner if len(inner) >= FEWEST_SIZES else inner[:0]

    @property
    def wild_factor(self) -> float:
        """A tail that has reached k times the usual amount may go on to k^2 times that."""
        usual = np.median(self.sizes) if len(self.sizes) else 1
        return max(WILD_FACTOR, (self.quantiles[-1] / usual) ** 2)


@dataclass(frozen=True)
class Shares:
    """A category column."""

    shares: dict[str, float]  # Among the rows that have a value.
    empty: float
    rows: int
    novelty: float  # The share of values seen once: Good and Turing's estimate of how often a new one comes.

    @classmethod
    def of(cls, factor: Category, rows: int) -> "Shares":
        counts = dict(zip(fold_categories(factor.levels), factor.counts, strict=True))
        counts = {level: count for level, count in counts.items() if level not in EMPTY_WORDS}
        total = sum(counts.values())
        novelty = sum(count == 1 for count in counts.values()) / max(total, 1)
        return cls({level: count / total for level, count in counts.items()}, 1 - total / rows, rows, novelty)

    @property
    def constant(self) -> bool:
        return len(self.shares) <= 1

    def distance(self, other: "Shares") -> float:
        """Total variation."""
        return 1 - sum(min(share, other.shares.get(level, 0)) for level, share in self.shares.items())

    def change_from(self, normal: "Shares", name: str) -> str | None:
        unseen = {level: share for level, share in self.shares.items() if level not in normal.shares}
        share = sum(unseen.values())
        if share < RENAMED_SHARE + normal.novelty or (_names_calendar(name) and len(unseen) <= 2):
            return None
        if all(CALENDAR_VALUE.fullmatch(level) for level in unseen):
            return None
        return (
            f"has new values in {share:.0%} of its rows ({_commonest(unseen)}), and held {_commonest(normal.shares)}."
        )


type Shape = Amounts | Shares


def broken_columns(new: Encoding, normals: Sequence[Encoding], is_skewed: bool = False) -> list[str]:
    """What is wrong with a file, judged by the first of `normals`. A column that fits any other one is let through.

    `is_skewed` says that the label is a count or an amount.
    """
    normal, *others = normals
    faults = _all_faults(new, normal, normal.rows, is_skewed)
    varied = {name for name, shape in _shapes(new).items() if not shape.constant}
    for other in others:
        # A file must not vouch for a column just because it is too small, or too uniform, to find fault with it.
        unfit = {name for name, shape in _shapes(other).items() if shape.constant and name in varied}
        unfit.update(_all_faults(new, other, normal.rows, is_skewed))
        faults = {name: fault for name, fault in faults.items() if name in unfit}
    return list(dict.fromkeys(faults.values()))


def _all_faults(new: Encoding, normal: Encoding, rows: int, is_skewed: bool) -> dict[str, str]:
    """By column, as if `normal` had so many rows."""
    before = {name: replace(shape, rows=rows) for name, shape in _shapes(normal, is_skewed).items()}
    return dict(chain(_faults(_shapes(new, is_skewed), before), _wild_dates(new, normal), _stuck_label(new, normal)))


def _shapes(encoding: Encoding, is_skewed: bool = False) -> dict[str, Shape]:
    shapes: dict[str, Shape] = {number.column: Amounts.of(number, encoding.rows) for number in encoding.numbers}
    if label := encoding.label:
        shapes[label.column] = (SkewedAmounts if is_skewed else Amounts).of(label, encoding.rows)
    return shapes | {factor.column: Shares.of(factor, encoding.rows) for factor in encoding.categories}


def _faults(new: dict[str, Shape], normal: dict[str, Shape]) -> Iterator[tuple[str, str]]:
    moved = []
    for name, now in new.items():
        before = normal.get(name)
        if before is None or type(before) is not type(now):
            continue
        if now.rows < FEWEST_ROWS:
            is_number = isinstance(now, Amounts) and isinstance(before, Amounts) and max(now.empty, before.empty) < 1
            if is_number and (change := now.wild_value(before)):  # type: ignore[union-attr, arg-type]
                yield name, f'column "{name}" {change}'
        elif _has_gone_empty(now, before):
            yield name, f'column "{name}" is empty in {now.empty:.0%} of its rows, and was in {before.empty:.0%}.'
        elif now.empty < 1 and before.empty < 1 and not (now.constant and before.constant):
            if change := now.change_from(before, name):  # type: ignore[arg-type]
                yield name, f'column "{name}" {change}'
            if _distance(now, before) > max(0.1, _noise(now, before)):
                moved.append(name)
    for one, other in _swaps(moved, lambda a, b: _distance(new[a], normal[b])):
        fault = f'columns "{one}" and "{other}" look swapped: each holds what the other used to.'
        yield from ((one, fault), (other, fault))


def _has_gone_empty(now: Shape, before: Shape) -> bool:
    """By the odds, because the missing values of a column that always had some come and go."""
    is_beyond_chance = now.empty - before.empty > max(0.3, _noise(now, before))
    return (
        is_beyond_chance
        and now.empty > MOSTLY
        and now.empty * (1 - before.empty) > MISSING_ODDS * before.empty * (1 - now.empty)
    )


def _wild_dates(new: Encoding, normal: Encoding) -> Iterator[tuple[str, str]]:
    """Placeholders such as 9999-12-31, which are more than the calendar moving on."""
    known = {number.name: number.quantiles for number in normal.numbers if number.name != number.column}
    for number in new.numbers:
        if number.quantiles and (before := known.get(number.name)):
            for days in (number.quantiles[0], number.quantiles[-1]):
                if not before[0] - WILD_DAYS <= days <= before[-1] + WILD_DAYS:
                    fault = f"holds {np.datetime64(int(days), 'D')}, decades from its other dates. {MISSING_ADVICE}"
                    yield number.column, f'column "{number.column}" {fault}'


def _stuck_label(new: Encoding, normal: Encoding) -> Iterator[tuple[str, str]]:
    """One label in every row, as after a failed join. A small day may well have one class."""
    name = new.layout.label.name
    if name != normal.layout.label.name:
        return
    if new.label and normal.label and len(set(new.label.quantiles)) == 1:
        value, fewest = f"{new.label.mean:.10g}", FEWEST_ROWS
        usual = _share_of(new.label.quantiles[0], normal.label)
    elif len(new.class_counts) == 1 and normal.class_counts:
        [value], fewest = new.class_counts, MANY_ROWS
        usual = normal.class_counts.get(value, 0) / normal.rows
    else:
        return
    if new.rows >= fewest and usual**new.rows < 1e-12:
        yield name, f'the label "{name}" is {value} in all {new.rows:,} rows, and was so in about {usual:.0%}.'


def _share_of(value: float, label: Number) -> float:
    """Quantiles cannot show events in under 1% of the rows. Their share is at least the mean over the largest."""
    *others, largest = label.quantiles
    if set(others) == {value} and largest > value:
        return 1 - (label.mean - value) / (largest - value)
    return max(float(np.mean(np.array(label.quantiles) == value)), 0.01)


def _swaps(moved: Sequence[str], distance: Callable[[str, str], float]) -> Iterator[tuple[str, str]]:
    own = {name: distance(name, name) for name in moved}
    farthest = sorted(moved, key=lambda name: -own[name])[:100]  # Bounds the pairs of a very wide table.
    for one, other in combinations(sorted(farthest, key=moved.index), 2):
        if distance(one, other) < min(own[one] / 2.5, 0.25) and distance(other, one) < min(own[other] / 2.5, 0.25):
            yield one, other


def _distance(one: Shape, other: Shape) -> float:
    return one.distance(other) if type(one) is type(other) else 1.0  # type: ignore[arg-type]


def _noise(one: Shape, other: Shape) -> float:
    """The distance that two samples of one distribution pass about once in a hundred times."""
    return 1.63 * (1 / one.rows + 1 / other.rows) ** 0.5


def has_moved(new: pa.Array, old: pa.Array) -> bool:
    """Whether a column's values are distributed otherwise than they were, beyond chance."""
    noise = 3 * (1 / len(new) + 1 / len(old)) ** 0.5
    if abs(new.null_count / len(new) - old.null_count / len(old)) > noise / 2:
        return True
    now, before = (column.drop_null().to_numpy(zero_copy_only=False) for column in (new, old))
    if not (len(now) and len(before)):
        return False
    if pa.types.is_floating(new.type):
        shares = np.linspace(0.01, 0.99, 99)
        distance = np.sqrt(np.mean((np.quantile(now, shares) - np.quantile(before, shares)) ** 2))  # Wasserstein's.
        return bool(distance > noise * before.std())
    counts = Counter(now), Counter(before)
    return any(abs(counts[0][key] / len(now) - counts[1][key] / len(before)) > noise / 2 for key in {*now, *before})


def _names_calendar(name: str) -> bool:
    return bool(CALENDAR_NAME.search(re.sub("(?<=[a-z])(?=[A-Z])", "_", name)))


def _commonest(shares: dict[str, float]) -> str:
    return ", ".join(f'"{level[:40]}"' for level in sorted(shares, key=lambda level: -shares[level])[:3])
