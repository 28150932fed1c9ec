"""The columns as the search sees them: each can be cut into levels, finely for a curve and coarsely for a pair."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from tfx_linear.features.search.knots import knots, steps, still_fit
from tfx_linear.features.terms.factors.buckets import Buckets
from tfx_linear.features.terms.factors.category import Category
from tfx_linear.features.terms.factors.date_part import DatePart
from tfx_linear.features.terms.number import Number
from tfx_linear.features.terms.slot import AnyFactor
from tfx_linear.models.smoothing.priors import shares_of

MOST_VALUES = 64  # Of a category in a pair.


class Cut(NamedTuple):
    factor: AnyFactor
    codes: np.ndarray  # Of the sample's rows. One past the last level where a row has none.
    shares: np.ndarray
    ordered: int  # How many of the first levels are in order.

    def means(self, values: np.ndarray) -> np.ndarray:
        """Of [rows, any], in each level that is in order. An empty level has those of its neighbours."""
        levels, counts = np.arange(self.ordered), np.bincount(self.codes, minlength=self.ordered)[: self.ordered]
        sums = (np.bincount(self.codes, np.nan_to_num(one), self.ordered)[: self.ordered] for one in values.T)
        return np.array(
            [np.interp(levels, levels[counts > 0], (one / (counts + 1e-300))[counts > 0]) for one in sums]
        ).T


@dataclass(eq=False)
class SearchColumn(ABC):
    name: str
    column: str
    values: np.ndarray
    # The live model's cuts by their most levels, with the shares that those had.
    earlier: dict[int, tuple[AnyFactor, list[float]]] = field(default_factory=dict, init=False)
    _cuts: dict[int, Cut] = field(default_factory=dict, init=False)

    @property
    def varies(self) -> bool:
        return not np.array_equal(self.values[1:], self.values[:-1], equal_nan=True)

    def cut(self, most: int) -> Cut:
        if most not in self._cuts:
            factor, codes, ordered = self._cut(most)
            self._cuts[most] = Cut(factor, codes.astype(np.int16), shares_of(codes, len(factor.levels)), ordered)
        return self._cuts[most]

    @abstractmethod
    def _cut(self, most: int) -> tuple[AnyFactor, np.ndarray, int]: ...


@dataclass(eq=False)
class NumberColumn(SearchColumn):
    number: Number

    @cached_property
    def _order(self) -> np.ndarray:
        """Of the rows that have a value."""
        return np.argsort(self.values)[: np.count_nonzero(~np.isnan(self.values))]

    def _cut(self, most: int) -> tuple[AnyFactor, np.ndarray, int]:
        ordered = self.values[self._order]
        edges = knots(ordered, most)
        is_date, has_level_each = self.name != self.column, len(edges) == np.count_nonzero(np.diff(ordered))
        factor, shares = self.earlier.get(most, (None, []))
        if isinstance(factor, Buckets) and not has_level_each and still_fit(factor.edges, shares, ordered, edges):
            edges = np.array(factor.edges)
        counts = np.diff(np.r_[0, ordered.searchsorted(edges), len(ordered)])
        codes = np.full(len(self.values), len(edges) + 1)
        codes[self._order] = np.repeat(np.arange(len(edges) + 1), counts)
        return steps(self.column, self.name, ordered, edges, is_date, self.number.missing > 0), codes, len(edges) + 1


@dataclass(eq=False)
class LevelColumn(SearchColumn):
    """A category, or a part of a date. Its values are the codes of its own term."""

    factor: Category | DatePart

    def _cut(self, most: int) -> tuple[AnyFactor, np.ndarray, int]:
        factor = self.factor
        if isinstance(factor, DatePart):
            return factor, self.values, 0 if factor.kind == "weekday" else len(list(filter(None, factor.levels)))
        kept = np.sort(np.argsort(np.negative(factor.counts), kind="stable")[:MOST_VALUES])
        codes = np.full(len(factor.levels) + 1, len(kept))
        codes[kept] = np.arange(len(kept))
        few = factor.model_copy(update={"levels": [factor.levels[at] for at in kept], "counts": []})
        return few, codes[self.values], 0
