"""CSV and its kin, as batches of text cells. Arrow parses; no type is guessed here."""

import io
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import chain, islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv as arrow_csv

from tfx_linear.data import limits
from tfx_linear.data.formats.guessing import find_header
from tfx_linear.data.formats.header import ABOVE_HEADER_ADVICE, Header
from tfx_linear.data.formats.records import StrayQuote, TextBlock, read_blocks
from tfx_linear.data.formats.spans import cut_text
from tfx_linear.data.formats.streams import count_lines, read_text
from tfx_linear.data.formats.table import RawBatch, RawTable, Span
from tfx_linear.data.names import counted, quoted
from tfx_linear.data.parsing.cells import is_true, trim
from tfx_linear.data.sources.source import Source
from tfx_linear.data.threads import in_threads
from tfx_linear.spec.errors import InputError
from tfx_linear.spec.keys import CsvSpec

FEWEST_LINES, SAMPLE_LINES = 10, 1000
COLUMN_BYTES = 32_000  # Of a chunk. Arrow walks it once for each column, which is quick while it stays in the cache.
LINE = re.compile(rb"[^\r\n]*+(?:\r\n|\n|\r(?!\Z))")


def read_delimited(source: Source, csv: CsvSpec, expected: Sequence[str], span: Span | None = None) -> RawTable:
    header = span.header if span and span.header else _settled_header(source, csv, expected)
    batches = in_threads(partial(_parse, header=header, name=source.name), _blocks(source, csv, header, span))
    cut = partial(cut_text, source, csv.encoding, header)
    return RawTable(header.names, filter(len, batches), header.dialect.delimiter, header.line, (), header.notices, cut)


def _settled_header(source: Source, csv: CsvSpec, expected: Sequence[str]) -> Header:
    lines, notices = _first_lines(source, csv), []
    header = find_header(lines, source.name, csv, expected)
    if csv.quote is None and header.dialect.delimiter == "\t" and _has_stray_quotes(source, csv, header):
        # Many programs write tab-separated text with no quoting at all.
        header = find_header(lines, source.name, csv.model_copy(update={"quote": "none"}), expected)
        notices.append("its quotes do not enclose cells, and are read as ordinary text")
    notices += header.notices
    if not header.names[0]:
        notices.append("left out the first column, which has no name")
    return replace(header, notices=tuple(notices))


def _after_lines(source: Source, csv: CsvSpec, count: int, span: Span | None = None) -> Iterator[bytes]:
    chunks, text = read_text(source, csv.encoding, span), b""
    while count and (chunk := next(chunks, None)) is not None:
        text, start = text + (chunk or b"\n"), 0
        while count and (line := LINE.match(text, start)):
            count, start = count - 1, line.end()
        text = text[start:]
        if count and len(text) > limits.ROW_BYTES:
            raise InputError(f"{source.name} has a row of more than {limits.ROW_BYTES:,} bytes, which is the limit.")
    return chain([text], chunks)


def _first_lines(source: Source, csv: CsvSpec) -> list[str]:
    text = b""
    for chunk in _after_lines(source, csv, csv.skip_rows):
        text += chunk
        if count_lines(text) > FEWEST_LINES:
            break
        if len(text) > limits.ROW_BYTES:
            raise InputError(f"{source.name} starts with rows of over {limits.ROW_BYTES:,} bytes, which is the limit.")
    lines = list(islice(io.StringIO(text.decode(), newline=""), SAMPLE_LINES))
    return lines[:-1] if len(lines) > FEWEST_LINES else lines  # The last one may go on in the next chunk.


def _blocks(source: Source, csv: CsvSpec, header: Header, span: Span | None = None) -> Iterator[TextBlock]:
    above, first = (0, span.first_line) if span and span.start else (header.lines_above_rows, 1)
    chunks = _after_lines(source, csv, above, span)
    return read_blocks(chunks, source.name, header.dialect, first + above, header.width)


def _has_stray_quotes(source: Source, csv: CsvSpec, header: Header) -> bool:
    """Also where two stray quotes pair up, and so enclose a line end and the tabs of the rows between them."""
    pair = r'(?:\A|[\t\r\n])"[^"\t\r\n]*(?:\t[^"\t\r\n]*)*'
    pair += rf'(?:[\r\n]+[^"\t\r\n]*(?:\t[^"\t\r\n]*){{{min(header.width - 1, 500)}}})+"[\r\n]'
    try:
        return any(
            b'"' in block.text and pc.match_substring_regex(pa.scalar(block.text), pair).as_py() and header.width > 1
            for block in _blocks(source, csv, header)
        )
    except StrayQuote:
        return True


def _parse(block: TextBlock, header: Header, name: str) -> RawBatch:
    blank: list[int] = []
    ragged: list[arrow_csv.InvalidRow] = []
    filler = f" \t\u00a0{header.dialect.delimiter}{header.dialect.quote or ''}\x1a"

    def set_aside(row: arrow_csv.InvalidRow) -> str:
        if row.text.strip(filler):
            ragged.append(row)
            return "error"
        blank.append(row.number - 1)
        return "skip"

    try:
        columns = _read_cells(block.text, header, set_aside)
    except pa.ArrowInvalid:
        if not ragged:
            raise
        raise _ragged_row(ragged[0], block, header, name) from None
    rows = RawBatch(columns, _line_numbers(block, columns, blank))
    _refuse_large_cells(rows, header, name)
    rows = rows.filter(~_rows_of(rows, [""] * header.width))
    _refuse_unnamed_cells(rows, header, name)
    rows = replace(rows, columns=rows.columns[: len(header.names)])
    # Exports that were joined into one file repeat their header.
    return rows.filter(~_rows_of(rows, header.names)) if len(header.names) > 1 else rows


