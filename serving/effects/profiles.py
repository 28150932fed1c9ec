"""A column's whole effect, level by level."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tfx_linear.features.backends.arrow import ArrowBackend
from tfx_linear.features.terms.factors.buckets import Buckets, as_date, shortest
from tfx_linear.features.terms.factors.category import Category
from tfx_linear.features.terms.number import Number
from tfx_linear.features.terms.term import MISSING, UNSEEN, DenseTerm, Factor
from tfx_linear.features.terms.text import Text
from tfx_linear.serving.effects.decomposition import ColumnEffect, Effects, FactorEffect, FittedTerm, PairEffect


@dataclass(frozen=True)
class EffectProfile:
    part: str  # Of a date: trend, month, weekday or hour.
    levels: list[str]
    values: np.ndarray  # [levels, outputs]
    shares: np.ndarray  # Of the training rows.

    def variance(self) -> float:
        """Averaged over the outputs."""
        return float(np.mean(self.shares @ self.values**2))


@dataclass(frozen=True)
class NumberProfile(EffectProfile):
    """Its levels are intervals, or values where the effect has a slope. `(missing)` may follow them."""

    number: Number
    edges: np.ndarray  # Where the effect jumps.
    below: np.ndarray  # At each edge, the share of the rows that have a value.
    has_slope: bool


class Profiles:
    def __init__(self, effects: Effects) -> None:
        self._outputs = len(effects.model.weights.intercept)
        self.numbers = {number.column: number for number in effects.model.encoding.numbers}

    def of(self, column: ColumnEffect) -> list[EffectProfile]:
        """One, or for a date one per part. None for an image."""
        match column.column.type:
            case "category":
                return [_category(column)]
            case "text":
                return [_words(one.term, one) for one in column.terms if isinstance(one.term, Text)]
            case "number" | "date":
                parts = [one for one in column.factors if not isinstance(one.factor, Buckets)]
                return [self._number(column), *(_part(one) for one in parts)]
        return []

    def of_pair(self, pair: PairEffect) -> EffectProfile:
        """The cells that have training rows or a weight."""
        fitted = pair.fitted
        cells = np.flatnonzero((fitted.means != 0)[:-1] | fitted.weights[:-1].any(axis=1))
        parts = [
            pa.array(level_names(one.factor), pa.string()).take(codes)
            for one, codes in zip(pair.factors, np.unravel_index(cells, pair.sizes), strict=True)
        ]
        levels = pc.binary_join_element_wise(*parts, ":").to_pylist()
        return EffectProfile("", levels, pair.at(cells), fitted.means[cells])

    def at(self, column: ColumnEffect, values: np.ndarray) -> np.ndarray:
        """[values, outputs]: the effect of a number, or of a date's trend."""
        rows = ArrowBackend(pa.record_batch({column.column.name: pa.array(values, pa.float64())}))
        total = np.zeros((len(values), self._outputs))
        for one in column.terms:
            inputs = one.term.mapper([one.term], [])(rows)
            total += one.effect(inputs if isinstance(one.term, DenseTerm) else inputs[:, 0])
        for buckets, steps in _steps(column):
            total += steps.values[Buckets.mapper([buckets], [])(rows)[:, 0]]
        return total

    def _number(self, column: ColumnEffect) -> NumberProfile:
        number, steps, is_date = self.numbers[column.column.name], _steps(column), column.column.type == "date"
        (edges, below), has_slope = _shares_below(steps), bool(column.terms) or not steps
        shares = np.diff([0, *below, 1]) * (1 - number.missing)
        if has_slope:
            points, shares = _values_within(edges, shares, number)
            levels = list(map(as_date if is_date else shortest, points))
        else:
            points = np.r_[np.nextafter(edges[:1], -np.inf) if len(edges) else number.mean, edges]
            same = next((buckets for buckets, _ in steps if len(buckets.edges) == len(edges)), None)
            levels = same.levels[: len(points)] if same else Buckets.intervals(edges, is_date)
        missing = [number.missing] if number.missing else []
        values = self.at(column, np.r_[points, [np.nan] * len(missing)])
        levels, shares = levels + [MISSING] * len(missing), np.r_[shares, missing]
        return NumberProfile("trend" * is_date, levels, values, shares, number, edges, below, has_slope)


