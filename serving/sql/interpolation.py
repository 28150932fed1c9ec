"""A function that SQL lacks, as polynomials on pieces of its domain."""

from collections.abc import Callable
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np
from numpy.polynomial import chebyshev

from tfx_linear.features.backends.sql.functions import polynomial
from tfx_linear.features.backends.sql.lookups import count_at_or_below, item_at
from tfx_linear.features.backends.sql.matrix import SqlMatrix, row_of

_DEGREE = 11
_TOLERANCE = 1e-12  # Relative, for values above 1.
_NARROWEST = 1e-12
_FIRST_PIECES = 16
_MOST_PIECES = 128  # Rounding in the function, or a kink, would have it split for ever.

type Function = Callable[[np.ndarray], np.ndarray]


class PolynomialPiece(NamedTuple):
    low: float
    high: float
    coefficients: np.ndarray  # Of the powers of a position from -1 to 1.
    error: float

    @classmethod
    def fitted(cls, function: Function, low: float, high: float) -> Self:
        def on_piece(position: np.ndarray) -> np.ndarray:
            return function(low + (position + 1) / 2 * (high - low))

        nodes, checked = chebyshev.chebpts1(_DEGREE + 1), chebyshev.chebpts2(_DEGREE + 2)
        series = chebyshev.chebfit(nodes, on_piece(nodes), _DEGREE)
        true = on_piece(checked)
        error = np.max(np.abs(chebyshev.chebval(checked, series) - true) / np.maximum(np.abs(true), 1))
        powers = chebyshev.cheb2poly(series)
        return cls(low, high, np.pad(powers, (0, len(series) - len(powers))), error)

    @property
    def is_rough(self) -> bool:
        return self.error > _TOLERANCE and self.high - self.low > _NARROWEST


def interpolate(function: Function, values: SqlMatrix, span: tuple[float, float]) -> SqlMatrix:
    """Of a matrix of one value. Beyond the span, the function is taken to be constant."""
    lows, highs, coefficients, _ = map(np.array, zip(*_pieces(function, span), strict=True))
    value = values.math.minimum(values.math.maximum(values, span[0]), span[1]).named()[0, 0]
    piece = count_at_or_below(value, lows[1:].tolist()).named()
    position = ((value - item_at(piece, lows)) * item_at(piece, 2 / (highs - lows)) - 1.0).named()
    return row_of([polynomial(position, [item_at(piece, its).named() for its in coefficients.T]).named()])


def _pieces(function: Function, span: tuple[float, float]) -> list[PolynomialPiece]:
    pieces = [PolynomialPiece.fitted(function, *ends) for ends in pairwise(np.linspace(*span, _FIRST_PIECES + 1))]
    while len(pieces) < _MOST_PIECES and (rough := [at for at, one in enumerate(pieces) if one.is_rough]):
        at = max(rough, key=lambda at: pieces[at].error * (pieces[at].high - pieces[at].low))
        halves = pairwise(np.linspace(pieces[at].low, pieces[at].high, 3))
        pieces[at : at + 1] = [PolynomialPiece.fitted(function, *ends) for ends in halves]
    return pieces
