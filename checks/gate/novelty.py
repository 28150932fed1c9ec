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
        self._count_numbers(batch)
        if categories := self.encoding.categories:
            for factor, levels in zip(categories, self._look_up(ArrowBackend(batch)).T, strict=True):
                is_present = np.asarray(batch[factor.column].is_valid())
                self.present[factor.column] += int(is_present.sum())
                self.outside[factor.column] += int((is_present & (levels == len(factor.levels))).sum())
        return batch

    @cached_property
    def _look_up(self) -> Mapper:
        return Category.mapper(self.encoding.categories, [])

    def notices(self) -> list[str]:
        """Of the columns with the most such values."""
        names = [name for name, count in self.outside.most_common() if count]
        rest = [f"{len(names) - MOST_NOTICES:,} more columns have such values"] * (len(names) > MOST_NOTICES + 1)
        return [*map(self._describe, names[:MOST_NOTICES] if rest else names), *rest]

    def _count_numbers(self, batch: pa.RecordBatch) -> None:
        for number in self.encoding.numbers:
            if number.name == number.column and number.quantiles:
                values = batch[number.column].drop_null().to_numpy()
                below, above = int((values < number.quantiles[0]).sum()), int((values > number.quantiles[-1]).sum())
                self.present[number.column] += len(values)
                self.outside[number.column] += below + above

    def _describe(self, name: str) -> str:
        ranges = {number.column: number.quantiles for number in self.encoding.numbers}
        how = "were not seen in training"
        if name in ranges:
            how = f"lie outside the training range, {ranges[name][0]:,.6g} to {ranges[name][-1]:,.6g}"
        return f'column "{name}": {self.outside[name]:,} of {self.present[name]:,} values {how}'
