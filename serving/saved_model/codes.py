"""The cell that is meant where a client sends a number for a column of strings, as 7 for the code 007."""

import numpy as np
import pyarrow as pa
import tensorflow as tf

from tfx_linear.data.parsing.numerals import listed_words, parse_numbers
from tfx_linear.features.backends.tensorflow import lookup_table
from tfx_linear.features.encoding import Encoding

_EXACT_IN_FLOAT32 = 2**24
_EXACT_IN_FLOAT64 = 2**53


class Codes(tf.Module):
    def __init__(self, encoding: Encoding) -> None:
        super().__init__()
        cells = _cells(encoding)
        self.cells = tf.constant(list(cells.values()), tf.string).numpy()
        self.places = lookup_table({key: place for place, key in enumerate(cells)}, tf.string) if cells else None

    def __call__(self, columns: tf.Tensor, is_float: tf.Tensor, floats: tf.Tensor, integers: tf.Tensor) -> tf.Tensor:
        """A vector of numbers, each with the index of its feature. Fails on a float that has lost digits."""
        is_whole = (floats == tf.floor(floats)) & (tf.abs(floats) < _EXACT_IN_FLOAT32)
        short = tf.as_string(floats, shortest=True)
        cells = tf.where(
            is_float & ~is_whole, short, tf.as_string(tf.where(is_float, tf.cast(floats, tf.int64), integers))
        )
        is_sure = ~is_float | is_whole | ((floats != tf.floor(floats)) & (tf.strings.to_number(short) == floats))
        if self.places is not None:
            # A float that stands for a listed number need not be equal to it, so floats have keys of their own.
            sent = tf.where(is_float, "f" + tf.as_string(tf.bitcast(floats, tf.int32)), tf.as_string(integers))
            place = self.places.lookup(tf.as_string(columns) + " " + sent)
            cells = tf.where(place < 0, cells, tf.gather(self.cells, tf.maximum(place, 0)))
            is_sure |= place >= 0
        check = tf.Assert(tf.reduce_all(is_sure), ["A code or a date has too many digits for a float. Send bytes."])
        with tf.control_dependencies([check]):
            return tf.identity(cells)


def _cells(encoding: Encoding) -> dict[str, str]:
    """Where a number's plain spelling will not do. A value that training saw goes before a listed missing one."""
    features, csv = encoding.layout.feature_readings(), encoding.layout.origin.csv
    position = {column.name: index for index, column in enumerate(features)}
    cells = {
        key: word
        for index, column in enumerate(features)
        if column.type not in ("number", "image")
        for number, word in listed_words(csv.with_missing(column.missing)).items()
        for key in _keys(index, number, is_rounding_allowed=True)
    }
    levels = [(position[factor.column], level) for factor in encoding.categories for level in factor.levels]
    texts = pa.array([level for _, level in levels], pa.string())
    numbers = parse_numbers(texts, csv.model_copy(update={"missing": []}))[0].to_numpy(zero_copy_only=False)
    # Of several spellings of a number, the shortest comes last and holds.
    for place in sorted(np.flatnonzero(~np.isnan(numbers)), key=lambda place: -len(levels[place][1])):
        (index, level), number = levels[place], float(numbers[place])
        # The reader takes -999.0 for a value where only -999 is listed.
        cell = f"{level}.0" if level in (*csv.missing, *features[index].missing) else level
        for key in _keys(index, number, is_rounding_allowed=not number.is_integer()):
            if cell != f"{number:.0f}" or key in cells:
                cells[key] = cell
    return cells


def _keys(column: int, number: float, is_rounding_allowed: bool) -> list[str]:
    keys = [f"{column} {number:.0f}"] if number.is_integer() and abs(number) < _EXACT_IN_FLOAT64 else []
    if is_rounding_allowed or abs(number) < _EXACT_IN_FLOAT32:
        with np.errstate(over="ignore"):
            keys.append(f"{column} f{np.float32(number).view(np.int32)}")
    return keys
