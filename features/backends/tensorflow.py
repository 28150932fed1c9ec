"""The primitives as standard TensorFlow ops, on one matrix per column type."""

import math
from collections.abc import Mapping, Sequence
from functools import cached_property

import numpy as np
import tensorflow as tf

from tfx_linear.data.parsing.cells import NO_BREAK, OUTER_SPACES
from tfx_linear.data.parsing.words import ALONE, BETWEEN_WORDS, UNSPACED_LETTER
from tfx_linear.data.schema.layout import Layout
from tfx_linear.features.backends.primitives import DATE_PARTS, DatePartName, Vocabularies, compositions
from tfx_linear.features.summary import names_of
from tfx_linear.models.rows import Words

# A zone after the time is passed over: the month, weekday and hour are the ones written.
ISO_DATE = r"^\s*(\d{4})-(0[1-9]|1[0-2])-(0[1-9]|[12]\d|3[01])(?:[T ]([01]\d|2[0-3]):(\d\d)(?::(\d\d))?.*)?\s*$"
_NUL = "\uffff"


class TensorFlowBackend:
    def __init__(self, matrices: Mapping[str, tf.Tensor], layout: Layout) -> None:
        """A missing number is NaN, and a missing string is empty."""
        self._matrices, self._layout = matrices, layout

    def numbers(self, columns: Sequence[str]) -> tf.Tensor:
        return self._columns(self._numbers, columns, "number", "date")

    def pixels(self, column: str) -> tf.Tensor:
        return self._matrices["image"]

    def is_missing(self, values: tf.Tensor) -> tf.Tensor:
        return tf.cast(tf.math.is_nan(values), tf.float64)

    def fill(self, values: tf.Tensor, fills: np.ndarray) -> tf.Tensor:
        return tf.where(tf.math.is_nan(values), fills, values)

    def scale(self, values: tf.Tensor, centres: np.ndarray, scales: np.ndarray) -> tf.Tensor:
        return (values - centres) / scales

    def waves(self, values: tf.Tensor, frequencies: np.ndarray, phases: np.ndarray, amplitude: float) -> tf.Tensor:
        return tf.cos(tf.cast(values, tf.float32) @ frequencies + phases) * amplitude

    def bin(self, values: tf.Tensor, edges: Sequence[Sequence[float]]) -> tf.Tensor:
        counts = np.array(list(map(len, edges)), np.int64)
        padded = np.array([[*its, *[np.inf] * (counts.max() + 1 - len(its))] for its in edges], np.float64)
        bins = tf.transpose(tf.searchsorted(padded, tf.transpose(values), "right", tf.int64))
        return tf.where(tf.math.is_nan(values), counts + 1, tf.minimum(bins, counts))

    def date_part(self, column: str, part: DatePartName) -> tf.Tensor:
        return self._columns(self._dates[part], [column], "date")

    def look_up(self, columns: Sequence[str], vocabularies: Vocabularies) -> tf.Tensor:
        cells = self._columns(self._matrices["category"], columns, "category")
        distinct, position = tf.unique(tf.reshape(cells, [-1]))  # Folding is slow, so each spelling is folded once.
        column = tf.range(len(columns), dtype=tf.int64)
        index = _find(vocabularies, _fold(distinct), tf.reshape(position, tf.shape(cells)), column)
        return tf.where(index < 0, vocabularies.sizes, index)

    def words(self, columns: Sequence[str], vocabularies: Vocabularies) -> Words:
        cells, count = self._columns(self._matrices["text"], columns, "text"), int(vocabularies.sizes.sum())
        found, cell = _split_words(tf.reshape(cells, [-1]))
        row, column = cell // len(columns), cell % len(columns)
        index = _find(vocabularies, found, tf.range(tf.size(found)), column)
        pairs = tf.boolean_mask(row * count + tf.gather(vocabularies.starts, column) + index, index >= 0)
        pairs = tf.sort(tf.unique(pairs).y)
        firsts = tf.range(tf.shape(cells, tf.int64)[0] + 1) * count
        return Words(pairs % count, tf.searchsorted(pairs, firsts, out_type=tf.int64))

    def combine(self, codes: tf.Tensor, sizes: Sequence[int], groups: Sequence[Sequence[int]]) -> tf.Tensor:
        # A short group is padded with its first column, at a stride of 0.
        columns, strides = np.zeros((2, len(groups), max(map(len, groups))), np.int64)
        for at, group in enumerate(groups):
            columns[at], columns[at, : len(group)] = group[0], group
            strides[at, : len(group)] = [math.prod(sizes[one] for one in group[1 + k :]) for k in range(len(group))]
        chosen, limits = tf.gather(codes, columns, axis=1), np.array(sizes, np.int64)[columns]
        unknown = limits[:, 0] * strides[:, 0]
        return tf.where(tf.reduce_all(chosen < limits, axis=2), tf.reduce_sum(chosen * strides, axis=2), unknown)

    def take(self, matrix: tf.Tensor, positions: Sequence[int]) -> tf.Tensor:
        return matrix if list(positions) == list(range(matrix.shape[1])) else tf.gather(matrix, positions, axis=1)

    def join(self, matrices: Sequence[tf.Tensor]) -> tf.Tensor:
        if not matrices:
            return tf.zeros([tf.shape(next(iter(self._matrices.values())))[0], 0], tf.float64)
        narrowest = min((one.dtype for one in matrices), key=lambda dtype: dtype.size)
        return tf.concat([tf.cast(one, narrowest) for one in matrices], axis=1)

    def _columns(self, matrix: tf.Tensor, columns: Sequence[str], *types: str) -> tf.Tensor:
        """Of a matrix that has all features of these types."""
        position = {name: at for at, name in enumerate(name for one in types for name in names_of(self._layout, one))}
        return self.take(tf.ensure_shape(matrix, [None, len(position)]), [position[name] for name in columns])

    @cached_property
    def _numbers(self) -> tf.Tensor:
        numbers = [self._matrices["number"]] if "number" in self._matrices else []
        return self.join(numbers + ([self._dates["days"]] if "date" in self._matrices else []))

    @cached_property
    def _dates(self) -> dict[str, tf.Tensor]:
        """The days, and each part. A cell that is neither empty nor a date fails the call."""
        cells = self._matrices["date"]
        distinct, position = tf.unique(tf.reshape(cells, [-1]))
        present = tf.strings.regex_full_match(distinct, ISO_DATE)
        unreadable = tf.boolean_mask(distinct, ~present & ~tf.strings.regex_full_match(distinct, r"\s*"))
        check = tf.Assert(tf.size(unreadable) == 0, ["A date must be YYYY-MM-DD or YYYY-MM-DD HH:MM:SS:", unreadable])
        with tf.control_dependencies([check]):
            readable = tf.where(present, distinct, "1970-01-01")
        year, month, day, hour, minute, second = (
            tf.strings.to_number(tf.strings.regex_replace(readable, ISO_DATE, f"0\\{group}"), tf.int64)
            for group in range(1, 7)
        )
        days = _days_since_1970(year, month, day)
        time_of_day = tf.cast(hour * 3600 + minute * 60 + second, tf.float64) / 86400

        def spread(values: tf.Tensor, missing: float) -> tf.Tensor:
            filled = tf.where(present, values, tf.constant(missing, values.dtype))
            return tf.reshape(tf.gather(filled, position), tf.shape(cells))

        codes = zip(DATE_PARTS.items(), (month - 1, (days + 3) % 7, hour), strict=True)
        parts: dict[str, tf.Tensor] = {name: spread(code, len(levels)) for (name, levels), code in codes}
        return parts | {"days": spread(tf.cast(days, tf.float64) + time_of_day, np.nan)}


