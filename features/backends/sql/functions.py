"""Functions of a double, also by plain arithmetic. Some builds of SQLite have none, such as the one in TensorFlow."""

import math
from collections.abc import Sequence
from functools import reduce

import numpy as np
from sqlglot import exp

from tfx_linear.features.backends.sql.lookups import count_at_or_below, item_at
from tfx_linear.features.backends.sql.values import ByDialect, Operand, Value, as_value, chained, formula

_EXPONENTS = np.arange(-128.0, 128)  # Of the powers of 2 whose logarithms are exact to rounding.


def polynomial(value: Value, coefficients: Sequence[Operand]) -> Value:
    """By Horner's rule. The constant comes first."""
    value = value.named()
    return reduce(lambda total, one: total * value + one, map(as_value, reversed(coefficients)))


def floor_of(value: Value) -> Value:
    by_cast = "CAST(CAST(a AS BIGINT) - CASE WHEN a < CAST(a AS BIGINT) THEN 1 ELSE 0 END AS DOUBLE)"
    return _built_in("FLOOR", value, formula(by_cast, value))


def ceil_of(value: Value) -> Value:
    return _built_in("CEIL", value, formula("0e0 - a", floor_of((-value).named())))


def exp_of(value: Value) -> Value:
    """exp(whole part), bit by bit, times Taylor's series of the rest."""
    # PostgreSQL fails where the result would round to 0 or to infinity.
    value = formula("CASE WHEN a < -700 THEN -700 WHEN a > 700 THEN 700 ELSE a END", value.named()).named()
    whole, factor = formula("CAST(a AS BIGINT)", value), "CASE a / b % 2 WHEN 1 THEN c WHEN -1 THEN d ELSE 1 END"
    factors = [formula(factor, whole, 2**bit, math.exp(2**bit), math.exp(-(2**bit))) for bit in range(10)]
    series = polynomial(value - whole, [1 / math.factorial(power) for power in range(19)])
    return _built_in("EXP", value, chained(exp.Mul, [series, *factors]))


def log_of(value: Value) -> Value:
    """log(2^k * m) = k * log(2) + 2 * artanh((m - 1) / (m + 1)), for m from 1 to 2."""
    value = value.named()
    place = count_at_or_below(value, (2 ** _EXPONENTS[1:]).tolist()).named()
    ratio = formula("(a - b) / (a + b)", value, item_at(place, 2**_EXPONENTS).named()).named()
    series = polynomial(ratio * ratio, [2 / power for power in range(1, 34, 2)])
    return _built_in("LN", value, (place + _EXPONENTS[0]) * math.log(2) + ratio * series)


def _built_in(name: str, value: Value, arithmetic: Value) -> Value:
    return ByDialect(lambda dialect: dialect.has_math, formula(f"{name}(a)", value), arithmetic)
