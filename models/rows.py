"""Transformed rows, as the solvers take them, and the weights that they give back."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple, Protocol

import numpy as np

from tfx_linear.models.spectral import SpectralMatrix

type Array = Any  # A NumPy array or a tensor.


class Order(NamedTuple):
    """The bounds of a block: its first weights never fall, or never rise. A single one keeps that sign."""

    sign: int
    length: int = 1


@dataclass(frozen=True, eq=False)
class PenaltyBlock:
    """What the weights w of one term cost in each output: s/2 * w' matrix w + model.l1 * l1_weight * |w|_1.

    s is `strength` times `model.l2`, or `strength` alone for a block that does not follow `model.l2`.
    """

    columns: range  # From 0 to Design.count.
    strength: float = 1.0
    matrix: np.ndarray | SpectralMatrix | None = None  # None is the identity: a ridge.
    l1_weight: float = 1.0
    follows_l2: bool = True
    order: Order | None = None

    def __post_init__(self) -> None:
        if not (0 <= self.strength < np.inf and 0 <= self.l1_weight < np.inf):
            raise ValueError(f"the penalty of {self.columns} needs a finite strength and L1 weight of 0 or more")
        if not isinstance(matrix := self.matrix, np.ndarray):
            return
        rounding = 1e-10 * np.abs(matrix).max(initial=0)
        is_symmetric = matrix.shape == (len(self.columns),) * 2 and np.all(np.abs(matrix - matrix.T) <= rounding)
        if not is_symmetric or np.any(np.linalg.eigvalsh(matrix) < -rounding):
            raise ValueError(f"the penalty of {self.columns} needs a positive semidefinite matrix of that size")


@dataclass(frozen=True)
class Design:
    """The columns of the design matrix: `dense` ones first, then `sparse` ones, which are 0 or 1."""

    dense: int
    sparse: int = 0
    # Blocks on the same columns add up. A column that none names has a block's defaults.
    penalties: tuple[PenaltyBlock, ...] = ()

    def __post_init__(self) -> None:
        spans = sorted({(block.columns.start, block.columns.stop) for block in self.penalties})
        edges = [0, *(edge for span in spans for edge in span), self.count]
        if any(low > high for low, high in pairwise(edges)) or any(one.columns.step != 1 for one in self.penalties):
            raise ValueError(f"penalties need equal or disjoint runs of the {self.count} columns, found {spans}")

    @property
    def count(self) -> int:
        return self.dense + self.sparse

    @property
    def follows_l2(self) -> bool:
        """Whether `model.l2` has any weight to act on."""
        own = {block.columns for block in self.penalties} - {one.columns for one in self.penalties if one.follows_l2}
        return not own or sum(map(len, own)) < self.count


@dataclass(frozen=True)
class Words:
    """Any number of distinct sparse terms per row: row i has `indices[row_splits[i]:row_splits[i + 1]]`."""

    indices: np.ndarray  # int32, from 0 to Design.sparse - 1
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

    dense: np.ndarray  # float64 or float32 [rows, Design.dense]
    categories: np.ndarray  # int32 [rows, slots]: one sparse term per slot. Each slot has its own range of terms.
    label: np.ndarray  # float64 [rows]: the number, or the class's index
    weight: np.ndarray | None = None  # float64 [rows], before class weights
    words: Words | None = None
    group: np.ndarray | None = None  # uint64 [rows]: a hash. Rows that share it are held out together.
    time: np.ndarray | None = None  # float64 [rows]: if given, the latest rows are the ones held out.

    def __len__(self) -> int:
        return len(self.label)

    @property
    def weight_or_ones(self) -> np.ndarray:
        return np.ones(len(self)) if self.weight is None else self.weight


@dataclass(frozen=True)
class Weights:
    """With as many outputs as `Family.outputs` says."""

    coefficients: np.ndarray  # float64 [Design.count, outputs]
    intercept: np.ndarray  # float64 [outputs]
