"""Times of day and lengths of time to seconds, with standard TensorFlow ops. The forms are the file reader's own."""

import re

import numpy as np
import tensorflow as tf

from tfx_linear.data.parsing.durations import FIELDS, MARKS, WRITTEN, Clock, clock_rewrites, total_seconds


def read_durations(cells: tf.Tensor, clock: Clock) -> tf.Tensor:
    """NaN for a cell that is none. The cells are trimmed."""
    for pattern, replacement in clock_rewrites(clock):
        cells = tf.strings.regex_replace(cells, pattern, replacement)
    fits = tf.strings.regex_full_match(cells, WRITTEN) & tf.strings.regex_full_match(cells, FIELDS)
    cells = tf.where(fits, cells, "0:00")

    def field(name: str) -> tf.Tensor:
        # A replacement can name only the first nine groups.
        found = tf.strings.regex_replace(cells, re.sub(rf"\(\?P<(?!{name}>)\w+>", "(?:", FIELDS), r"\1")
        return tf.cast(found != "", tf.float64) if name in MARKS else tf.strings.to_number("0" + found, tf.float64)

    return tf.where(fits, total_seconds(field), tf.constant(np.nan, tf.float64))
