"""Dates as a file writes them, to ISO 8601, with standard TensorFlow ops. The forms are the file reader's own."""

import re
from collections.abc import Sequence

import tensorflow as tf

from tfx_linear.data.parsing.dates import (
    DIGITS_ALONE,
    DOTTED_DATE,
    EITHER_WAY,
    FORMS,
    MONTHS,
    USUAL_FIRST_YEAR,
    DateStyle,
    has_short_year,
    is_all_digits,
)
from tfx_linear.data.parsing.zones import ZONE

_FIELDS = ("year", "month", "day", "hour", "minute", "second", "half")
_UNWRITTEN = {"year": "1900", "month": "1", "day": "1"}
_MARK = "\x1f"  # Between the fields of a cell that fits a form.
_MONTH_NAME = rf"(?P<month>(?i:{'|'.join(f'{month[:3]}(?:{month[3:]})?' for month in MONTHS)}))"
_WEEKDAY = "(?i:mon|tue|wed|thu|fri|sat|sun)[A-Za-z]*"
_SHORTHANDS = {"%F": "%Y-%m-%d", "%T": "%H:%M:%S", "%R": "%H:%M", "%D": "%m/%d/%y", "%r": "%I:%M:%S %p"}
_NUMBERS = {"m": "month", "d": "day", "e": "day", "H": "hour", "I": "hour", "M": "minute", "S": "second"}
_DIRECTIVES = {
    "%Y": r"(?P<year>[1-9]\d{3})",
    "%y": r"(?P<year>\d\d)",
    "%p": "(?P<half>[AaPp][Mm])",
    "%z": r"(?:Z|[-+]\d\d:?\d\d)?",
    "%Z": f"{ZONE}?",
    ".%f": r"(?:\.\d+)?",
    "%%": "%",
    " ": r"\s*",
    **dict.fromkeys(("%b", "%B", "%h"), _MONTH_NAME),
    **dict.fromkeys(("%a", "%A"), _WEEKDAY),
}


def read_dates(cells: tf.Tensor, date_format: str | None, styles: Sequence[DateStyle]) -> tf.Tensor:
    """Empty for a cell that is no date. The cells are trimmed, and `styles` has an entry for each column."""
    distinct, position = tf.unique(tf.reshape(cells, [-1]))
    usual = _split(distinct, FORMS if date_format else [*FORMS, DIGITS_ALONE])
    if date_format:
        ways = [_split(distinct, _format_patterns(date_format)), usual]
    else:
        ways = [_split(usual, [EITHER_WAY]), _split(usual, [EITHER_WAY], ("year", "day", "month", *_FIELDS[3:]))]
    dates = tf.reshape(_iso(tf.concat(ways, 0)), [2, tf.size(distinct)])
    first, second = tf.unstack(tf.gather(dates, tf.reshape(position, tf.shape(cells)), axis=1), 2)
    if date_format:
        return tf.where(first != "", _in_century(first, styles) if has_short_year(date_format) else first, second)
    unambiguous = tf.where(first == "", second, tf.where((second == "") | (second == first), first, ""))

    def settled(orders: list[bool | None]) -> tf.Tensor:
        in_order = tf.where([bool(order) for order in orders], first, second)
        return tf.where([order is None for order in orders], unambiguous, in_order)

    dotted, others = settled([one.dotted_day_first for one in styles]), settled([one.day_first for one in styles])
    return tf.where(tf.strings.regex_full_match(cells, DOTTED_DATE), dotted, others)


def _in_century(dates: tf.Tensor, styles: Sequence[DateStyle]) -> tf.Tensor:
    first = tf.constant([style.first_year for style in styles])
    years = first + (tf.strings.to_number("0" + tf.strings.substr(dates, 0, 4), tf.int32) - first) % 100
    return tf.as_string(years) + tf.strings.regex_replace(dates, r"^\d{4}", "")


def _format_patterns(date_format: str) -> list[str]:
    """A format with a rare directive has no pattern, and its dates fail the request."""
    for short, long in _SHORTHANDS.items():
        date_format = date_format.replace(short, long)
    digits = r"\d\d" if is_all_digits(date_format) else r" ?\d\d?"
    known = _DIRECTIVES | {f"%{letter}": f"(?P<{field}>{digits})" for letter, field in _NUMBERS.items()}
    pieces = re.findall(r"\.%f|%.?|.", date_format)
    pattern = "".join(known.get(piece) or re.escape(piece) for piece in pieces)
    fields = re.findall(r"\?P<(\w+)>", pattern)
    is_readable = all(piece in known for piece in pieces if "%" in piece) and len(set(fields)) == len(fields)
    return [f"^{pattern}$"] if is_readable else []


def _split(texts: tf.Tensor, forms: Sequence[str], order: Sequence[str] = _FIELDS) -> tf.Tensor:
    """A text that fits one of the forms becomes its fields, and then fits no other."""
    for form in forms:
        groups = re.compile(form).groupindex
        fields = (f"\\{groups[name]}" if name in groups else _UNWRITTEN.get(name, "") for name in order)
        texts = tf.strings.regex_replace(texts, form, _MARK.join(fields))
    return texts


def _iso(split: tf.Tensor) -> tf.Tensor:
    fits = tf.strings.regex_full_match(split, _MARK.join([r"\d+", r" ?\w+", *[r" ?\d*"] * 4, r"\w*"]))
    split = tf.strings.lower(tf.where(fits, split, _MARK * (len(_FIELDS) - 1)))
    fields = tf.reshape(tf.compat.v1.strings.split(split, _MARK).values, [-1, len(_FIELDS)])
    numbers = tf.strings.to_number("0" + tf.strings.regex_replace(fields[:, :6], r"\D", ""), tf.int32)
    year, month, day, hour, minute, second = tf.unstack(numbers, 6, axis=1)
    named = tf.strings.substr(fields[:, 1:2], 0, 3) == [name[:3] for name in MONTHS]
    month += tf.reduce_sum(tf.cast(named, tf.int32) * tf.range(1, 13), axis=1)
    century = tf.where(year < USUAL_FIRST_YEAR % 100, 2000, 1900)  # As strptime has it.
    year += tf.where(tf.strings.length(fields[:, 0]) == 2, century, 0)
    half = fields[:, 6]
    hour = tf.where((half != "") & (hour <= 12), hour % 12 + tf.where(half == "pm", 12, 0), hour)
    is_leap = (year % 4 == 0) & ((year % 100 != 0) | (year % 400 == 0))
    length = tf.where(month == 2, tf.where(is_leap, 29, 28), 30 + (month + month // 8) % 2)
    exists = (month >= 1) & (month <= 12) & (day >= 1) & (day <= length) & (hour < 24) & (minute < 60) & (second < 60)
    rest = tf.as_string(tf.stack([month, day, hour, minute, second], axis=1), width=2, fill="0")
    written = tf.as_string(year, width=4, fill="0") + tf.strings.reduce_join(["-", "-", " ", ":", ":"] + rest, axis=1)
    return tf.where(fits & exists, written, "")
