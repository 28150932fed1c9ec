"""Counts that say what a column holds. They add up over batches and files, so types are settled over all rows."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import reduce
from itertools import chain, islice
from operator import add, attrgetter
from typing import Any

import numpy as np
import pyarrow as pa

from tfx_linear.data.hashing import hash_cells, mix
from tfx_linear.data.parsing.cells import spell_categories

NEARLY_ALL = 0.9
SAMPLE_SIZE = 512
UNITS = 4
EXAMPLES = 60
FIRST_NUMBERS = 12
_OF_VALUES = ("fractions", "total", "least", "most", "first_numbers", "steps", "sample", "distinct_at_most")


@dataclass
class Profile:
    """Each cell is blank, a word for a missing value, a number, a dressed number, a date or a word."""

    rows: int = 0
    blanks: int = 0
    missing_words: int = 0  # NA and its kin.
    numbers: int = 0
    dressed: int = 0  # With marks or a unit; infinity too.
    dates: int = 0
    words: int = 0

    suffixed: int = 0  # Words such as 64GB.
    with_units: int = 0  # Those, and dressed numbers with a unit or a sign.
    phones: int = 0  # Numbers that are written as phone numbers are.
    amounts: int = 0  # Dressed numbers that can be read unasked, such as $1,234.50.
    late_signs: int = 0  # Those of them that are negative as (5) and 5- are.
    long_integers: int = 0  # Numbers that are written out with more digits than a float64 keeps.
    digit_dates: int = 0  # Numbers such as 20240131.
    no_dates: int = 0  # Numbers that would stand for none among those: 0 and 99999999.
    durations: int = 0  # Numbers that are the seconds of a typed duration.
    clocks: int = 0  # Words and dressed numbers that read as a time of day or a length of time.
    sure_clocks: int = 0
    minute_clocks: int = 0
    steps: int = 0  # Whole numbers that are 1 more or less than the one above.
    shapes: Counter[str] = field(default_factory=Counter)  # Of the digits and marks of numbers, plain or dressed.

    # Of the numbers and the amounts.
    fractions: int = 0
    total: float = 0
    least: float = np.inf
    most: float = -np.inf
    leading_zeros: bool = False
    placeholder_dates: int = 0
    only_day_first: int = 0
    only_month_first: int = 0
    dotted_day_first: int = 0  # The same two of dates with dots, which are counted apart.
    dotted_month_first: int = 0
    short_years: Counter[int] = field(default_factory=Counter)  # As strptime reads them, under a format with %y.
    code_widths: Counter[int] = field(default_factory=Counter)  # Of numbers with leading zeros, and shorter ones.
    first_numbers: list[float] = field(default_factory=list)
    spaces: int = 0
    phrases: int = 0  # Cells that read like a sentence rather than a name.
    unspaced_phrases: int = 0
    units: list[str] = field(default_factory=list)
    examples: list[str] = field(default_factory=list)  # The first distinct cells that are not numbers.

    # The smallest hashes of the distinct values, with their counts: a fair sample that merges. Fractions are not in it.
    sample: dict[int, int] = field(default_factory=dict)
    distinct_at_most: int = 0
    spelling_lost: bool = False  # The cached cells are numbers, from which the text cannot be had back.
    grouped: "Profile | None" = None  # With 1.234 read as 1234, where only the rest of the table can tell.

    @property
    def filled(self) -> int:
        return self.rows - self.blanks - self.missing_words

    @property
    def values(self) -> int:
        return self.numbers + self.amounts

    @property
    def holds_times(self) -> bool:
        """Times of day or lengths of time, beside which there may be zeros and a few faults."""
        fitting = self.clocks + self.numbers
        return self.durations > 0 or (self.sure_clocks > 0 and self.clocks > self.numbers and self.is_mostly(fitting))

    @property
    def holds_bits(self) -> bool:
        return self.numbers == self.filled and not self.fractions and self.least >= 0 and self.most <= 1

    def is_mostly(self, count: int) -> bool:
        """Whether so many cells are nearly all."""
        others = self.filled - count
        return count >= NEARLY_ALL * self.filled or (others <= 2 and count > others)

    @property
    def distinct(self) -> int:
        """Exact below the sample's size, and within about a tenth above it."""
        if len(self.sample) < SAMPLE_SIZE:
            return len(self.sample)
        return min(round((SAMPLE_SIZE - 1) * 2**64 / max(self.sample)), self.distinct_at_most)

    @property
    def uniqueness(self) -> float:
        """Distinct values per cell."""
        if not self.sample or not self.filled:
            return 0
        return min(len(self.sample) / sum(self.sample.values()), self.distinct_at_most / self.filled)

    def rows_with(self, texts: list[str]) -> int:
        """As far as they are in the sample."""
        hashes = mix(hash_cells(spell_categories(pa.array(texts, pa.string()))))
        return sum(self.sample.get(key, 0) for key in set(hashes.tolist()))

    def with_thousands_points(self) -> "Profile":
        return replace(self, **{name: getattr(self.grouped or self, name) for name in _OF_VALUES})

    def __add__(self, other: "Profile") -> "Profile":
        return Profile.of_all([self, other])

    @classmethod
    def of_all(cls, profiles: Sequence["Profile"]) -> "Profile":
        """Field by field, which for many files takes a fraction of the time of adding them in turn."""
        empty = vars(cls())
        columns = zip(*map(attrgetter(*empty), profiles), strict=True)
        found: dict[str, Any] = dict(zip(empty, columns, strict=False))
        unsummed = {
            "least": min(found["least"]),
            "most": max(found["most"]),
            "leading_zeros": any(found["leading_zeros"]),
            "spelling_lost": any(found["spelling_lost"]),
            "first_numbers": list(islice(chain(*found["first_numbers"]), FIRST_NUMBERS)),
            "units": sorted(set(chain(*found["units"])))[:UNITS],
            "examples": list(dict.fromkeys(chain(*found["examples"])))[:EXAMPLES],
            "sample": reduce(_merged_samples, filter(None, found["sample"]), empty["sample"]),
            "grouped": cls.of_all([one.grouped or one for one in profiles]) if any(found["grouped"]) else None,
        }
        sums = {name: reduce(add, filter(None, found[name]), empty[name]) for name in found if name not in unsummed}
        return cls(**sums, **unsummed)


def _merged_samples(one: dict[int, int], other: dict[int, int]) -> dict[int, int]:
    sample = one | {key: count + one.get(key, 0) for key, count in other.items()}
    return dict(sorted(sample.items())[:SAMPLE_SIZE]) if len(sample) > SAMPLE_SIZE else sample
