"""What was learned from the training rows, and the terms that follow from it. Stored with each model."""

import math
from itertools import product
from typing import Literal

from pydantic import BaseModel

from tfx_linear.data.schema.layout import Layout

INTERCEPT, MISSING, UNSEEN = "(intercept)", "(missing)", "(unseen)"


class Number(BaseModel):
    """A number column, or the trend of a date column. Its term is (value - centre) / scale."""

    column: str
    name: str
    mean: float  # Fills the gaps.
    centre: float
    scale: float
    missing: float  # The share of rows. A column with gaps has a flag as a second term.
    quantiles: list[float]  # Evenly spaced, from the lowest value to the highest.


class Factor(BaseModel):
    """Something that takes one of several levels in each row, or none that training saw."""

    kind: Literal["category", "buckets", "month", "weekday", "hour"]
    column: str
    name: str
    levels: list[str]  # If training saw gaps, the last is "", which stands for them.
    counts: list[int] = []  # Of a category's levels.
    edges: list[float] = []  # Between buckets. A value on an edge lies in the upper one.


class Slot(BaseModel):
    """One factor, or a cross of several: a term for each combination of levels, and a last one for the unseen."""

    factors: list[Factor]

    @property
    def size(self) -> int:
        return math.prod(len(factor.levels) for factor in self.factors) + 1

    @property
    def name(self) -> str:
        return ":".join(factor.name for factor in self.factors)

    def terms(self, spellings: dict[str, str]) -> list[str]:
        named = [[f"{factor.name}={spellings.get(level, level)}" for level in factor.levels] for factor in self.factors]
        terms = [*map(":".join, product(*named)), f"{self.name}={UNSEEN}"]
        if [factor.kind for factor in self.factors] == ["buckets"] and not self.factors[0].levels[-1]:
            terms[-2] = f"{self.name}.bucket={MISSING}"  # The plain name is that of the number's flag.
        return terms


class Text(BaseModel):
    column: str
    words: list[str]


class Kernel(BaseModel):
    size: int
    gamma: float
    height: float  # The kernel's value at a distance of 0.
    seed: int


class Encoding(BaseModel):
    """Dense terms are numbers, their flags, pixels and kernel features. Sparse ones are slots, then words."""

    layout: Layout
    rows: int
    numbers: list[Number]
    slots: list[Slot]  # The category columns come first, in the layout's order.
    texts: list[Text]
    kernel: Kernel | None = None
    has_unique_terms: bool = False  # A model stored without it keeps the names that its coefficients have.
    # To compare new data with:
    label: Number | None = None
    class_counts: dict[str, int] = {}

    @property
    def flagged(self) -> list[int]:
        return [index for index, number in enumerate(self.numbers) if number.missing]

    @property
    def pixels(self) -> int:
        return sum(math.prod(column.shape) for column in self.layout.features if column.type == "image")

    @property
    def categories(self) -> list[Factor]:
        return [slot.factors[0] for slot in self.slots if [factor.kind for factor in slot.factors] == ["category"]]

    @property
    def dense_count(self) -> int:
        return len(self.numbers) + len(self.flagged) + self.pixels + (self.kernel.size if self.kernel else 0)

    @property
    def sparse_count(self) -> int:
        return sum(slot.size for slot in self.slots) + sum(len(text.words) for text in self.texts)

    def terms(self) -> list[str]:
        images = [column.name for column in self.layout.features if column.type == "image"]
        arrays = [(name, self.pixels) for name in images] + ([("kernel", self.kernel.size)] if self.kernel else [])
        spellings = {"": MISSING} | {word: f'"{word}"' for word in (MISSING, UNSEEN) if self.has_unique_terms}
        terms = [
            *(number.name for number in self.numbers),
            *(f"{number.name}={MISSING}" for number in self.numbers if number.missing),
            *(f"{name}[{index}]" for name, size in arrays for index in range(size)),
            *(term for slot in self.slots for term in slot.terms(spellings)),
            *(f"{text.column}={word}" for text in self.texts for word in text.words),
        ]
        return _numbered(terms) if self.has_unique_terms else terms


def _numbered(terms: list[str]) -> list[str]:
    """A column may be named like another's term, as `plan=Pro` or `day.trend`."""
    taken = {INTERCEPT: None}
    for term in terms:
        name, copy = term, 1
        while name in taken:
            copy += 1
            name = f"{term} #{copy}"
        taken[name] = None
    return list(taken)[1:]
