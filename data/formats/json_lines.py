"""JSON Lines: an object on each line, whose keys are the columns. Arrow parses."""

import re
from collections.abc import Iterator
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.json as arrow_json

from tfx_linear.data import limits
from tfx_linear.data.formats.records import TextBlock, whole_lines
from tfx_linear.data.formats.streams import read_text
from tfx_linear.data.formats.table import RawBatch, RawTable
from tfx_linear.data.formats.typed_columns import as_cells, header_of, notices_of_nested
from tfx_linear.data.names import shorten
from tfx_linear.data.sources.source import Source
from tfx_linear.data.threads import in_threads
from tfx_linear.spec.errors import InputError

SAMPLE_LINES = 1000
NOT_LINES = "holds JSON, but not one object on each line. Export the table as JSON Lines."
STEP_BYTES = 1 << 20  # Arrow parses a block faster in small steps.
HELD_BYTES = 500_000_000
NESTING = 200  # Some thousands of levels overflow Arrow's stack.
STRING = re.compile(rb'"[^"\\\n]*+(?:\\.[^"\\\n]*+)*+"?')
NO_BRACKETS = bytes(set(range(256)) - set(b"[]{}"))


def read_json_lines(source: Source, encoding: str) -> RawTable:
    """A key may first come on the last line. So all lines are parsed ahead, and those that are not held, again."""
    parser = _Parser(source, encoding)
    is_nested: dict[str, bool] = {}
    held: list[tuple[pa.Table, np.ndarray]] = []
    size = count = 0
    for table, lines in in_threads(parser.parse, parser.blocks()):
        is_nested |= {one.name: is_nested.get(one.name) or pa.types.is_nested(one.type) for one in table.schema}
        size, count = size + table.nbytes, count + 1
        held += [(table, lines)] if size <= HELD_BYTES else []
        if len(is_nested) > limits.COLUMNS:
            raise InputError(f"{source.name} has more than {limits.COLUMNS:,} keys, which is the limit for columns.")
    kept, first = [name for name in is_nested if not is_nested[name]], len(held)

    def batches() -> Iterator[RawBatch]:
        while held:
            yield _cells(*held.pop(0), kept, source.name)
        for table, lines in in_threads(parser.parse, islice(parser.blocks(), first, None) if first < count else ()):
            yield _cells(table, lines, kept, source.name)

    notices = notices_of_nested([name for name in is_nested if is_nested[name]])
    return RawTable(header_of(kept, source.name), batches(), notices=notices)


def _cells(table: pa.Table, lines: np.ndarray, names: list[str], file: str) -> RawBatch:
    found = {name: column.combine_chunks() for name, column in zip(table.column_names, table.columns, strict=True)}
    blank = pa.nulls(len(lines), pa.string())
    return RawBatch([as_cells(found.get(name, blank), file, name) for name in names], lines)


class _Parser:
    def __init__(self, source: Source, encoding: str) -> None:
        self._source, self._encoding, self._width = source, encoding, 1
        self._texts: frozenset[str] = frozenset()  # Keys whose strings Arrow would make times of, and lose their zones.
        start = next(read_text(source, encoding)).split(b"\n", SAMPLE_LINES)[:-1]
        if any(map(bytes.strip, start)):
            self._width = max(1, self.parse(TextBlock(b"\n".join([*start, b""]), 1, len(start)))[0].num_columns)

    def blocks(self) -> Iterator[TextBlock]:
        line = 1
        for text, lines in whole_lines(read_text(self._source, self._encoding), self._source.name, line, self._width):
            if text and not text.isspace():
                yield TextBlock(text, line, lines)
            line += lines

    def parse(self, block: TextBlock) -> tuple[pa.Table, np.ndarray]:
        if not re.match(rb"\s*\{", block.text):  # Arrow crashes on a leading null.
            raise InputError(f"{self._source.name}:{_filled_lines(block)[0]} {NOT_LINES}")
        self._refuse_deep_nesting(block)
        table = self._read(block, self._texts)
        if times := {field.name for field in table.schema if pa.types.is_timestamp(field.type)}:
            self._texts |= times
            table = self._read(block, self._texts | times)
        lines = np.arange(block.lines) + block.first_line if len(table) == block.lines else _filled_lines(block)
        if len(lines) != len(table):
            raise InputError(f"{self._source.name} {NOT_LINES}")
        return table, lines

    def _read(self, block: TextBlock, texts: frozenset[str], step: int = STEP_BYTES) -> pa.Table:
        try:
            return arrow_json.read_json(
                pa.BufferReader(block.text),
                arrow_json.ReadOptions(use_threads=False, block_size=step),
                arrow_json.ParseOptions(pa.schema([(name, pa.string()) for name in sorted(texts)])),
            )
        except pa.ArrowException as error:
            if step <= len(block.text):  # A line may be longer than a step, and Arrow counts rows within one.
                return self._read(block, texts, len(block.text) + 1)
            cause, _, row = str(error).removeprefix("JSON parse error: ").partition(" in row ")
            lines = _filled_lines(block)
            place = f":{lines[min(int(row), len(lines) - 1)]}" if row.isdigit() else ""
            advice = "Each line needs one whole object. If the file is cut off, copy it again."
            advice = (
                "Write a key's values all as one type, and a missing one as null." if "changed" in cause else advice
            )
            raise InputError(
                f"{self._source.name}{place} cannot be read as JSON Lines: {shorten(cause, 200)}\n  {advice}"
            ) from None

    def _refuse_deep_nesting(self, block: TextBlock) -> None:
        text = block.text
        is_flat = b"[" not in text and text.count(b"{") <= block.lines
        if not is_flat and _depth(text) > NESTING and _depth(STRING.sub(b"", text)) > NESTING:
            raise InputError(f"{self._source.name} nests more than {NESTING} levels deep, which is the limit.")


def _depth(text: bytes) -> int:
    brackets = np.frombuffer(text.translate(None, NO_BRACKETS), np.uint8)
    return int(np.cumsum(np.where(np.isin(brackets, list(b"[{")), 1, -1)).max(initial=0))


def _filled_lines(block: TextBlock) -> np.ndarray:
    return np.flatnonzero([bool(line.strip()) for line in block.text.splitlines()]) + block.first_line
