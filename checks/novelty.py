"""How many of the values in rows to be scored lie outside what training saw."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

import pyarrow as pa
import pyarrow.compute as pc

from tfx_linear.checks.columns import CALENDAR_VALUE, Amounts, Codes, is_clock, names_calendar
from tfx_linear.features.encoding import Encoding

NEARLY_ALL = 0.9
FEWEST_VALUES = 5
MOST_NOTICES = 10


@dataclass
class Novelty:
    encoding: Encoding
    rows: int = 0
    present: Counter[str] = field(default_factory=Counter)
    outside: Counter[str] = field(default_factory=Counter)
    expected: Counter[str] = field(default_factory=Counter)  # Those outside that are only the calendar moving on.

    @classmethod
    def count(cls, batches: Iterable[pa.RecordBatch], encoding: Encoding) -> "Novelty":
        novelty = cls(encoding)
        levels = {factor.column: pc.utf8_lower(pa.array(factor.levels, pa.string())) for factor in encoding.categories}
        for batch in batches:
            novelty.rows += batch.num_rows
            novelty._count_numbers(batch)
            for name, known in levels.items():
                novelty._count_categories(name, batch[name], known)
        return novelty

    def notices(self) -> list[str]:
        """Of the columns with the most such values."""
        names = [name for name, count in self.outside.most_common() if count]
        rest = [f"{len(names) - MOST_NOTICES:,} more columns have such values"] * (len(names) > MOST_NOTICES + 1)
        return [*map(self._describe, names[:MOST_NOTICES] if rest else names), *rest]

    def faults(self) -> list[str]:
        """The columns that are nearly all strange. One that kept bringing new values in training never is."""
        usual = {factor.column: Codes.of(factor, self.encoding.rows).novelty for factor in self.encoding.categories}
        return [
            self._describe(name)
            for name, present in self.present.items()
            if present >= FEWEST_VALUES
            and self.outside[name] - self.expected[name] >= NEARLY_ALL * present
            and usual.get(name, 0) < 0.3
        ]

    def _count_numbers(self, batch: pa.RecordBatch) -> None:
        for number in self.encoding.numbers:
            if number.name == number.column and number.quantiles:
                values = batch[number.column].drop_null().to_numpy()
                below, above = int((values < number.quantiles[0]).sum()), int((values > number.quantiles[-1]).sum())
                self.present[number.column] += len(values)
                self.outside[number.column] += below + above
                self.expected[number.column] += above * is_clock(number.column, Amounts.of(number, 0))

    def _count_categories(self, name: str, column: pa.Array, known: pa.Array) -> None:
        values = column.cast(pa.string()).drop_null()
        unseen = pc.value_counts(values.filter(pc.invert(pc.is_in(pc.utf8_lower(values), known))))
        self.present[name] += len(values)
        for value, count in zip(unseen.field(0).to_pylist(), unseen.field(1).to_pylist(), strict=True):
            self.outside[name] += count
            self.expected[name] += count * bool(CALENDAR_VALUE.fullmatch(value) or names_calendar(name))

    def _describe(self, name: str) -> str:
        ranges = {number.column: number.quantiles for number in self.encoding.numbers}
        how = "were not seen in training"
        if name in ranges:
            how = f"lie outside the training range, {ranges[name][0]:,.6g} to {ranges[name][-1]:,.6g}"
        return f'column "{name}": {self.outside[name]:,} of {self.present[name]:,} values {how}'
