"""A client's cells, read as `data.parsing.conversion` reads a file's, with standard TensorFlow ops."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from functools import cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import tensorflow as tf

from tfx_linear.data.parsing.cells import MISSING_WORDS, NO_BREAK, SPACES
from tfx_linear.data.parsing.notations import Notation, marks_of, number_pattern, rewrites
from tfx_linear.data.parsing.numerals import listed_numbers
from tfx_linear.data.parsing.respellings import AS_WRITTEN, Spelling
from tfx_linear.data.schema.layout import Layout, Reading
from tfx_linear.features.backends.tensorflow import compositions
from tfx_linear.serving.saved_model.dates import read_dates
from tfx_linear.serving.saved_model.durations import read_durations

_LAST_CASED_LETTER = 0x1E943
# These need no reading, which would treble the time of a request. Whether 29 February exists takes more than a pattern.
_PLAIN_DATE = (
    r"\d{4}-((0[1-9]|1[0-2])-(0[1-9]|1\d|2[0-8])|(0[13-9]|1[0-2])-(29|30)|(0[13578]|1[02])-31)"
    r"( ([01]\d|2[0-3]):[0-5]\d:[0-5]\d)?"
)


class CellReader:
    """Its methods take the cells of one type as a matrix, with the layout's features of that type as the columns."""

    def __init__(self, layout: Layout) -> None:
        self._csv = layout.origin.csv
        self._readings = layout.feature_readings()
        self._notations = [reading.notation for reading in self._of_type("number")]

    @property
    def alters_read_rows(self) -> bool:
        """Whether a second reading could differ, as that of 2024-01-02 does under %Y-%d-%m."""
        has_missing = self._csv.missing or any(reading.missing for reading in self._readings)
        return bool(has_missing or self._csv.date_format) or marks_of(self._csv) != (".", "")

    def __call__(self, cells: Mapping[str, tf.Tensor]) -> dict[str, tf.Tensor]:
        readers: dict[str, Callable[[tf.Tensor], tf.Tensor]]
        readers = {"number": self.numbers, "category": self._categories, "date": self._dates, "text": self._texts}
        return {kind: readers[kind](matrix) if kind in readers else matrix for kind, matrix in cells.items()}

    def numbers(self, values: tf.Tensor, precision: type[np.floating] = np.float64) -> tf.Tensor:
        """NaN for the listed numbers, which are looked for as they come out in the precision that they were sent in."""
        listed = [listed_numbers(self._csv.with_missing(one.missing), one.notation) for one in self._of_type("number")]
        if not any(listed):
            return values
        most = max(map(len, listed))
        exact = np.array([[*numbers, *[np.nan] * (most - len(numbers))] for numbers in listed])
        with np.errstate(over="ignore"):
            sent = np.where(exact.astype(precision) == 0, exact, exact.astype(precision))
        return tf.where(tf.reduce_any(values[..., None] == sent, axis=2), tf.constant(np.nan, tf.float64), values)

    def parse_numbers(self, texts: tf.Tensor, columns: tf.Tensor) -> tf.Tensor:
        """Of numbers sent as text: a vector, with the index of each one's number column."""
        cells = _blank_out(_trim(texts), [*MISSING_WORDS, *self._csv.missing])
        cells = self._without_own_missing(cells, "number", columns)
        numbers = tf.fill(tf.shape(cells), tf.constant(np.nan, tf.float64))
        for notation in dict.fromkeys(self._notations):
            is_its = tf.gather([notation == other for other in self._notations], columns)
            numbers = tf.where(is_its, self._in_notation(tf.where(is_its, cells, ""), notation), numbers)
        fault = "A number column was given text that is neither a number nor missing:"
        with _refusing(cells, ~tf.math.is_nan(numbers), fault):
            return tf.identity(numbers)

    def _in_notation(self, cells: tf.Tensor, notation: Notation) -> tf.Tensor:
        """NaN for a cell that does not fit."""
        plain, (decimal, marks) = cells, marks_of(self._csv, notation)
        for pattern, replacement in rewrites(notation):
            plain = tf.strings.regex_replace(plain, pattern, replacement)
        fits = tf.strings.regex_full_match(plain, number_pattern(decimal, marks))
        if marks:
            plain = tf.strings.regex_replace(plain, _one_of(marks), "")
        numbers = tf.strings.to_number(tf.where(fits, tf.strings.regex_replace(plain, ",", "."), "nan"), tf.float64)
        return tf.where(fits, numbers, read_durations(cells, notation.clock)) if notation.clock else numbers

    def _categories(self, cells: tf.Tensor) -> tf.Tensor:
        """The transform graph sees to spaces, letter case and 12.0, which need no key."""
        if self._csv.missing or any(reading.missing for reading in self._of_type("category")):
            cells = self._texts(tf.strings.regex_replace(cells, NO_BREAK, " "), "category")
        if self._csv.decimal == ",":
            cells = tf.strings.regex_replace(_trim(cells), r"^(-?\d+),0+$", r"\1")
        return _respelled(cells, [reading.spelling for reading in self._of_type("category")])

    def _texts(self, cells: tf.Tensor, kind: str = "text") -> tf.Tensor:
        cells = self._without_own_missing(cells, kind, np.arange(len(self._of_type(kind))))
        return _blank_out(cells, self._csv.missing) if self._csv.missing else cells

    def _without_own_missing(self, cells: tf.Tensor, kind: str, columns: tf.Tensor | np.ndarray) -> tf.Tensor:
        """`columns` has the index of each cell's column among those of its type."""
        lists = [tuple(reading.missing) for reading in self._of_type(kind)]
        for missing in filter(None, dict.fromkeys(lists)):
            is_listed = tf.gather([missing == other for other in lists], columns)
            cells = tf.where(is_listed, _blank_out(cells, missing), cells)
        return cells

    def _of_type(self, kind: str) -> list[Reading]:
        return [reading for reading in self._readings if reading.type == kind]

    def _dates(self, cells: tf.Tensor) -> tf.Tensor:
        cells = self._texts(cells, "date")
        is_plain = tf.strings.regex_full_match(cells, _PLAIN_DATE) & (not self._csv.date_format)
        others = _blank_out(_trim(tf.where(is_plain, "", cells)), MISSING_WORDS)
        dates = read_dates(others, self._csv.date_format, [reading.date_style for reading in self._of_type("date")])
        with _refusing(others, dates != "", "A date must exist, and be written as in the files or as YYYY-MM-DD:"):
            return tf.where(is_plain, cells, dates)


