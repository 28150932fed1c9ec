"""Transformed rows, as the solvers take them, and the weights that they give back."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np


@dataclass(frozen=True)
class Terms:
    """The columns of the design matrix: `dense` ones first, then `sparse` ones, which are 0 or 1."""

    dense: int
    sparse: int = 0

    @property
    def count(self) -> int:
        return self.dense + self.sparse


@dataclass(frozen=True)
class Words:
    """Any number of distinct sparse terms per row: row i has `indices[row_splits[i]:row_splits[i + 1]]`."""

    indices: np.ndarray  # int32, from 0 to Terms.sparse - 1
    row_splits: np.ndarray  # int64 [rows + 1]


class Encoded(Protocol):
    """The features of some rows, as in `Rows`. Arrays, or tensors of the same shapes."""

    @property
    def dense(self) -> np.ndarray: ...

    @property
    def categories(self) -> np.ndarray: ...

    @property
    def words(self) -> Words | None: ...


@dataclass(frozen=True)
class Rows:
    """One chunk of rows."""

    dense: np.ndarray  # float64 or float32 [rows, Terms.dense]
    categories: np.ndarray  # int32 [rows, slots]: one sparse term per slot. Each slot has its own range of terms.
    label: np.ndarray  # float64 [rows]: the number, or the class's index
    weight: np.ndarray | None = None  # float64 [rows], before class weights
    words: Words | None = None
    group: np.ndarray | None = None  # uint64 [rows]: a hash. Rows that share it are held out together.
    time: np.ndarray | None = None  # float64 [rows]: if given, the latest rows are the ones held out.

    def __len__(self) -> int:
        return len(self.label)


@dataclass(frozen=True)
class Weights:
    """One output for `linear` and for a two-class `logistic` or `svm` (class 1's score), else one per class."""

    coefficients: np.ndarray  # float64 [Terms.count, outputs]
    intercept: np.ndarray  # float64 [outputs]
