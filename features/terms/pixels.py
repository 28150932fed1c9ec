"""An image's pixels, from 0 to 1. The term follows from the layout, and is not stored."""

import math
from collections.abc import Sequence
from typing import Self

import numpy as np

from tfx_linear.data.schema.layout import Column
from tfx_linear.features.terms.term import DenseTerm, Mapper, Term


class Pixels(DenseTerm):
    is_readable = False

    image: Column

    @classmethod
    def mapper(cls, terms: Sequence[Self], others: Sequence[Term]) -> Mapper:
        [term] = terms
        return lambda rows: rows.scale(rows.pixels(term.image.name), *np.array([[0], [255]], np.float32))

    @property
    def columns(self) -> tuple[str, ...]:
        return (self.image.name,)

    def names(self) -> list[str]:
        return [f"{self.image.name}[{index}]" for index in range(math.prod(self.image.shape))]
