"""How far each column and each pair moves the score over the training rows."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from tfx_linear.features.terms.factors.buckets import Buckets
from tfx_linear.features.terms.number import in_file_units
from tfx_linear.features.terms.pixels import Pixels
from tfx_linear.features.terms.text import Text
from tfx_linear.serving.effects.decomposition import ColumnEffect, Effects, PairEffect
from tfx_linear.serving.effects.profiles import Profiles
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
    def effects(self) -> Effects:
        return Effects(self)

    @cached_property
    def profiles(self) -> Profiles:
        return Profiles(self.effects)

    @cached_property
    def alone(self) -> dict[str, float]:
        """The standard deviation of each column's whole effect, largest first. A date's parts count as independent."""
        columns = self.effects.columns.items()
        return _ranked({name: self._variance(one) for name, one in columns if one.column.type != "image"})

    @cached_property
    def by_pair(self) -> list[tuple[PairEffect, float]]:
        """The same for what each pair or cross adds to its columns."""
        return sorted(((pair, pair.variance() ** 0.5) for pair in self.effects.pairs), key=lambda found: -found[1])

    @cached_property
    def by_column(self) -> dict[str, float]:
        """The same for each column together with its pairs."""
        variances = {name: size**2 for name, size in self.alone.items()}
        for pair, size in self.by_pair:
            for column in {*pair.fitted.term.columns}:
                variances[column] += size**2
        return _ranked(variances)

    def stands_alone(self, column: str) -> bool:
        """Whether its coefficients can be read one by one: it is in no pair, and has no steps beside a line."""
        found = self.effects.columns[column]
        has_steps = any(isinstance(one.factor, Buckets) for one in found.factors)
        return not (column in self._paired or (has_steps and found.terms))

    @cached_property
    def _paired(self) -> set[str]:
        return {column for pair in self.effects.pairs for column in pair.fitted.term.columns}

    def _variance(self, column: ColumnEffect) -> float:
        if column.factors and (column.terms or len(column.factors) > 1):
            return sum(profile.variance() for profile in self.profiles.of(column))
        # Quicker than a profile, where no two parts can cancel.
        terms = sum(max(one.term.variance(one.weights, one.means), 0) for one in column.terms)
        return terms + sum(float(np.mean(one.shares @ one.values**2)) for one in column.factors)


def _ranked(variances: dict[str, float]) -> dict[str, float]:
    return {column: variances[column] ** 0.5 for column in sorted(variances, key=lambda name: -variances[name])}
