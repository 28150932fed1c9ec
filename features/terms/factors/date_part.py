"""The month, weekday or hour of a date."""

from collections.abc import Sequence
from typing import Self

import numpy as np

from tfx_linear.features.backends.primitives import DATE_PARTS, DatePartName
from tfx_linear.features.summary import names_of
from tfx_linear.features.terms.term import Factor, Mapper, Term, TrainingData


class DatePart(Factor):
    kind: DatePartName

    @classmethod
    def learn(cls, data: TrainingData) -> list[Self]:
        return [
            cls(kind=part, column=name, name=f"{name}.{part}", levels=levels + [""] * (name in data.incomplete))
            for name in names_of(data.layout, "date")
            for part, levels in DATE_PARTS.items()
            if part != "hour" or np.any(data.samples[name] % 1)
        ]

    @classmethod
    def mapper(cls, factors: Sequence[Self], others: Sequence[Term]) -> Mapper:
        return lambda rows: rows.join([rows.date_part(factor.column, factor.kind) for factor in factors])
