"""How many of the values in rows to be scored lie outside what training saw."""

from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pyarrow as pa

from tfx_linear.features.backends.arrow import ArrowBackend
from tfx_linear.features.encoding import Encoding
from tfx_linear.features.terms.factors.category import Category
from tfx_linear.features.terms.term import Mapper

MOST_NOTICES = 10


@dataclass
class Novelty:
    encoding: Encoding
    rows: int = 0
    present: Counter[str] = field(default_factory=Counter)
    outside: Counter[str] = field(default_factory=Counter)

    def count(self, batch: pa.RecordBatch) -> pa.RecordBatch:
        """Passes the batch on."""
        self.rows += batch.num_rows
        for name, (low, high) in self._ranges.items():
            values = batch[name].drop_null().to_numpy()
            self.present[name] += len(values)
            self.outside[name] += int((values < low).sum() + (values > high).sum())
        if categories := self.encoding.categories:
            for factor, levels in zip(categories, self._look_up(ArrowBackend(batch)).T, strict=True):
                is_present = np.asarray(batch[factor.column].is_valid())
                self.present[factor.column] += int(is_present.sum())
                self.outside[factor.column] += int((is_present & (levels == len(factor.levels))).sum())
        return batch

    @cached_property
    def _ranges(self) -> dict[str, tuple[float, float]]:
        numbers = (one for one in self.encoding.numbers if one.name == one.column and one.quantiles)
        return {one.column: (one.quantiles[0], one.quantiles[-1]) for one in numbers}

    @cached_property
    def _look_up(self) -> Mapper:
        return Category.mapper(self.encoding.categories, [])

    def notices(self) -> list[str]:
        """Of the columns with the most such values."""
        names = [name for name, count in self.outside.most_common() if count]
        rest = [f"{len(names) - MOST_NOTICES:,} more columns have such values"] * (len(names) > MOST_NOTICES + 1)
        return [*map(self._describe, names[:MOST_NOTICES] if rest else names), *rest]

    def _describe(self, name: str) -> str:
        how = "were not seen in training"
        if name in self._ranges:
            how = "lie outside the training range, {:,.6g} to {:,.6g}".format(*self._ranges[name])
        return f'column "{name}": {self.outside[name]:,} of {self.present[name]:,} values {how}'
