"""Each row's number among its copies in a file, and how many copies share a side. Only this needs a file in order."""

from dataclasses import dataclass

import numpy as np

from tfx_linear.data.split import ALL_COPIES, Numberer, are_renumbered_copies, copies_per_group


@dataclass(frozen=True)
class RowHashes:
    values: np.ndarray  # Of each row's values, but for the one that it is split by.
    without_label: np.ndarray  # The same, less the label.
    groups: np.ndarray  # The hash of that one. 0 for a row without a value to split by.
    kept: np.ndarray


@dataclass(frozen=True)
class Grouping:
    copies: int = ALL_COPIES  # Identical rows in a group.
    by_column: bool = True  # For the rows that have a value to split by.


class Numbering:
    def __init__(self) -> None:
        self._numberer, self._seen = Numberer(), [np.empty((3, 0), np.uint64)]

    def __call__(self, rows: RowHashes) -> np.ndarray:
        self._seen.append(np.stack([rows.values, rows.without_label, rows.groups])[:, rows.kept])
        return self._numberer.numbers(rows.values + rows.groups)

    def fitting_grouping(self, is_inferred: bool) -> Grouping:
        if not (is_inferred or self._numberer.repeats):
            return Grouping()
        seen = np.concatenate(self._seen, axis=1)
        if is_inferred and seen.size and are_renumbered_copies(*seen):
            return Grouping(by_column=False)
        ungrouped = seen[:2, seen[2] == 0]
        return Grouping(copies_per_group(*ungrouped)) if self._numberer.repeats and ungrouped.size else Grouping()
