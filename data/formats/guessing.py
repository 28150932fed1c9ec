"""Finds the header below a title, and columns between runs of spaces, where just one reading fits."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import islice

from tfx_linear.data.formats.header import DELIMITERS, Header, read_header, sample_cells
from tfx_linear.data.formats.records import Dialect
from tfx_linear.data.names import Names, counted, fold, quoted
from tfx_linear.spec.errors import InputError
from tfx_linear.spec.keys import CsvSpec

TRIES = 8  # Lines that may be the header.
TITLE_LINES = 30  # Where no expected name shows the header.
_NUMBER = re.compile(r"\s*[-+(]?\W?[\d.,]*\d[\d.,:/ T-]*([eE][-+]?\d+)?\W?\s*")
SPACED = "assumed that runs of spaces and tabs separate the columns, as with data.csv.delimiter: whitespace"
_RUN = re.compile(r"\S {2,}\S")
_GAP = re.compile(rf"{_RUN.pattern}|(^|\s)[-\d.]+ [-\d.]+(\s|$)")


def find_header(lines: list[str], name: str, csv: CsvSpec, expected: Sequence[str]) -> Header:
    """The first line holds if it is a header with one of the `expected` names. Else the spec's silence is filled in."""
    try:
        plain = _read(lines, 0, name, csv, expected)
    except InputError:
        if guessed := _guess(lines, name, csv, expected, is_refused=True):
            return guessed
        raise
    if not plain.line or (not expected and len(plain.names) > 1):
        return plain
    if _found(plain, expected):
        return _below_query(plain, lines, name, csv, expected) or plain
    return _guess(lines, name, csv, expected, is_refused=False) or plain


def _below_query(top: Header, lines: list[str], name: str, csv: CsvSpec, expected: Sequence[str]) -> Header | None:
    """A title such as `select age,job,y from t` starts with several words, and lists names that the header repeats."""
    if " " not in top.names[0]:
        return None
    header = _guess(lines[: 3 * TITLE_LINES], name, csv, expected, is_refused=False, least=top.line - csv.skip_rows)
    if not header or header.dialect.aligned or _found(header, top.names[:1]):
        return None
    words = [word for one in top.names for word in (one, *one.split())]
    is_repeated = _found(header, words) > 1 or not top.names[0][0].isalnum()
    return header if is_repeated and _found(header, expected) >= _found(top, expected) else None


def _guess(
    lines: list[str], name: str, csv: CsvSpec, expected: Sequence[str], is_refused: bool, least: int = 0
) -> Header | None:
    for above in (at for at in _places(lines, csv, csv.columns or expected, is_refused) if at >= least):
        for read in (_read, _read_spaced):
            with suppress(InputError):
                if (header := read(lines, above, name, csv, expected)) and _fits(header, lines, above, expected):
                    return replace(header, notices=(*_notices_of_title(lines[:above]), *header.notices))
    return None


def _read(lines: list[str], above: int, name: str, csv: CsvSpec, expected: Sequence[str]) -> Header:
    """One tab among runs of spaces does not make a file tab-separated."""
    header = read_header(lines[above:], name, csv.model_copy(update={"skip_rows": csv.skip_rows + above}))
    if header.line and header.dialect.delimiter == "\t" and any(" " in one for one in header.names):
        with suppress(InputError):
            has_runs = all(_RUN.search(line) for line in lines[above + 1 : above + TITLE_LINES] if line.strip())
            spaced = _read_spaced(lines, above, name, csv, expected) if has_runs else None
            return spaced if spaced and _found(spaced, expected) >= _found(header, expected) else header
    return header


def _read_spaced(lines: list[str], above: int, name: str, csv: CsvSpec, expected: Sequence[str]) -> Header | None:
    if csv.delimiter:
        return None
    settings = csv.model_copy(update={"skip_rows": csv.skip_rows + above, "delimiter": "whitespace"})
    header = read_header(lines[above:], name, settings)
    return replace(header, notices=(SPACED,)) if _is_spaced(header, lines[above:], expected) else None


def _places(lines: list[str], csv: CsvSpec, expected: Sequence[str], is_refused: bool) -> Iterator[int]:
    """How many lines may stand above the header."""
    yield 0
    if csv.skip_rows:
        return
    if expected:
        some = [fold(name) for name in expected[:TRIES]]
        yield from islice((at for at, line in enumerate(map(fold, lines)) if at and _mentions(line, some)), TRIES)
    elif is_refused and len(filled := [line for line in lines[: TITLE_LINES * 3] if line.strip()]) > 2:
        # The header is the first line with as many cells as the rows have.
        mark = csv.delimiter if csv.delimiter in tuple(DELIMITERS) else max(DELIMITERS, key=filled[-1].count)
        counts = [sum(map(bool, map(str.strip, line.split(mark)))) for line in lines[:TITLE_LINES]]
        yield from islice((at for at, count in enumerate(counts) if at and count > max(counts[:at])), TRIES)


def _mentions(line: str, names: list[str]) -> bool:
    return any(re.search(rf"""(^|[\s,;|"']){re.escape(name)}($|[\s,;|"'])""", line) for name in names)


def _found(header: Header, expected: Sequence[str]) -> int:
    return len(Names(expected).positions(header.names))


def _fits(header: Header, lines: list[str], above: int, expected: Sequence[str]) -> bool:
    """No line that is passed over may be a row, and no row may be taken for the header."""
    if not header.line:
        return not above
    if len(header.names) < 2 or (expected and not _found(header, expected)):
        return False
    if not above:
        return True
    top, *body = map(_shape, sample_cells(lines[above:], header.dialect))
    if body and max(map(len, body)) < len(top):
        return False
    passed = [_shape(cells) for line in lines[:above] for cells in sample_cells([line], header.dialect)]
    is_narrow = all(len(shape.replace(" ", "")) < len(top.replace(" ", "")) for shape in passed)
    is_unlike_rows = top not in body and not any(shape in body for shape in passed if len(shape) == len(top))
    if expected:
        return is_unlike_rows or (is_narrow and "9" not in top and all(len(shape) < len(top) for shape in passed))
    return is_narrow and is_unlike_rows and "9" not in top and bool(body) and all("9" in shape for shape in body)


def _shape(cells: list[str]) -> str:
    """A sign for each cell: 9 for a number or a date, a for other text, and a space for none."""
    return "".join("9" if _NUMBER.fullmatch(cell[:40]) else "a" if cell.strip() else " " for cell in cells).rstrip()


def _is_spaced(header: Header, lines: list[str], expected: Sequence[str]) -> bool:
    """A space within a cell would shift the others, so every row must have as many as the header."""
    rows = sample_cells(lines, header.dialect)
    if len(header.names) < 2 or any(len(cells) != len(header.names) + 1 for cells in rows):
        return False
    if header.line and expected:
        return True
    body = [line for line in lines if line.strip()][bool(header.line) : len(rows)]
    others = (sample_cells(body, Dialect(mark, header.dialect.quote)) for mark in DELIMITERS)
    is_delimited = any(found and all(len(cells) > 1 for cells in found) for found in others)
    return all(map(_GAP.search, body)) if is_delimited else any("9" in _shape(cells) for cells in rows)


def _notices_of_title(above: list[str]) -> Iterator[str]:
    if titles := [line.strip(f"{DELIMITERS} \r\n") for line in above if line.strip(f"{DELIMITERS} \r\n")]:
        yield (
            f"assumed that the header is line {len(above) + 1}, below {counted(len(above), 'line')} of title or details"
            f" ({quoted(titles[0])}), as with data.csv.skip_rows: {len(above)}"
        )