def _respelled(cells: tf.Tensor, spellings: list[Spelling]) -> tf.Tensor:
    """Patterns are slow, so each sees only its own columns."""
    if set(spellings) <= {AS_WRITTEN}:
        return cells
    places = {one: [at for at, its in enumerate(spellings) if its == one] for one in spellings}
    parts = []
    for spelling, columns in places.items():
        part = tf.gather(cells, columns, axis=1)
        if steps := spelling.rewrites():
            part = tf.strings.regex_replace(_trim(part), r"^(\d+)\.0+$", r"\1")
        for pattern, replacement in steps:
            part = tf.strings.regex_replace(part, pattern, replacement)
        parts.append(part)
    return tf.gather(tf.concat(parts, 1), np.argsort(np.concatenate(list(places.values()))), axis=1)


def _refusing(cells: tf.Tensor, fits: tf.Tensor, message: str) -> tf.control_dependencies:
    unfit = tf.gather_nd(cells, tf.where(~fits & (cells != "")))
    return tf.control_dependencies([tf.Assert(tf.size(unfit) == 0, [message, unfit])])


def _trim(cells: tf.Tensor) -> tf.Tensor:
    return tf.strings.regex_replace(cells, f"^{_one_of(SPACES)}+|{_one_of(SPACES)}+$", "")


def _blank_out(cells: tf.Tensor, missing: Sequence[str]) -> tf.Tensor:
    forms = sorted({form for word in missing for form in compositions(word.strip(SPACES))})
    words = "|".join("".join(_one_of(_cases().get(letter, letter)) for letter in form) for form in forms)
    return tf.strings.regex_replace(cells, f"^{_one_of(SPACES)}*(?:{words}){_one_of(SPACES)}*$", "")


def _one_of(letters: str) -> str:
    return "[" + "".join(f"\\x{{{ord(letter):x}}}" for letter in letters) + "]"


@cache
def _cases() -> dict[str, str]:
    """The letters that Arrow takes for each letter. TensorFlow and its patterns differ, as on the Turkish İ."""
    letters = "".join(filter(str.isprintable, map(chr, range(_LAST_CASED_LETTER + 1))))
    alike: dict[str, str] = defaultdict(str)
    for letter, lower in zip(letters, pc.utf8_lower(pa.scalar(letters)).as_py(), strict=True):
        if letter != lower:
            alike[lower] += letter
    return {letter: lower + others for lower, others in alike.items() for letter in lower + others}
