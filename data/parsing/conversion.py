"""Cells to typed values. A cell that does not fit its column is refused here, for training and prediction alike."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import pyarrow as pa

from tfx_linear.data import limits
from tfx_linear.data.formats.table import RawBatch
from tfx_linear.data.names import quoted
from tfx_linear.data.parsing.cells import (
    MISSING_WORDS,
    as_floats,
    blank_out,
    clean,
    count_texts,
    distinct_texts,
    encode,
    is_numeric,
    is_true,
    matches,
    spell_categories,
    trim,
)
from tfx_linear.data.parsing.dates import (
    DOTTED_DATE,
    DateStyle,
    format_dates,
    have_short_years,
    parse_dates,
    plain_date,
    settled_dates,
)
from tfx_linear.data.parsing.notations import THIN_SPACES, Notation, common_sign, marks_of
from tfx_linear.data.parsing.numerals import DRESSED, EXACT, INFINITY, PLAIN, parse_numbers, units_of
from tfx_linear.data.parsing.respellings import Spelling, respell
from tfx_linear.data.schema.layout import Reading
from tfx_linear.spec.errors import InputError
from tfx_linear.spec.keys import CsvSpec

MOST_REASONS = 10
LONGEST_REMEMBERED = 100
_TWO_WAYS = re.compile(r"(?<![\d.,])[1-9]\d{0,2}[,.]\d{3}(?![\d.,])")
_FIRST = pa.array([0], pa.int32())

type Converted = tuple[pa.Array, np.ndarray | None]


def convert(cells: pa.Array, reading: Reading, csv: CsvSpec) -> Converted:
    """The typed values, with strings dictionary-encoded, and which cells do not fit, if any. Those become null."""
    if reading.type == "image":
        return cells, None
    csv = csv.with_missing(reading.missing)
    cells = as_floats(cells) if pa.types.is_duration(cells.type) else cells
    if len(cells) == 1:
        return _convert_one(cells, reading, csv)
    return _convert(cells, reading.type, reading.notation, reading.date_style, reading.spelling, csv)


def _convert_one(cells: pa.Array, reading: Reading, csv: CsvSpec) -> Converted:
    """A row that is scored alone has no time for Arrow's kernels, and its words have mostly come before."""
    cell = cells[0].as_py()
    if reading.type == "number" and not csv.missing and is_numeric(cells) and abs(cell or 0) <= limits.MAGNITUDE:
        return as_floats(cells), None
    if reading.type == "date" and not (csv.missing or csv.date_format) and (date := plain_date(cell)):
        return pa.DictionaryArray.from_arrays(_FIRST, pa.array([date], pa.string()), safe=False), None
    how = reading.type, reading.notation, reading.date_style, reading.spelling, csv
    is_short = not isinstance(cell, float) and len(str(cell)) <= LONGEST_REMEMBERED
    return _remembered(cell, *how) if is_short else _convert(cells, *how)


@lru_cache(maxsize=8192)
def _remembered(
    cell: str | int | None, kind: str, notation: Notation, style: DateStyle, spelling: Spelling, csv: CsvSpec
) -> Converted:
    return _convert(
        pa.array([cell], pa.int64() if isinstance(cell, int) else pa.string()), kind, notation, style, spelling, csv
    )


def _convert(
    cells: pa.Array, kind: str, notation: Notation, style: DateStyle, spelling: Spelling, csv: CsvSpec
) -> Converted:
    if kind == "number":
        return parse_numbers(cells, csv, notation)
    texts, indices = distinct_texts(cells)
    if kind == "category":
        values = respell(spell_categories(texts, tuple(csv.missing), csv.decimal), spelling)
        return encode(values, indices), _rounded_codes(cells)
    texts = clean(texts, csv.missing)
    if kind == "text":
        return encode(texts, indices), None
    texts = blank_out(texts, MISSING_WORDS)
    seconds = settled_dates(texts, csv.date_format, style)
    bad = is_true(pa.array(np.isnan(seconds) & is_true(texts.is_valid())).take(indices))
    return encode(format_dates(seconds), indices), bad if bad.any() else None


def _rounded_codes(cells: pa.Array) -> np.ndarray | None:
    if cells.type != pa.float64():
        return None
    sizes = np.abs(cells.to_numpy(zero_copy_only=False))
    return rounded if (rounded := (sizes > EXACT) & np.isfinite(sizes)).any() else None


