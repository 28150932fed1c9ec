"""ISO 8601 dates and times, read with standard TensorFlow ops."""

from dataclasses import dataclass

import numpy as np
import tensorflow as tf

# A zone after the time is passed over: the month, weekday and hour are the ones written.
PATTERN = r"^\s*(\d{4})-(0[1-9]|1[0-2])-(0[1-9]|[12]\d|3[01])(?:[T ]([01]\d|2[0-3]):(\d\d)(?::(\d\d))?.*)?\s*$"
PART_LEVELS = {
    "month": ["Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"],
    "weekday": ["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"],
    "hour": [str(hour) for hour in range(24)],
}


@dataclass(frozen=True)
class Dates:
    days: tf.Tensor  # float64 since 1970-01-01, NaN where missing
    parts: dict[str, tf.Tensor]  # int64 indices into PART_LEVELS, and one past the end where missing


def parse(cells: tf.Tensor | np.ndarray) -> Dates:
    """Empty cells are missing. Any other cell that is not a date fails the call."""
    flat = tf.reshape(cells, [-1])
    distinct, position = tf.unique(flat)
    present = tf.strings.regex_full_match(distinct, PATTERN)
    unreadable = tf.boolean_mask(distinct, ~present & ~tf.strings.regex_full_match(distinct, r"\s*"))
    check = tf.Assert(tf.size(unreadable) == 0, ["A date must be YYYY-MM-DD or YYYY-MM-DD HH:MM:SS:", unreadable])
    with tf.control_dependencies([check]):
        readable = tf.where(present, distinct, "1970-01-01")
    year, month, day, hour, minute, second = (
        tf.strings.to_number(tf.strings.regex_replace(readable, PATTERN, f"0\\{group}"), tf.int64)
        for group in range(1, 7)
    )
    days = _days_since_1970(year, month, day)
    time_of_day = tf.cast(hour * 3600 + minute * 60 + second, tf.float64) / 86400
    parts = {"month": month - 1, "weekday": (days + 3) % 7, "hour": hour}

    def spread(values: tf.Tensor, missing: float) -> tf.Tensor:
        filled = tf.where(present, values, tf.constant(missing, values.dtype))
        return tf.reshape(tf.gather(filled, position), tf.shape(cells))

    return Dates(
        spread(tf.cast(days, tf.float64) + time_of_day, np.nan),
        {name: spread(part, len(PART_LEVELS[name])) for name, part in parts.items()},
    )


def _days_since_1970(year: tf.Tensor, month: tf.Tensor, day: tf.Tensor) -> tf.Tensor:
    # In a year that starts in March, the leap day comes last and the months' lengths follow one formula.
    year -= tf.cast(month <= 2, tf.int64)
    day_of_year = (153 * ((month + 9) % 12) + 2) // 5 + day - 1
    return 365 * year + year // 4 - year // 100 + year // 400 + day_of_year - 719468
