"""How far each weight, and each column, moves the score over the training rows."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property

import numpy as np

from tfx_linear.features.terms.number import in_file_units
from tfx_linear.features.terms.pixels import Pixels
from tfx_linear.features.terms.text import Text
from tfx_linear.serving.model import Model


class Influence(Model):
    @cached_property
    def coefficients(self) -> np.ndarray:
        """In the file's own units, with the intercept as the first row."""
        return in_file_units(np.vstack([self.weights.intercept, self.weights.coefficients]), self.encoding.lines)

    @property
    def pixels(self) -> slice:
        return next(span for term, span in self.encoding.spans() if isinstance(term, Pixels))

    def words(self) -> Iterator[slice]:
        """The weights of each text column."""
        return (span for term, span in self.encoding.spans() if isinstance(term, Text))

    @cached_property
    def spreads(self) -> np.ndarray:
        """The standard deviation of each weight's input, or 0 where it means nothing alone."""
        return np.concatenate([term.spreads(self.means[span]) for term, span in self.encoding.spans()])

    @cached_property
    def by_column(self) -> dict[str, float]:
        """The standard deviation of each column's part of the score, largest first.

        The terms of a column, such as a number and its buckets, count as independent. A cross counts for each of
        its columns.
        """
        variances: dict[str, float] = defaultdict(float)
        for term, span in self.encoding.spans():
            for column in term.columns * term.is_readable:
                variances[column] += max(term.variance(self.weights.coefficients[span], self.means[span]), 0)
        return {column: variances[column] ** 0.5 for column in sorted(variances, key=lambda name: -variances[name])}
