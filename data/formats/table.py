"""What every format is read into."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa


@dataclass(frozen=True)
class RawBatch:
    """Cells by column: strings, int64, float64 or images, with null for an empty cell."""

    columns: list[pa.Array]
    lines: np.ndarray  # Where each row starts in its file, from 1.

    def __len__(self) -> int:
        return len(self.lines)

    def filter(self, keep: np.ndarray) -> "RawBatch":
        if keep.all():
            return self
        mask = pa.array(keep)
        return RawBatch([column.filter(mask) for column in self.columns], self.lines[keep])


@dataclass(frozen=True)
class RawTable:
    header: list[str]
    batches: Iterator[RawBatch]
    delimiter: str = ""
    header_line: int = 0  # 0 where the names do not stand on a line of the file.
    image_shape: tuple[int, ...] = ()
    notices: tuple[str, ...] = ()
