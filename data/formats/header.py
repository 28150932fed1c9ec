"""What the first lines of a text file say: its delimiter, its column names, and where the rows start."""

import csv as python_csv
import re
from collections import Counter
from dataclasses import dataclass
from itertools import islice

from tfx_linear.data import limits
from tfx_linear.data.formats.records import Dialect
from tfx_linear.data.names import Names, counted, quoted, tidy
from tfx_linear.spec.errors import InputError
from tfx_linear.spec.keys import CsvSpec

DELIMITERS = ",;\t|"
SAMPLE_ROWS = 50
NO_HEADER_ADVICE = "If the file has no header, give the names under data.csv.columns."
TWO_ROWS_ADVICE = "If the header has two rows, pass over them with data.csv.skip_rows, and set data.csv.columns."
ABOVE_HEADER_ADVICE = "If a title or notes stand above the header, set data.csv.skip_rows"

python_csv.field_size_limit(max(python_csv.field_size_limit(), 2 * limits.ROW_BYTES))


class OtherWidth(InputError):
    """Rows with more or fewer cells than the spec has names."""


@dataclass(frozen=True)
class Header:
    names: list[str]  # Without those of trailing separators.
    dialect: Dialect
    width: int  # The cells of a row, those after trailing separators included.
    line: int  # 0 where the spec gives the names.
    lines_above_rows: int
    notices: tuple[str, ...] = ()  # What was assumed.


@dataclass(frozen=True)
class _Row:
    cells: list[str]
    first_line: int
    last_line: int

    @property
    def filled(self) -> int:
        return sum(bool(cell.strip()) for cell in self.cells)


def read_header(lines: list[str], name: str, csv: CsvSpec) -> Header:
    """`lines` are the first lines after `skip_rows`."""
    skipped = csv.skip_rows
    announced = re.fullmatch(r'"?sep=(.)"?[,;\t ]*[\r\n]*', lines[0], re.IGNORECASE) if lines else None
    if announced:
        lines, skipped = lines[1:], skipped + 1
    dialect = _dialect(lines, csv, csv.delimiter or (announced[1] if announced else None), name)
    rows = _sample(lines, dialect, skipped)
    if not rows:
        raise InputError(f"{name} is empty" + (f" after data.csv.skip_rows ({skipped})." if csv.skip_rows else "."))
    if csv.columns and not _is_own_header(rows[0], csv.columns):
        return _given_header(rows, name, dialect, csv.columns, skipped)
    top, body = rows[0], rows[1:]
    names = [tidy(cell) for cell in top.cells]
    while names and not names[-1]:
        names.pop()
    _refuse_lines_above(rows, len(names), name)
    if len(names) == 1 and not csv.delimiter:
        _refuse_aligned(rows, name)
    _refuse_repeats(names, f"{name}:{top.first_line}")
    return Header(names, dialect, max(_usual_width(body), len(names)), top.first_line, top.last_line)


def header_hint(header: list[str], line: int) -> str:
    """A sentence to append where a column is not found, if the header looks like none."""
    if line and looks_like_data(header):
        return f"\n  Line {line} is read as the header, but looks like data. {NO_HEADER_ADVICE} {ABOVE_HEADER_ADVICE}."
    if line and len(header) == 1:
        return (
            f"\n  Line {line} is read as one name, {quoted(header[0])}. Set data.csv.delimiter. {ABOVE_HEADER_ADVICE}."
        )
    return ""


def looks_like_data(names: list[str]) -> bool:
    return any(re.fullmatch(r"[-+]?[\d.,]*\d", name) for name in names)


def sample_cells(lines: list[str], dialect: Dialect) -> list[list[str]]:
    """Of the first rows that are not blank."""
    return [row.cells for row in _sample(lines, dialect, 0)]


def _dialect(lines: list[str], csv: CsvSpec, delimiter: str | None, name: str) -> Dialect:
    quote = None if csv.quote == "none" else csv.quote or '"'
    if delimiter == "whitespace":
        return Dialect("\t", quote, aligned=True)
    delimiter = "\t" if delimiter == "tab" else delimiter
    for key, mark in (("delimiter", delimiter), ("quote", quote)):
        if mark and (not mark.isascii() or mark in "\r\n\0\\" or delimiter == quote):
            raise InputError(f"data.csv.{key}: {mark!r} cannot serve as the {key} of {name}. Use an ASCII sign.")
    if delimiter:
        return Dialect(delimiter, quote)
    candidates = [Dialect(one, quote) for one in DELIMITERS if one != quote]
    return max(candidates, key=lambda dialect: _fit(_sample(lines, dialect, 0), csv))