def lookup_table(mapping: Mapping[str, int] | Mapping[int, int], key_dtype: tf.DType) -> tf.lookup.StaticHashTable:
    """Gives -1 for a key that it lacks."""
    keys, values = tf.constant(list(mapping), key_dtype), tf.constant(list(mapping.values()), tf.int64)
    return tf.lookup.StaticHashTable(tf.lookup.KeyValueTensorInitializer(keys, values), default_value=-1)


def _find(vocabularies: Vocabularies, values: tf.Tensor, position: tf.Tensor, column: tf.Tensor) -> tf.Tensor:
    """The index of `values[position]` in the vocabulary of its column, or -1."""
    ids = {value.replace("\0", _NUL): at for at, value in enumerate(vocabularies.values.to_pylist())}
    id_table = lookup_table({form: at for value, at in ids.items() for form in compositions(value)} | ids, tf.string)
    indices = lookup_table(dict(zip(vocabularies.keys.tolist(), vocabularies.indices.tolist(), strict=True)), tf.int64)
    return indices.lookup(tf.gather(id_table.lookup(values), position) * len(vocabularies.sizes) + column)


def _lower(texts: tf.Tensor) -> tf.Tensor:
    """TensorFlow would end a text at a NUL, so that becomes a code point which is no character."""
    return tf.strings.lower(tf.strings.regex_replace(texts, r"\x00", _NUL), encoding="utf-8")


def _fold(values: tf.Tensor) -> tf.Tensor:
    trimmed = tf.strings.regex_replace(tf.strings.regex_replace(values, NO_BREAK, " "), OUTER_SPACES, "")
    return _lower(tf.strings.regex_replace(trimmed, r"^(-?\d+)\.0+$", r"\1"))


def _split_words(texts: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """As `data.parsing.words.split_words`."""
    spaced = tf.strings.regex_replace(_lower(texts), BETWEEN_WORDS, " ")
    split = tf.compat.v1.strings.split(tf.strings.regex_replace(spaced, ALONE, r" \1 "))
    single, row = split.values, split.indices[:, 0]
    unspaced = tf.strings.regex_full_match(single, UNSPACED_LETTER)
    paired = unspaced[:-1] & unspaced[1:] & tf.equal(row[:-1], row[1:])
    pairs = tf.boolean_mask(single[:-1], paired) + tf.boolean_mask(single[1:], paired)
    return tf.concat([single, pairs], 0), tf.concat([row, tf.boolean_mask(row[1:], paired)], 0)


def _days_since_1970(year: tf.Tensor, month: tf.Tensor, day: tf.Tensor) -> tf.Tensor:
    # In a year that starts in March, the leap day comes last and the months' lengths follow one formula.
    year -= tf.cast(month <= 2, tf.int64)
    day_of_year = (153 * ((month + 9) % 12) + 2) // 5 + day - 1
    return 365 * year + year // 4 - year // 100 + year // 400 + day_of_year - 719468
