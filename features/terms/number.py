"""A straight line in a number or a date, and the flag of its missing values."""

from collections.abc import Sequence
from typing import Self

import numpy as np

from tfx_linear.features.summary import names_of
from tfx_linear.features.terms.term import (
    MISSING,
    DenseTerm,
    Direction,
    Mapper,
    Term,
    TrainingData,
    own_penalties,
)
from tfx_linear.models.rows import Order, PenaltyBlock
from tfx_linear.spec import InputError

QUANTILES = 101


class Number(DenseTerm):
    """(value - centre) / scale."""

    column: str
    name: str
    mean: float  # Stands in for a missing value.
    centre: float
    scale: float
    missing: float  # The share of rows.
    quantiles: list[float]  # Evenly spaced, from the lowest value to the highest.
    is_line: bool = True  # False where steps stand in its place, and it only describes the column.
    direction: Direction = 0
    # Its own and its flag's, in place of the spec's:
    l2: float | None = None
    flag_l2: float | None = None

    @classmethod
    def learn(cls, data: TrainingData) -> list[Self]:
        numbers, dates = names_of(data.layout, "number"), names_of(data.layout, "date")
        return [cls.of(data, index, name, index >= len(numbers)) for index, name in enumerate(numbers + dates)]

    @classmethod
    def of(cls, data: TrainingData, index: int, column: str, is_date: bool = False) -> Self:
        """`index` is the column's among the measured ones."""
        moments, sample = data.summary.numbers, np.sort(data.samples[column])
        count, low, high = moments.count[index], moments.low[index], moments.high[index]
        # Rounding in the sums must not give a constant column a spread.
        mean = low if low == high else moments.mean[index]
        spread = np.sqrt(moments.variance[index]) if low < high else 1.0
        if not np.isfinite(spread):
            raise InputError(f'Column "{column}" holds numbers too large to square, up to {max(-low, high):g}.')
        ranks = np.linspace(0, len(sample) - 1, QUANTILES)[1:-1].round().astype(int)
        is_scaled = data.features.scale == "standard" or is_date
        return cls(
            column=column,
            name=f"{column}.trend" if is_date else column,
            mean=mean,
            centre=mean if is_scaled else 0,
            scale=spread if is_scaled and spread > 0 else 1,
            missing=1 - count / data.summary.rows,
            quantiles=[low, *sample[ranks], high] if len(sample) else [],
            is_line=not isinstance(data.buckets.get(column), list),
            direction=data.directions.get(column, 0),
        )

    @classmethod
    def mapper(cls, terms: Sequence[Self], others: Sequence[Term]) -> Mapper:
        columns, (mean, centre, scale) = [term.column for term in terms], _scaling(terms)[:, :, 0]
        return lambda rows: rows.scale(rows.fill(rows.numbers(columns), mean), centre, scale)

    @property
    def columns(self) -> tuple[str, ...]:
        return (self.column,)

    def names(self) -> list[str]:
        return [self.name]

    def penalties(self, place: range) -> list[PenaltyBlock]:
        return own_penalties(place, self.l2, Order(self.direction) if self.direction else None)

    def spreads(self, means: np.ndarray) -> np.ndarray:
        if self._is_constant:
            return np.zeros(1)
        is_standardised = (self.centre, self.scale) != (0, 1)
        # An unscaled number's deviation is not stored. The middles between its quantiles stand in for its rows.
        spread = 1 if is_standardised else np.convolve(self.quantiles, [0.5, 0.5], "valid").std()
        return np.array([spread * (1 - self.missing) ** 0.5])

    def unlearned(self, inputs: np.ndarray, means: np.ndarray) -> list[np.ndarray]:
        return [inputs] if self._is_constant else []

    @property
    def _is_constant(self) -> bool:
        return not self.quantiles or self.quantiles[0] == self.quantiles[-1]


class Flag(DenseTerm):
    """1 where a number is missing. It follows from the Number, and is not stored."""

    number: Number

    @classmethod
    def of(cls, numbers: Sequence[Number]) -> list[Self]:
        return [cls(number=number) for number in numbers if number.missing]

    @classmethod
    def mapper(cls, terms: Sequence[Self], others: Sequence[Term]) -> Mapper:
        return lambda rows: rows.is_missing(rows.numbers([term.number.column for term in terms]))

    @property
    def columns(self) -> tuple[str, ...]:
        return self.number.columns

    def names(self) -> list[str]:
        return [f"{self.number.name}={MISSING}"]

    def penalties(self, place: range) -> list[PenaltyBlock]:
        return own_penalties(place, self.number.flag_l2)


def in_file_units(stacked: np.ndarray, numbers: Sequence[Number]) -> np.ndarray:
    """Of the intercept, the numbers, their flags and any more. A flag's coefficient then stands in for its number."""
    (mean, centre, scale), (slopes, flags, flagged) = _scaling(numbers), _places(numbers)
    own = stacked.copy()
    own[slopes] /= scale
    own[0] -= (own[slopes] * centre).sum(axis=0)
    own[flags] += (own[slopes] * mean)[flagged]
    return own


def in_scaled_units(own: np.ndarray, numbers: Sequence[Number]) -> np.ndarray:
    (mean, centre, scale), (slopes, flags, flagged) = _scaling(numbers), _places(numbers)
    stacked = own.copy()
    stacked[flags] -= (own[slopes] * mean)[flagged]
    stacked[0] += (own[slopes] * centre).sum(axis=0)
    stacked[slopes] *= scale
    return stacked


def _scaling(numbers: Sequence[Number]) -> np.ndarray:
    return np.array([(one.mean, one.centre, one.scale) for one in numbers]).T.reshape(3, -1, 1)


def _places(numbers: Sequence[Number]) -> tuple[slice, slice, list[int]]:
    flagged, end = [index for index, number in enumerate(numbers) if number.missing], 1 + len(numbers)
    return slice(1, end), slice(end, end + len(flagged)), flagged