def _read_cells(text: bytes, header: Header, on_invalid: object) -> list[pa.Array]:
    # Between two chunks Arrow drops the LF of a CRLF, even in a quoted cell.
    if not (header.dialect.quote and b"\r" in text and header.dialect.quote.encode() in text):
        with suppress(pa.ArrowInvalid):  # A row is odd, or longer than a chunk.
            return _read_in_chunks(text, header, COLUMN_BYTES * header.width)
    return _read_in_chunks(text, header, len(text) + 1, on_invalid)


def _read_in_chunks(text: bytes, header: Header, size: int, on_invalid: object = None) -> list[pa.Array]:
    names = [str(index) for index in range(header.width)]
    table = arrow_csv.read_csv(
        pa.BufferReader(text),
        arrow_csv.ReadOptions(column_names=names, use_threads=False, block_size=min(size, len(text) + 1)),
        arrow_csv.ParseOptions(
            delimiter=header.dialect.delimiter,
            quote_char=header.dialect.quote or False,
            newlines_in_values=True,
            ignore_empty_lines=False,
            invalid_row_handler=on_invalid,
        ),
        arrow_csv.ConvertOptions(
            column_types=dict.fromkeys(names, pa.string()), null_values=[""], strings_can_be_null=True, check_utf8=False
        ),
    )
    return [column.chunk(0) if column.num_chunks == 1 else column.combine_chunks() for column in table.columns]


def _line_numbers(block: TextBlock, columns: list[pa.Array], blank: list[int]) -> np.ndarray:
    spans = np.ones(len(columns[0]) + len(blank), np.int64)
    kept = np.delete(np.arange(len(spans)), blank)
    if len(spans) < block.lines:
        for column in columns:
            spans[kept] += pc.count_substring_regex(column, r"\r\n?|\n").fill_null(0).to_numpy()
    return (block.first_line + np.cumsum(spans) - spans)[kept]


def _rows_of(rows: RawBatch, cells: list[str]) -> np.ndarray:
    """Which rows hold just these cells. Nearly all are ruled out by their first."""
    candidates = np.arange(len(rows))
    for column, cell in zip(rows.columns, cells, strict=True):
        if not len(candidates):
            break
        texts = trim(column if len(candidates) == len(rows) else column.take(candidates)).fill_null("")
        candidates = candidates[is_true(pc.equal(pc.ascii_lower(texts), pc.ascii_lower(cell)))]
    found = np.zeros(len(rows), bool)
    found[candidates] = True
    return found


def _ragged_row(row: arrow_csv.InvalidRow, block: TextBlock, header: Header, name: str) -> InputError:
    start = re.search(rb"(?:\A|[\r\n])(" + re.escape(row.text.encode()) + rb")[\r\n]", block.text)
    line = block.first_line + (count_lines(block.text[: start.start(1)]) if start else row.number - 1)
    trailing = header.dialect.aligned
    if row.actual_columns > header.width:
        advice = "This row is too long: remove the extra cell, or put quotes around a cell that holds a separator."
    elif line == header.lines_above_rows + 1 and not header.line:
        advice = f"{ABOVE_HEADER_ADVICE} to {line}."
    elif start and not block.text[start.end() :].strip():
        advice = "The file may be cut off, or end with a note or a totals row. Copy it again, or remove this line."
    else:
        advice = "This row is too short: add the missing cells, or remove the line if it is a note."
    return InputError(
        f"{name}:{line} has {counted(row.actual_columns - trailing, 'cell')} where other rows have"
        f" {header.width - trailing}: {quoted(row.text)}.\n  {advice}"
    )


def _refuse_large_cells(rows: RawBatch, header: Header, name: str) -> None:
    for column, title in zip(rows.columns, header.names, strict=False):
        if column.buffers()[2] and column.buffers()[2].size > limits.CELL_BYTES:
            large = is_true(pc.greater(pc.binary_length(column), limits.CELL_BYTES))
            if large.any():
                raise InputError(
                    f"{name}:{rows.lines[large.argmax()]} column {quoted(title)} has a cell of more than"
                    f" {limits.CELL_BYTES:,} bytes, which is the limit."
                )


def _refuse_unnamed_cells(rows: RawBatch, header: Header, name: str) -> None:
    for index, column in enumerate(rows.columns[1:], 1):
        if index >= len(header.names) or not header.names[index]:
            filled = is_true(pc.not_equal(trim(column), ""))
            if filled.any():
                raise InputError(
                    f"{name}:{rows.lines[filled.argmax()]} has {quoted(column[filled.argmax()])} in column {index + 1},"
                    " which has no name.\n  Name the column, or put quotes around a cell that holds a separator."
                )
