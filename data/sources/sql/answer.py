"""What every database's answer is turned into."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tfx_linear.data.formats.typed_columns import as_cells
from tfx_linear.data.hashing import hash_bytes, hash_numbers
from tfx_linear.data.parsing.cells import NO_TEXT
from tfx_linear.data.sources.source import QUERY


class Values(NamedTuple):
    """A column of one batch. A row has a number or a text, since SQLite holds both in one column."""

    numbers: pa.Array | None = None
    texts: pa.Array | None = None

    @classmethod
    def of(cls, column: pa.Array, name: str) -> "Values":
        cells = as_cells(column, QUERY, name)
        if cells.type == pa.int64() and are_long(cells).true_count:
            return cls.of_numerals(cells.cast(pa.string()), name)
        return cls(texts=cells) if cells.type == pa.string() else cls(numbers=cells)

    @classmethod
    def of_numerals(cls, numerals: pa.Array, name: str) -> "Values":
        """A whole number that a float would round keeps its digits."""
        is_whole, numbers = pc.ascii_is_decimal(pc.ascii_ltrim(numerals, "-")), numerals.cast(pa.float64())
        is_long = pc.and_(is_whole, are_long(numbers))
        numbers = as_cells(pc.if_else(is_long, pa.scalar(None, pa.float64()), numbers), QUERY, name)
        texts = pc.if_else(is_long, numerals, NO_TEXT) if is_long.true_count else None
        return cls(numbers if is_whole.false_count else numbers.cast(pa.int64()), texts)

    @property
    def has_numbers(self) -> bool:
        return _is_filled(self.numbers)

    def cells(self) -> pa.Array:
        """As a RawBatch holds them."""
        if self.numbers is not None and self.has_numbers and _is_filled(self.texts):
            return pc.coalesce(self.texts, self.numbers.cast(pa.string()))
        return self.texts if self.numbers is None or _is_filled(self.texts) else self.numbers

    def hashes(self) -> np.ndarray:
        """Unlike a row's id, they tell "a" from "A", and "NA" from null. 5 and 5.0 are one number."""
        if self.texts is None:
            return _of_numbers(self.numbers)
        return _of_texts(self.texts) + (np.uint64(0) if self.numbers is None else _of_numbers(self.numbers))


@dataclass(frozen=True)
class Answer:
    names: Sequence[str]
    batches: Iterator[list[Values]]
    nested: Sequence[str] = ()  # The columns that are left out.


def are_long(numbers: pa.Array) -> pa.Array:
    """From here on, a float cannot hold every whole number."""
    return pc.greater_equal(pc.abs(numbers), pa.scalar(2**53, pa.int64()).cast(numbers.type))


def _is_filled(values: pa.Array | None) -> bool:
    return values is not None and values.null_count < len(values)


def _of_numbers(numbers: pa.Array) -> np.ndarray:
    plain = numbers.cast(pa.int64()) if pa.types.is_duration(numbers.type) else numbers
    return hash_numbers(plain.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False))


def _of_texts(texts: pa.Array) -> np.ndarray:
    encoded = texts.dictionary_encode()
    hashes = np.append(hash_bytes(encoded.dictionary) + np.uint64(1), np.uint64(0))
    return hashes[encoded.indices.fill_null(len(encoded.dictionary)).to_numpy()]
