"""What was learned from the training rows, and the terms that follow from it. Stored with each model."""

import math
from itertools import product
from typing import Literal

from pydantic import BaseModel

from tfx_linear.data.layout import Layout

MISSING = "(missing)"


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
    levels: list[str]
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

    def terms(self) -> list[str]:
        named = [[f"{factor.name}={level or MISSING}" for level in factor.levels] for factor in self.factors]
        return [*map(":".join, product(*named)), f"{self.name}=(unseen)"]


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

    def term_groups(self) -> list[tuple[str, list[str]]]:
        """The terms in order, each run of them under the name of the feature that it comes from."""
        images = [column.name for column in self.layout.features if column.type == "image"]
        arrays = [(name, self.pixels) for name in images] + ([("kernel", self.kernel.size)] if self.kernel else [])
        return [
            *((number.name, [number.name]) for number in self.numbers),
            *((number.name, [f"{number.name}={MISSING}"]) for number in self.numbers if number.missing),
            *((name, [f"{name}[{index}]" for index in range(size)]) for name, size in arrays),
            *((slot.name, slot.terms()) for slot in self.slots),
            *((text.column, [f"{text.column}={word}" for word in text.words]) for text in self.texts),
        ]

    def terms(self) -> list[str]:
        return [term for _, terms in self.term_groups() for term in terms]