def _fit(rows: list[_Row], csv: CsvSpec) -> tuple[bool, bool, float, int]:
    """The right delimiter splits the header, and splits the rows into as many cells."""
    if not rows:
        return False, False, 0, 0
    top, usual = len(csv.columns or rows[0].cells), _usual_width(rows)
    agreeing = sum(len(row.cells) == usual for row in rows) / len(rows)
    fits_header = top > 1 and abs(usual - top) <= 1 and usual > 1  # One more or less, for a trailing separator.
    return fits_header, usual > 1 or top > 1, round(agreeing, 1), usual


def _sample(lines: list[str], dialect: Dialect, skipped: int) -> list[_Row]:
    reader = python_csv.reader(
        (line.replace("\t", " ").strip() for line in lines) if dialect.aligned else lines,
        delimiter=" " if dialect.aligned else dialect.delimiter,
        quotechar=dialect.quote,
        quoting=python_csv.QUOTE_MINIMAL if dialect.quote else python_csv.QUOTE_NONE,
        skipinitialspace=dialect.aligned or dialect.delimiter != " ",
    )
    rows, last_line = [], skipped
    for cells in islice(reader, len(lines)):
        first_line, last_line = last_line + 1, skipped + reader.line_num
        if any(map(tidy, cells)):
            rows.append(_Row([*cells, ""] if dialect.aligned else cells, first_line, last_line))
        if len(rows) == SAMPLE_ROWS:
            break
    return rows


def _usual_width(rows: list[_Row], trimmed: bool = False) -> int:
    widths = Counter(_last_filled(row) if trimmed else len(row.cells) for row in rows)
    return widths.most_common(1)[0][0] if widths else 0


def _last_filled(row: _Row) -> int:
    return next(count for count in range(len(row.cells), 0, -1) if row.cells[count - 1].strip())


def _is_own_header(row: _Row, columns: list[str]) -> bool:
    """A file may have a header although the spec gives the names, and then perhaps in another order."""
    names = Names(columns)
    return row.filled > 1 and all(names.find(cell) for cell in row.cells if cell.strip())


def _given_header(rows: list[_Row], name: str, dialect: Dialect, columns: list[str], skipped: int) -> Header:
    names = [tidy(column) for column in columns]
    _refuse_repeats(names, "data.csv.columns:")
    if _usual_width(rows) < len(names) or _usual_width(rows, trimmed=True) > len(names):
        found = counted(_usual_width(rows) - dialect.aligned, "cell")
        raise OtherWidth(
            f"data.csv.columns: names {counted(len(names), 'column')}, but the rows of {name} have {found}."
        )
    return Header(names, dialect, _usual_width(rows), 0, skipped)


def _refuse_lines_above(rows: list[_Row], named: int, name: str) -> None:
    """A title has fewer cells than the rows, and the upper half of a two-row header has blank cells."""
    top, body = rows[0], rows[1:]
    blanks = [index for index in range(1, named) if not top.cells[index].strip()]
    used_blanks = [index for index in blanks if any(row.cells[index:] and row.cells[index].strip() for row in body)]
    usual = _usual_width(body, trimmed=True)
    if usual <= named and not used_blanks:
        return
    fault = f"column {used_blanks[0] + 1} has no name" if used_blanks else f"the rows have {usual} cells"
    header = next((row for row in body if row.filled >= usual), None)
    if header and not looks_like_data([cell.strip() for cell in header.cells]):
        advice = f"{ABOVE_HEADER_ADVICE} to {header.first_line - 1}."
        advice += " Likewise for a header of two rows." if header.first_line == top.last_line + 1 else ""
    else:
        advice = f"Name every column, or quote the cells that hold a separator. {NO_HEADER_ADVICE}"
    raise InputError(
        f"{name}:{top.first_line} is read as the header and names {counted(top.filled, 'column')}, but {fault}."
        f"\n  {advice}"
    )


def _refuse_aligned(rows: list[_Row], name: str) -> None:
    widths = [len(row.cells[0].split()) for row in rows]
    if len(rows) > 1 and min(widths) > 1 and (len(set(widths)) == 1 or "  " in rows[1].cells[0].strip()):
        raise InputError(
            f"{name}:{rows[0].first_line} has no comma, semicolon or tab: its columns seem to be separated by spaces."
            '\n  Set data.csv.delimiter to whitespace, or to "," if the file has one column.'
        )


def _refuse_repeats(names: list[str], place: str) -> None:
    for repeated, count in Counter(filter(None, names)).items():
        if count > 1:
            first, second = [index + 1 for index, name in enumerate(names) if name == repeated][:2]
            advice = NO_HEADER_ADVICE if looks_like_data(names) else f"Rename one. {TWO_ROWS_ADVICE}"
            raise InputError(
                f"{place} repeats the column name {quoted(repeated)}, as columns {first} and {second}.\n  {advice}"
            )
