"""One factor, or a cross of several: a weight for each combination of levels, and a last one for the unseen."""

import math
from collections.abc import Sequence
from itertools import product
from typing import Annotated, Self

from pydantic import Field

from tfx_linear.data.names import Names
from tfx_linear.features.backends.primitives import Backend
from tfx_linear.features.summary import names_of
from tfx_linear.features.terms.factors.buckets import Buckets
from tfx_linear.features.terms.factors.category import Category
from tfx_linear.features.terms.factors.date_part import DatePart
from tfx_linear.features.terms.term import (
    MISSING,
    UNSEEN,
    Direction,
    IndexTerm,
    Mapper,
    Term,
    TrainingData,
    mappers,
    own_penalties,
)
from tfx_linear.models.rows import Array, Order, PenaltyBlock
from tfx_linear.spec import InputError, did_you_mean

MAX_CROSS_TERMS = 1_000_000

type AnyFactor = Annotated[Category | DatePart | Buckets, Field(discriminator="kind")]


class Slot(IndexTerm):
    factors: list[AnyFactor]
    l2: float | None = None  # Its own, in place of the spec's.
    direction: Direction = 0  # Of the weights of a number's intervals.

    @classmethod
    def learn(cls, data: TrainingData) -> Sequence[Self]:
        """The crosses come last."""
        factors: list[AnyFactor] = [*Category.learn(data), *DatePart.learn(data), *Buckets.learn(data)]
        crosses = [cls._cross(data, names, factors) for names in dict.fromkeys(map(tuple, data.features.crosses))]
        return [*(cls(factors=[one], direction=data.directions.get(one.column, 0)) for one in factors), *crosses]

    @classmethod
    def _cross(cls, data: TrainingData, written: Sequence[str], factors: list[AnyFactor]) -> Self:
        known = {factor.name: factor for factor in factors}
        choices = [*known, *names_of(data.layout, "number")]
        names = [Names(choices).find(name) or name for name in written]
        for name in names:
            if name not in choices:
                raise InputError(
                    f'features.crosses: "{name}" is not a category, a number or a part of a date among the features.'
                    + did_you_mean(name, choices)
                )
        slot = cls(factors=[known.get(name) or Buckets.for_cross(data, name) for name in names])
        if slot.width > MAX_CROSS_TERMS:
            limit = f"and the limit is {MAX_CROSS_TERMS:,}"
            raise InputError(f"features.crosses: {slot.name} has {slot.width:,} terms, {limit}")
        return slot

    @classmethod
    def mapper(cls, terms: Sequence[Self], others: Sequence[Term]) -> Mapper:
        """Terms of one factor must come first. Each distinct factor is mapped once."""
        alone, crosses = (
            [term.factors for term in terms if (len(term.factors) > 1) == is_cross] for is_cross in (0, 1)
        )
        factors, places = [factor for [factor] in alone], dict[tuple, int]()
        for at, factor in enumerate(factors):
            places[factor.key] = at
        for factor in sorted((factor for its in crosses for factor in its), key=lambda factor: factor.kind):
            if places.setdefault(factor.key, len(factors)) == len(factors):
                factors.append(factor)
        parts, sizes = mappers(factors, others), [len(factor.levels) for factor in factors]
        groups = [[places[factor.key] for factor in its] for its in crosses]

        def indices(rows: Backend) -> Array:
            codes = rows.join([part(rows) for part in parts])
            if not crosses:
                return codes
            crossed = rows.combine(codes, sizes, groups)
            return rows.join([rows.take(codes, range(len(alone))), crossed]) if alone else crossed

        return indices

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(factor.column for factor in self.factors)

    @property
    def width(self) -> int:
        return math.prod(len(factor.levels) for factor in self.factors) + 1

    @property
    def name(self) -> str:
        return ":".join(factor.name for factor in self.factors)

    def penalties(self, place: range) -> list[PenaltyBlock]:
        return own_penalties(place, self.l2, self._order())

    def _order(self) -> Order | None:
        first = self.factors[0]
        return Order(self.direction, len(first.edges) + 1) if self.direction and isinstance(first, Buckets) else None

    def names(self, quoting: bool = True) -> list[str]:
        """With `quoting`, a value that is spelled like one of our two words stands in quotes."""
        spellings = {"": MISSING} | {word: f'"{word}"' for word in (MISSING, UNSEEN) if quoting}
        named = [[f"{factor.name}={spellings.get(level, level)}" for level in factor.levels] for factor in self.factors]
        names = [*map(":".join, product(*named)), f"{self.name}={UNSEEN}"]
        if [factor.kind for factor in self.factors] == ["buckets"] and not self.factors[0].levels[-1]:
            names[-2] = f"{self.name}.bucket={MISSING}"  # The plain name is that of the number's flag.
        return names
