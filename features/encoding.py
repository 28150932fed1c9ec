"""The terms that were learned from the training rows. Stored with each model."""

from itertools import accumulate, pairwise
from typing import Any

from pydantic import BaseModel, SerializeAsAny, field_validator

from tfx_linear.data.schema.layout import Layout
from tfx_linear.features.summary import Summary
from tfx_linear.features.terms.factors.category import Category
from tfx_linear.features.terms.kernel import Kernel
from tfx_linear.features.terms.number import Flag, Number
from tfx_linear.features.terms.pixels import Pixels
from tfx_linear.features.terms.slot import Slot
from tfx_linear.features.terms.term import INTERCEPT, KINDS, DenseTerm, Term, TrainingData
from tfx_linear.features.terms.text import Text
from tfx_linear.models.rows import Design
from tfx_linear.spec import FeaturesSpec


class Encoding(BaseModel):
    layout: Layout
    rows: int
    numbers: list[Number]
    slots: list[Slot]
    texts: list[Text]
    kernel: Kernel | None = None
    more: dict[str, list[SerializeAsAny[Term]]] = {}  # By `kind`. The four above have their own keys in format 1.
    has_unique_terms: bool = False  # A model stored without it keeps the names that its coefficients have.
    was_searched: bool = False  # For curves or pairs.
    # To compare new data with:
    label: Number | None = None
    class_counts: dict[str, int] = {}

    @field_validator("more", mode="before")
    @classmethod
    def _by_kind(cls, stored: dict[str, list[Any]]) -> dict[str, list[Term]]:
        if unknown := stored.keys() - KINDS.keys():
            raise ValueError(f"unknown kinds of term: {unknown}")
        return {kind: [*map(KINDS[kind].model_validate, terms)] for kind, terms in stored.items()}

    @property
    def lines(self) -> list[Number]:
        return [number for number in self.numbers if number.is_line]

    @property
    def terms(self) -> list[Term]:
        """In the order of their weights: dense ones, then those of one index, then words."""
        images = [Pixels(image=column) for column in self.layout.features if column.type == "image"]
        more = [term for terms in self.more.values() for term in terms]
        terms = [*self.lines, *Flag.of(self.lines), *images, *filter(None, [self.kernel]), *self.slots, *more]
        return [*sorted(terms, key=lambda term: not isinstance(term, DenseTerm)), *self.texts]

    def spans(self) -> list[tuple[Term, slice]]:
        """Each term, with the place of its weights."""
        terms = self.terms
        ends = pairwise(accumulate((term.width for term in terms), initial=0))
        return [(term, slice(*its)) for term, its in zip(terms, ends, strict=True)]

    @property
    def pixels(self) -> int:
        return sum(term.width for term in self.terms if isinstance(term, Pixels))

    @property
    def categories(self) -> list[Category]:
        return [
            first for first, *rest in (one.factors for one in self.slots) if isinstance(first, Category) and not rest
        ]

    @property
    def dense_count(self) -> int:
        return sum(term.width for term in self.terms if isinstance(term, DenseTerm))

    @property
    def sparse_count(self) -> int:
        return sum(term.width for term in self.terms if not isinstance(term, DenseTerm))

    def design(self) -> Design:
        """All that the solvers know of the terms."""
        blocks = (block for term, span in self.spans() for block in term.penalties(range(span.start, span.stop)))
        return Design(self.dense_count, self.sparse_count, tuple(blocks))

    def names(self) -> list[str]:
        """Of all weights."""
        if not self.has_unique_terms:
            its = (term.names(quoting=False) if isinstance(term, Slot) else term.names() for term in self.terms)
            return [name for names in its for name in names]
        taken = {INTERCEPT: None}
        for stem in (name for term in self.terms for name in term.names()):
            name, copy = stem, 1
            while name in taken:  # A column may be named like another's weight, as `plan=Pro` or `day.trend`.
                copy += 1
                name = f"{stem} #{copy}"
            taken[name] = None
        return list(taken)[1:]


def learn_encoding(summary: Summary, layout: Layout, features: FeaturesSpec, seed: int = 0) -> Encoding:
    data = TrainingData(summary, layout, features, seed)
    numbers = Number.learn(data)
    return Encoding(
        layout=layout,
        rows=summary.rows,
        numbers=numbers,
        label=None if layout.classes else Number.of(data, len(numbers), layout.label.name),
        slots=list(Slot.learn(data)),
        texts=Text.learn(data),
        kernel=next(iter(Kernel.learn(data)), None),
        more={kind: terms for kind in sorted(KINDS) if (terms := list(KINDS[kind].learn(data)))},
        has_unique_terms=True,
        class_counts=summary.classes,
    )
