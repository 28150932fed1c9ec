"""A bounded choice of scored rows, for plots."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Sample:
    """The `size` rows of lowest priority."""

    columns: dict[str, np.ndarray]
    priority: np.ndarray
    size: int

    @classmethod
    def of(cls, columns: dict[str, np.ndarray], priority: np.ndarray, size: int) -> "Sample":
        kept = np.argsort(priority, kind="stable")[:size]
        return cls({name: values[kept] for name, values in columns.items()}, priority[kept], size)

    def __add__(self, other: "Sample") -> "Sample":
        columns = {name: np.concatenate([values, other.columns[name]]) for name, values in self.columns.items()}
        return Sample.of(columns, np.concatenate([self.priority, other.priority]), self.size)

    def as_lists(self, rows: int) -> dict[str, list]:
        return {name: values[:rows].tolist() for name, values in self.columns.items()}
