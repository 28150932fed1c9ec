"""The shape that all blocks of a fit share, and the columns whose Gram matrix is affordable."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate, combinations, pairwise, starmap

import numpy as np

from tfx_linear.models.design.blocks import RowBlock

# The relative error of a sum over the rows.
ROUNDING = 1e-13
FLOAT32_ROUNDING = 1e-6
MAX_GRAM_COLUMNS = 5000
MAX_GRAM_COLUMNS_WITH_SPARSE = 2500
_MAX_PARTIAL_GRAM_COLUMNS = 1500  # It only preconditions, so it is worth less.


@dataclass(frozen=True)
class BlockLayout:
    """What all blocks of a fit have in common."""

    dense: int
    sparse: int
    has_words: bool
    dense_type: str
    device: str
    slots: tuple[range, ...] = ()  # Each one's sparse terms, from the lowest that a row has to the highest.

    @property
    def width(self) -> int:
        return 1 + self.dense + self.sparse

    @property
    def rounding(self) -> float:
        return FLOAT32_ROUNDING if self.dense_type == "float32" else ROUNDING

    @property
    def index_type(self) -> str:
        # TensorFlow keeps int32 tensors in the host's memory.
        return "int64" if self.device == "gpu" else "int32"

    @property
    def slot_pairs(self) -> list[tuple[int, int]]:
        return list(combinations(range(len(self.slots)), 2))

    @property
    def gram_is_whole(self) -> bool:
        return not self.has_words and self.width <= (MAX_GRAM_COLUMNS_WITH_SPARSE if self.sparse else MAX_GRAM_COLUMNS)

    @property
    def gram_dense(self) -> int:
        return min(1 + self.dense, MAX_GRAM_COLUMNS)

    @cached_property
    def gram_slots(self) -> list[int]:
        """The shortest slots, as many as a Gram matrix that is not whole has room for."""
        lengths = np.array([len(slot) for slot in self.slots], int)
        order = np.argsort(lengths, kind="stable")
        return order[self.gram_dense + np.cumsum(lengths[order]) <= _MAX_PARTIAL_GRAM_COLUMNS].tolist()

    @cached_property
    def gram_columns(self) -> np.ndarray:
        """Those whose Gram matrix is computed. Of the others, only its diagonal is."""
        if self.gram_is_whole:
            return np.arange(self.width)
        sparse = (np.add(self.slots[slot], 1 + self.dense) for slot in self.gram_slots)
        return np.concatenate([np.arange(self.gram_dense), *sparse])

    @property
    def gram_layout(self) -> "BlockLayout":
        """Of `gram_columns` alone: the dense terms, then those of `gram_slots` side by side."""
        if self.gram_is_whole:
            return self
        bounds = [0, *accumulate(len(self.slots[slot]) for slot in self.gram_slots)]
        return replace(self, sparse=bounds[-1], has_words=False, slots=tuple(starmap(range, pairwise(bounds))))

    def empty_block(self) -> RowBlock:
        dense, column = np.zeros((0, self.dense), self.dense_type), np.zeros((0, 1))
        return RowBlock(dense, np.zeros(0, self.index_type), np.zeros(1, self.index_type), column, column, column)
