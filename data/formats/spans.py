"""Cutting a large file into spans of whole rows, which workers can read side by side."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial

import pyarrow.parquet as pq

from tfx_linear.data.formats import streams
from tfx_linear.data.formats.compression import compression_of
from tfx_linear.data.formats.header import Header
from tfx_linear.data.formats.records import read_blocks
from tfx_linear.data.formats.table import Span
from tfx_linear.data.sources.source import Source
from tfx_linear.spec.errors import InputError

CELL_BYTES = 8  # About what a cell of Parquet would take as text.
ASCII = bytes(range(128)) + b"\x1b$B"  # The last three would switch to Japanese.
HEAD_BYTES = 1 << 22


def cut_text(source: Source, encoding: str, header: Header, size: int) -> list[Span]:
    """One quick pass counts lines and follows quotes, since a line end may lie within a cell."""
    dialect, total = header.dialect, source.path.stat().st_size
    if total <= size or dialect.aligned or not _keeps_ascii(encoding) or _is_compressed(source):
        return []
    spans = [Span(0, total, 1, header)]
    # The last span then holds the fault, and its reader names it.
    with source.path.open("rb") as file, suppress(InputError):
        head = file.read(HEAD_BYTES)
        if (above := sum(map(len, head.splitlines(keepends=True)[: header.lines_above_rows]))) == len(head):
            return []
        file.seek(above)
        chunks = iter(partial(file.read, streams.CHUNK_BYTES), b"")
        for block in read_blocks(chunks, source.name, dialect, header.lines_above_rows + 1, header.width):
            if spans[-1].start + size <= (end := above + block.end) < total:
                spans[-1:] = replace(spans[-1], stop=end), Span(end, total, block.first_line + block.lines, header)
    return spans


def cut_parquet(source: Source, size: int) -> list[Span]:
    return [] if _is_compressed(source) else list(_row_groups(pq.read_metadata(source.path), size))


def _row_groups(metadata: pq.FileMetaData, size: int) -> Iterator[Span]:
    start, line, rows = 0, 1, 0
    for stop in range(1, metadata.num_row_groups + 1):
        rows += metadata.row_group(stop - 1).num_rows
        if rows * metadata.num_columns * CELL_BYTES >= size or stop == metadata.num_row_groups:
            yield Span(start, stop, line)
            start, line, rows = stop, line + rows, 0


def _keeps_ascii(encoding: str) -> bool:
    """Whether a byte that looks like a line end, a quote or a delimiter always is one."""
    after_others = b"".join(bytes([first, ord("|")]) for first in range(128, 256)).decode(encoding, "replace")
    return ASCII.decode(encoding, "replace") == ASCII.decode() and after_others.count("|") == 128


def _is_compressed(source: Source) -> bool:
    with source.path.open("rb") as file:
        return bool(compression_of(file.read(streams.SIGNATURE_BYTES)))
