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
from tfx_linear.features.terms.term import MISSING, UNSEEN, IndexTerm, Mapper, Term, TrainingData, mappers
from tfx_linear.models.rows import Array
from tfx_linear.spec import InputError, did_you_mean

MAX_CROSS_TERMS = 1_000_000

type AnyFactor = Annotated[Category | DatePart | Buckets, Field(discriminator="kind")]


class Slot(IndexTerm):
    factors: list[AnyFactor]

    @classmethod
    def learn(cls, data: TrainingData) -> list[Self]:
        """The crosses come last."""
        factors: list[AnyFactor] = [*Category.learn(data), *DatePart.learn(data), *Buckets.learn(data)]
        crosses = [cls._cross(data, names, factors) for names in dict.fromkeys(map(tuple, data.features.crosses))]
        return [*(cls(factors=[factor]) for factor in factors), *crosses]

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
        factors = {(one.kind, one.name): one for term in terms for one in term.factors}
        position, parts = {key: at for at, key in enumerate(factors)}, mappers([*factors.values()], others)
        crosses = [term.factors for term in terms if len(term.factors) > 1]

        def indices(rows: Backend) -> Array:
            codes = rows.join([part(rows) for part in parts])
            crossed = [
                rows.combine(rows.take(codes, [position[f.kind, f.name] for f in its]), [len(f.levels) for f in its])
                for its in crosses
            ]
            return rows.join([rows.take(codes, range(len(terms) - len(crosses))), *crossed]) if crosses else codes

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

    def names(self, quoting: bool = True) -> list[str]:
        """With `quoting`, a value that is spelled like one of our two words stands in quotes."""
        spellings = {"": MISSING} | {word: f'"{word}"' for word in (MISSING, UNSEEN) if quoting}
        named = [[f"{factor.name}={spellings.get(level, level)}" for level in factor.levels] for factor in self.factors]
        names = [*map(":".join, product(*named)), f"{self.name}={UNSEEN}"]
        if [factor.kind for factor in self.factors] == ["buckets"] and not self.factors[0].levels[-1]:
            names[-2] = f"{self.name}.bucket={MISSING}"  # The plain name is that of the number's flag.
        return names