def is_whole(number: Number) -> bool:
    """Whether its values are whole numbers, as far as its quantiles tell."""
    return all(float(value).is_integer() for value in number.quantiles)


def level_names(factor: Factor) -> list[str]:
    return [f'"{level}"' if level in (MISSING, UNSEEN) else level or MISSING for level in factor.levels]


def _steps(column: ColumnEffect) -> list[tuple[Buckets, FactorEffect]]:
    return [(one.factor, one) for one in column.factors if isinstance(one.factor, Buckets)]


def _shares_below(steps: list[tuple[Buckets, FactorEffect]]) -> tuple[np.ndarray, np.ndarray]:
    """All edges in order, and the share of the values below each. A column's own buckets know it better than a pair."""
    below: dict[float, float] = {}
    for buckets, one in reversed(steps):
        sums = np.cumsum(one.shares[: len(buckets.edges) + 1])
        below.update(zip(buckets.edges, sums / (sums[-1] or 1), strict=False))
    edges = sorted(below)
    return np.array(edges), np.maximum.accumulate([below[edge] for edge in edges])


def _values_within(edges: np.ndarray, shares: np.ndarray, number: Number) -> tuple[np.ndarray, np.ndarray]:
    """The distinct quantiles, with each interval's share divided among them. One without any gets its lowest value."""
    if not number.quantiles:
        return np.empty(0), np.empty(0)
    inner, lows = len(number.quantiles) - 2, np.ceil(edges) if is_whole(number) else edges
    lacks_quantile = np.diff(np.searchsorted(number.quantiles, [*edges, np.inf])) == 0
    lows = lows[lacks_quantile & (shares[1:] > 0)]
    # The lowest and the highest value may be one row's, and far from all others.
    weights = np.r_[1e-3, np.ones(inner), 1e-3, np.full(len(lows), 1e-6)]
    points, index = np.unique([*number.quantiles, *lows], return_inverse=True)
    weights, interval = np.bincount(index, weights), np.searchsorted(edges, points, side="right")
    weights = weights * shares[interval] / np.bincount(interval, weights)[interval]
    if not len(edges) and (total := weights.sum()) and points[0] < (mean := weights @ points / total) < points[-1]:
        # What lies beyond the outer percentiles, such as a flag that is seldom 1, shows only in the mean.
        end = -1 if number.mean > mean else 0
        moved = min((number.mean - mean) / (points[end] - mean), 1 / inner)
        weights = weights * (1 - moved)
        weights[end] += moved * total
    return points, weights


def _category(column: ColumnEffect) -> EffectProfile:
    own, *others = column.factors
    values = own.values.copy()
    rows = ArrowBackend(pa.record_batch({column.column.name: pa.array(own.factor.levels, pa.string())}))
    for other in others:  # A pair's factor has only the commonest values.
        assert isinstance(other.factor, Category)
        values += other.values[np.r_[Category.mapper([other.factor], [])(rows)[:, 0], -1]]
    count = len(values) - (not own.shares[-1])
    return EffectProfile("", [*level_names(own.factor), UNSEEN][:count], values[:count], own.shares[:count])


def _words(text: Text, fitted: FittedTerm) -> EffectProfile:
    """weight * (1 - share), since the average row has each word in part."""
    return EffectProfile("", text.words, fitted.weights * (1 - fitted.means[:, None]), fitted.means)


def _part(one: FactorEffect) -> EffectProfile:
    part = one.factor.name.removeprefix(f"{one.factor.column}.")
    return EffectProfile(part, level_names(one.factor), one.values[:-1], one.shares[:-1])
