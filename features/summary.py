"""What the training rows hold, column by column, in sums that can be merged in any order."""

import operator
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from itertools import repeat

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tfx_linear.data.hashing import GOLDEN, distinct
from tfx_linear.data.matrices import number_matrix, pixel_matrix, row_weights
from tfx_linear.data.parsing.cells import as_counter, count_texts, value_counts
from tfx_linear.data.parsing.dates import days_since_1970
from tfx_linear.data.parsing.words import split_words
from tfx_linear.data.schema.layout import Layout
from tfx_linear.data.schema.personal import CONTACT_DETAILS

SAMPLE_CELLS = 4_000_000
SAMPLE_ROWS = 50_000


@dataclass(frozen=True)
class Moments:
    """Per column, over the values that are present. By row weights, so that a weight of 2 is a repeated row."""

    count: np.ndarray
    zeros: np.ndarray
    weight: np.ndarray
    mean: np.ndarray
    squares: np.ndarray  # sum(weight * (value - mean)²): about the mean, so that large values keep their spread.
    low: np.ndarray
    high: np.ndarray

    @classmethod
    def of(cls, values: np.ndarray, weights: np.ndarray) -> "Moments":
        low, high = np.fmin.reduce(values, initial=np.inf), np.fmax.reduce(values, initial=-np.inf)
        missing, zeros = np.isnan(values), np.count_nonzero(values == 0, axis=0)
        count, weight = np.full(len(low), len(values)), np.full(len(low), weights.sum())
        if any_missing := missing.any():
            count, weight = count - np.count_nonzero(missing, axis=0), np.einsum("ij,i->j", ~missing, weights)
            values = np.where(missing, 0, values)
        mean = _ratio(np.einsum("ij,i->j", values, weights), weight)
        deviations = np.subtract(values, mean, out=values, where=~missing) if any_missing else values - mean
        squares = np.einsum("ij,i->j", np.square(deviations, out=deviations), weights)
        return cls(count, zeros, weight, mean, squares, low, high)

    def __add__(self, other: "Moments") -> "Moments":
        count, zeros, weight = self.count + other.count, self.zeros + other.zeros, self.weight + other.weight
        shift, share = other.mean - self.mean, _ratio(other.weight, weight)
        squares = self.squares + other.squares + shift**2 * self.weight * share
        low, high = np.minimum(self.low, other.low), np.maximum(self.high, other.high)
        return Moments(count, zeros, weight, self.mean + shift * share, squares, low, high)

    @cached_property
    def variance(self) -> np.ndarray:
        return _ratio(self.squares, self.weight)


def _ratio(part: np.ndarray, whole: np.ndarray) -> np.ndarray:
    return part / np.where(whole > 0, whole, 1)


@dataclass(frozen=True)
class Summary:
    rows: int
    numbers: Moments  # Of `measured_columns`.
    sample: np.ndarray  # Of the same columns: the rows with the lowest `sample_keys`.
    sample_keys: np.ndarray
    values: dict[str, Counter[str]]  # Per category column. "" is missing.
    words: dict[str, Counter[str]]  # Per text column: the rows that hold each word.
    pixels: Moments | None
    classes: Counter[str]

    def __add__(self, other: "Summary") -> "Summary":
        return Summary(
            self.rows + other.rows,
            self.numbers + other.numbers,
            *_lowest([self.sample, other.sample], np.concatenate([self.sample_keys, other.sample_keys])),
            {name: _added(counts, other.values[name]) for name, counts in self.values.items()},
            {name: _added(counts, other.words[name]) for name, counts in self.words.items()},
            self.pixels + other.pixels if self.pixels and other.pixels else None,
            self.classes + other.classes,
        )


def _added(left: Counter[str], right: Counter[str]) -> Counter[str]:
    """Several times as fast as `+`, which walks through both in Python."""
    total = left.copy()
    dict.update(total, zip(right, map(operator.add, right.values(), map(left.get, right, repeat(0))), strict=True))
    return total


def names_of(layout: Layout, kind: str) -> list[str]:
    return [column.name for column in layout.features if column.type == kind]


def measured_columns(layout: Layout) -> list[str]:
    """Numbers, then dates (as days since 1970), then a numeric label."""
    return names_of(layout, "number") + names_of(layout, "date") + ([] if layout.classes else [layout.label.name])


def summarise(batch: pa.RecordBatch, keys: np.ndarray, layout: Layout, with_pixels: bool = False) -> Summary:
    """`keys` are hashes of the rows, so the sample is the same however the rows are batched."""
    parts = [number_matrix(batch, names_of(layout, "number"))]
    parts += [days_since_1970(batch[name])[:, None] for name in names_of(layout, "date")]
    if not layout.classes:
        parts.append(number_matrix(batch, [layout.label.name]))
    numbers = np.concatenate(parts, axis=1) if len(parts) > 1 else parts[0]
    weights = row_weights(batch, layout)
    images = names_of(layout, "image") if with_pixels else []
    return Summary(
        batch.num_rows,
        Moments.of(numbers, weights),
        *_lowest([numbers], keys),
        {name: value_counts(batch[name]) for name in names_of(layout, "category")},
        {name: _rows_per_word(batch[name]) for name in names_of(layout, "text")},
        Moments.of(pixel_matrix(batch, images[0]) / 255, weights) if images else None,
        value_counts(batch[layout.label.name]) if layout.classes else Counter(),
    )


def _lowest(parts: list[np.ndarray], keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """`keys` are those of the rows of all parts."""
    size, is_kept = min(SAMPLE_ROWS, SAMPLE_CELLS // max(parts[0].shape[1], 1)), np.ones(len(keys), bool)
    if len(keys) > size:
        # An odd multiplier reorders the hashes, in case the split kept only a range of them.
        is_kept[np.argpartition(keys * GOLDEN, size)[size:]] = False
    masks = np.split(is_kept, np.cumsum([len(rows) for rows in parts[:-1]], dtype=int))
    columns = [rows.T.compress(mask, axis=1) for rows, mask in zip(parts, masks, strict=True)]
    return (np.concatenate(columns, axis=1) if len(parts) > 1 else columns[0]).T, keys[is_kept]


def _rows_per_word(column: pa.Array) -> Counter[str]:
    """Less the words of e-mail addresses and long numbers, which must not reach a model."""
    texts, counts = count_texts(column)
    words, text = split_words(pc.replace_substring_regex(texts, CONTACT_DETAILS, " "))
    size = len(words.dictionary)
    text, word = np.divmod(distinct(text * size + words.indices.to_numpy()), max(size, 1))
    return as_counter(words.dictionary, np.bincount(word, counts[text], size).astype(int))
