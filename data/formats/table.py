"""What every format is read into."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

if TYPE_CHECKING:
    from tfx_linear.data.formats.header import Header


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
class Span:
    """Some whole rows of a file: bytes of text, or row groups of Parquet."""

    start: int
    stop: int
    first_line: int
    header: "Header | None" = None  # Of text. It may take a pass over the file to settle.


@dataclass(frozen=True)
class RawTable:
    header: list[str]
    batches: Iterator[RawBatch]
    delimiter: str = ""
    header_line: int = 0  # 0 where the names do not stand on a line of the file.
    image_shape: tuple[int, ...] = ()
    notices: tuple[str, ...] = ()
    cut: Callable[[int], list[Span]] | None = None  # Into spans of about so many bytes, where the format allows it.
