"""How far each term, and each column, moves the score over the training rows."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tfx_linear.features.encoding import Encoding, Number
from tfx_linear.serving.card import WEIGHTS, StoredModel
from tfx_linear.serving.coefficients import in_file_units


@dataclass(frozen=True)
class Influence:
    encoding: Encoding
    weights: np.ndarray  # [terms, outputs], over the scaled terms.
    intercept: np.ndarray
    means: np.ndarray  # Of the scaled terms.

    @classmethod
    def of(cls, model: StoredModel) -> "Influence":
        with np.load(model.path / WEIGHTS) as arrays:
            return cls(model.encoding, arrays["coefficients"], arrays["intercept"], arrays["term_means"])

    @cached_property
    def coefficients(self) -> np.ndarray:
        """In the file's own units, with the intercept as the first row."""
        return in_file_units(np.vstack([self.intercept, self.weights]), self.encoding)

    @property
    def pixels(self) -> slice:
        start = len(self.encoding.numbers) + len(self.encoding.flagged)
        return slice(start, start + self.encoding.pixels)

    @cached_property
    def spreads(self) -> np.ndarray:
        """The standard deviation of each term. Pixels and kernel features mean nothing one by one, and get 0."""
        spreads = np.sqrt(np.clip(self.means * (1 - self.means), 0, None))
        spreads[: len(self.encoding.numbers)] = [_spread(number) for number in self.encoding.numbers]
        spreads[self.pixels.start : self.encoding.dense_count] = 0
        return spreads

    def words(self) -> Iterator[slice]:
        """The terms of each text column."""
        start = self.encoding.dense_count + sum(slot.size for slot in self.encoding.slots)
        for text in self.encoding.texts:
            yield slice(start, start + len(text.words))
            start += len(text.words)

    @cached_property
    def by_column(self) -> dict[str, float]:
        """The standard deviation of each column's part of the score, largest first.

        The parts of a column, such as a number and its buckets, count as independent. A cross counts for each of
        its columns.
        """
        variances: dict[str, float] = defaultdict(float)
        for column, variance in self._variances():
            variances[column] += max(float(variance), 0)
        return {column: variances[column] ** 0.5 for column in sorted(variances, key=lambda name: -variances[name])}

    def _variances(self) -> Iterator[tuple[str, float]]:
        encoding = self.encoding
        squares = np.einsum("to,to->t", self.weights, self.weights) / self.weights.shape[1]
        alone = squares * self.spreads**2
        numbers = [*encoding.numbers, *(encoding.numbers[index] for index in encoding.flagged)]
        yield from zip((number.column for number in numbers), alone, strict=False)
        start = encoding.dense_count
        for slot in encoding.slots:
            terms = slice(start, start + slot.size)
            variance = self.means[terms] @ squares[terms] - np.mean((self.means[terms] @ self.weights[terms]) ** 2)
            yield from ((factor.column, variance) for factor in slot.factors)
            start = terms.stop
        yield from ((text.column, alone[terms].sum()) for text, terms in zip(encoding.texts, self.words(), strict=True))


def _spread(number: Number) -> float:
    if not number.quantiles or number.quantiles[0] == number.quantiles[-1]:
        return 0
    is_standardised = (number.centre, number.scale) != (0, 1)
    # An unscaled number's deviation is not stored. The middles between its quantiles stand in for its rows.
    spread = 1 if is_standardised else np.convolve(number.quantiles, [0.5, 0.5], "valid").std()
    return float(spread * (1 - number.missing) ** 0.5)
