"""One row's values as a matrix of [1, any], so that the formulas of scores, links and intervals also write SQL."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any, NoReturn

import numpy as np
from sqlglot import exp

from tfx_linear.features.backends.sql.functions import ceil_of, exp_of, log_of
from tfx_linear.features.backends.sql.lookups import item_at
from tfx_linear.features.backends.sql.values import Operand, Value, as_value, cases, chained, formula
from tfx_linear.models.arrays import Math


class Inexpressible(Exception):
    """SQL has no form of this primitive, or none that agrees with the other back ends."""


@dataclass(frozen=True)
class Code:
    """`value` + `first`, where the value is from 0 to `last`. A look-up then needs only that part of its table."""

    value: Value
    last: int
    first: int = 0

    def __add__(self, shift: int) -> "Code":
        return replace(self, first=self.first + int(shift))


def row_of(values: Iterable[Value | Code]) -> "SqlMatrix":
    return np.array([list(values)], object).view(SqlMatrix)


def each(function: Callable[..., Any]) -> Callable[..., "SqlMatrix"]:
    """Of matrices and constants, which are broadcast as by NumPy."""
    return lambda *parts: np.frompyfunc(function, len(parts), 1)(*parts).view(SqlMatrix)


def refuse(*_: object) -> NoReturn:
    raise Inexpressible


def _total(values: Iterable[Value]) -> Value:
    return chained(exp.Add, list(values) or [0.0]).named()


def _maximum(one: Operand, other: Operand, test: str = "a >= b") -> Value:
    one, other = as_value(one).named(), as_value(other).named()
    return cases([(formula(test, one, other), one)], other)


def _largest(values: np.ndarray) -> Value:
    half = len(values) // 2
    return _maximum(_largest(values[:half]), _largest(values[half:])).named() if half else values[0]


def _as_float(value: Value) -> Value:
    return formula("CAST(CASE WHEN a THEN 1 ELSE 0 END AS DOUBLE)", value) if isinstance(value, Truth) else value


def _softmax(scores: "SqlMatrix") -> "SqlMatrix":
    largest = _largest(scores[0])
    powers = [exp_of(one - largest).named() for one in scores[0]]
    total = _total(powers)
    return row_of(one / total for one in powers)


def _argmax(values: "SqlMatrix") -> "SqlMatrix":
    """The first of equals."""
    *others, last = named = np.array([one.named() for one in values[0]])
    largest = _largest(named) if len(others) > 1 else last
    return row_of([cases([(formula("a >= b", one, largest), at) for at, one in enumerate(others)], len(others))])[0]


def _sum_of_rows(matrix: np.ndarray, codes: "SqlMatrix") -> "SqlMatrix":
    return row_of(
        _total(item_at(code.value, column[code.first : code.first + code.last + 1]) for code in codes[0])
        for column in matrix.T
    )


class Truth(Value):
    """A condition, which not every dialect can store or add."""

    def __init__(self, template: str, *operands: Operand) -> None:
        condition = formula(template, *operands)
        super().__init__(condition.build, *condition.inputs)


class SqlMatrix(np.ndarray):
    math = Math(
        exp=each(exp_of),
        log=each(log_of),
        ceil=each(ceil_of),
        sigmoid=each(lambda value: formula("1e0 / (1e0 + a)", exp_of(-value))),
        softplus=refuse,
        maximum=each(_maximum),
        minimum=each(lambda one, other: _maximum(one, other, "a <= b")),
        ones_like=each(lambda _: as_value(1.0)),
        zeros_like=each(lambda _: as_value(0.0)),
        as_float=each(_as_float),
        softmax=_softmax,
        log_softmax=refuse,
        argmax=_argmax,
        concat=lambda parts: row_of(one for part in parts for one in part[0]),
        row_sum=lambda values: row_of([_total(values[0])]),
        sum_of_rows=_sum_of_rows,
        sum_of_ragged_rows=refuse,
    )

    def named(self) -> "SqlMatrix":
        return each(Value.named)(self)

    def __matmul__(self, matrix: np.ndarray) -> "SqlMatrix":  # type: ignore[override]
        products = ((one * weight for one, weight in zip(self[0], its, strict=True)) for its in matrix.T)
        return row_of(map(_total, products))

    def __lt__(self, other: float) -> "SqlMatrix":  # type: ignore[override]
        return each(lambda one: Truth("a < b", one, other))(self)

    def __ge__(self, other: float) -> "SqlMatrix":  # type: ignore[override]
        return each(lambda one: Truth("a >= b", one, other))(self)