@dataclass(frozen=True)
class Converter:
    """Converts the batches of one file."""

    file: str
    positions: dict[str, int]
    csv: CsvSpec
    header_line: int = 0
    label: str | None = None
    types_are_held: bool = False  # So that a change of type is no way out.

    def typed(self, rows: RawBatch, readings: Iterable[Reading]) -> dict[str, pa.Array]:
        columns: dict[str, pa.Array] = {}
        reasons: list[str] = []
        for reading in readings:
            cells = rows.columns[self.positions[reading.name]]
            columns[reading.name], bad = convert(cells, reading, self.csv)
            if bad is not None and len(reasons) < MOST_REASONS:
                row = int(bad.argmax())
                is_shared = columns[reading.name].null_count == len(cells) and _have_one_unit(cells.filter(bad))
                cell = str(cells[row].as_py()).strip()
                reasons.append(self._refusal(cell, int(rows.lines[row]), reading, is_shared))
        if reasons:
            raise InputError(*reasons)
        return columns

    def _refusal(self, cell: str, line: int, reading: Reading, is_shared: bool) -> str:
        """`is_shared` says that all cells have this one's unit."""
        column = f"{self.file}:{line} column {quoted(reading.name)}"
        if reading.type == "category":
            return (
                f"{column} holds codes, but this row has the float {cell},"
                " which has lost their last digits.\n  Load or store the column as integers or as text."
            )
        advice = (
            self._number_advice(cell, reading, is_shared)
            if reading.type == "number"
            else self._date_advice(cell, reading)
        )
        if advice is None:
            advice = self._usual_advice(reading)
            if self.header_line and line == self.header_line + 1:
                advice += (
                    " If this is a units row or the second row of the header, remove it, or pass over both with"
                    " data.csv.skip_rows and give the names under data.csv.columns."
                )
            elif not self.header_line and self.csv.columns and line == self.csv.skip_rows + 1:
                advice += f" If this line is a header, set data.csv.skip_rows to {line}."
        holds = "times" if reading.clock else f"{reading.type}s"
        return f"{column} holds {holds}, but this row has {quoted(cell)}.\n  {advice}"

    def _usual_advice(self, reading: Reading) -> str:
        if self.types_are_held:
            return "Correct the cell, or list the value under data.csv.missing."
        return f"Correct the cell, list the value under data.csv.missing, or {self._as_category(reading)}."

    def _as_category(self, reading: Reading) -> str:
        if reading.name == self.label:
            return "choose a model.type that predicts classes"
        return f"set features.types.{reading.name} to category"

    def _number_advice(self, cell: str, reading: Reading, is_shared: bool) -> str | None:
        text = pa.array([cell])
        if matches(text, INFINITY)[0] or (matches(text, PLAIN)[0] and abs(float(cell)) > limits.MAGNITUDE):
            return f"Infinity, or a number beyond {limits.MAGNITUDE:g}, cannot be fitted. {self._usual_advice(reading)}"
        if reading.clock or not matches(text, DRESSED)[0]:
            return None
        units = units_of(text)
        otherwise = "." if self.types_are_held else f". If these are codes, {self._as_category(reading)}."
        if not units or units == [reading.unit] or (common_sign(units) and _TWO_WAYS.search(cell) and not reading.unit):
            return (self._mark_advice(cell, reading) or "Write the number plainly, as in -12.5") + otherwise
        sign = f"It has the unit or currency sign {quoted(units[0])}. Remove that"
        if self.types_are_held or reading.unit:
            return sign + otherwise
        if not is_shared:
            return f"{sign}, since not all cells have it. If it marks a negative, as CR may, write a minus{otherwise}"
        return f"{sign}, or set features.types.{reading.name} to number to drop a sign that all cells share{otherwise}"

    def _mark_advice(self, cell: str, reading: Reading) -> str | None:
        decimal, thousands = marks_of(self.csv, reading.notation)
        if reading.comma_too:
            return "The column has decimal points and commas, so that is ambiguous. Write it plainly, as in -1234.5"
        if reading.decimal and not _TWO_WAYS.search(cell) and re.search(r"\d[.,]\d", cell):
            return f"The column's numbers are read as in 1{thousands[:1]}234{decimal}5. Write this one so too"
        return _key_advice(cell, decimal)

    def _date_advice(self, cell: str, reading: Reading) -> str | None:
        text = pa.array([cell])
        if self.csv.date_format:
            return f"It does not fit data.csv.date_format ({self.csv.date_format}). {self._usual_advice(reading)}"
        if have_short_years(text)[0]:
            return (
                "With a year of two digits, the order of day, month and year is ambiguous. Set data.csv.date_format,"
                f" such as {_formats(cell, '%y')}."
            )
        dates = parse_dates(text, None)
        if np.isnan(dates.day_first[0]) and np.isnan(dates.month_first[0]):
            return None
        slashed, dotted, _ = reading.date_style
        day_first = dotted if re.match(DOTTED_DATE, cell) else slashed
        if day_first is not None:
            return f"Other dates have the {'day' if day_first else 'month'} first. Write this so, or as YYYY-MM-DD."
        doubt = "That date is ambiguous: day first or month first?"
        if slashed is None and dotted is None:
            return f"{doubt} Set data.csv.date_format to {_formats(cell, '%Y')}."
        return f"{doubt} The column's dates with other marks do not tell. Write it as they are, or as YYYY-MM-DD."


def _have_one_unit(cells: pa.Array) -> bool:
    return len(units_of(trim(count_texts(cells)[0]))) == 1


def _formats(cell: str, year: str) -> str:
    mark = re.sub(r"[^-/. ]", "", cell)[0]
    time = ["", " %H:%M", " %H:%M:%S"][min(cell.count(":"), 2)]
    if re.search("[A-Za-z]{3}", cell):
        return f'"%d{mark}%b{mark}{year}{time}"'
    return f'"%d{mark}%m{mark}{year}{time}" or "%m{mark}%d{mark}{year}{time}"'


def _key_advice(cell: str, decimal: str) -> str | None:
    marks = re.findall(rf"[,.'’_{THIN_SPACES}](?=\d)", re.sub(r"^[^\d.,]+", "", cell))
    if not marks or (marks == ["."] == [decimal] and not _TWO_WAYS.search(cell)):
        return None
    first, last = (" " if mark in THIN_SPACES else mark for mark in (marks[0], marks[-1]))
    if first != last:
        return f'It has marks between thousands. Set data.csv.thousands to "{first}" and data.csv.decimal to "{last}"'
    if len(marks) > 1 or first not in ",.":
        return f'It has marks between thousands. Set data.csv.thousands to "{first}"'
    key = f'set data.csv.decimal to "{first}"'
    if _TWO_WAYS.search(cell):
        return f'For a mark between thousands, set data.csv.thousands to "{first}". For a decimal mark, {key}'
    return f"For a decimal {'comma' if first == ',' else 'point'}, {key}"
