"""Short slots joined into one code per row. A Gram matrix takes a sweep over the rows for each pair of codes."""

import math
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

_MOST_CODES = 128  # So that the table of two bundles is smaller than a block, and stays in a core's cache.


@dataclass(frozen=True)
class Bundle:
    slots: dict[int, range]  # By their place in a row.

    @cached_property
    def size(self) -> int:
        return math.prod(map(len, self.slots.values()))

    def codes(self, terms: np.ndarray) -> np.ndarray:
        """From each row's terms, [rows, all slots]."""
        codes = np.zeros(len(terms), terms.dtype)
        for place, slot in self.slots.items():
            codes *= len(slot)
            codes += terms[:, place]
            codes -= slot.start
        return codes

    def by_level(self, sums: np.ndarray) -> dict[int, np.ndarray]:
        """For each slot, from sums by code along the first axis to sums by its own levels."""
        if len(self.slots) == 1:
            return dict.fromkeys(self.slots, sums)
        return {place: has_level @ sums for place, has_level in self._has_level.items()}

    def inner_tables(self, totals: np.ndarray) -> dict[tuple[int, int], np.ndarray]:
        """Those of two of its own slots, from the total of each code."""
        marks = self._has_level if len(self.slots) > 1 else {}
        return {(one, other): marks[one] * totals @ marks[other].T for one in marks for other in marks if one < other}

    @cached_property
    def _has_level(self) -> dict[int, np.ndarray]:
        """[levels, codes] of 0 and 1."""
        lengths = [len(slot) for slot in self.slots.values()]
        levels = np.unravel_index(np.arange(self.size), lengths)
        return {place: np.eye(count)[level].T for place, count, level in zip(self.slots, lengths, levels, strict=True)}


@lru_cache(maxsize=16)
def bundles_of(slots: tuple[range, ...]) -> list[Bundle]:
    """The longest slot first, each into the first bundle that has room."""
    bundles: list[Bundle] = []
    for place, slot in sorted(enumerate(slots), key=lambda item: -len(item[1])):
        roomy = next((index for index, one in enumerate(bundles) if one.size * len(slot) <= _MOST_CODES), None)
        if roomy is None:
            bundles.append(Bundle({place: slot}))
        else:
            bundles[roomy] = Bundle(bundles[roomy].slots | {place: slot})
    return bundles
