"""From a source to its RawTable, by what the file holds rather than by its name."""

import re
from collections.abc import Sequence
from dataclasses import replace

import pyarrow as pa

from tfx_linear.data import limits
from tfx_linear.data.formats.delimited import read_delimited
from tfx_linear.data.formats.feather import FILE_START, STREAM_START, read_feather
from tfx_linear.data.formats.idx import read_idx
from tfx_linear.data.formats.json_lines import NOT_LINES, read_json_lines
from tfx_linear.data.formats.parquet import read_parquet
from tfx_linear.data.formats.streams import open_bytes
from tfx_linear.data.formats.table import RawBatch, RawTable, Span
from tfx_linear.data.names import Names, tidy
from tfx_linear.data.sources.partitions import Partition
from tfx_linear.data.sources.source import Source
from tfx_linear.spec.errors import InputError
from tfx_linear.spec.keys import CsvSpec

EXPORT = "Export the table as CSV or Parquet."
OTHER_FORMATS = {
    rb"\xd0\xcf\x11\xe0": "is an Excel workbook. Save the sheet as CSV.",
    rb"(?s)7z\xbc\xaf|Rar!\x1a|\x04\x22M\x18|.{257}ustar[\0 ]": "is a 7z, RAR, LZ4 or tar archive. Unpack it first.",
    rb"\x1f\x8b|PK\x03\x04|\x28\xb5\x2f\xfd|\xfd7zXZ|BZh\d1AY": "is compressed twice. Unpack it first.",
    rb"Obj\x01|ORC[\0-\x1f]{2}": f"is an Avro or ORC file. {EXPORT}",
    rb"FEA1\0": "is a Feather file of version 1. Save it as version 2, which is the default.",
    rb"SQLite format 3": "is a SQLite database. Read it with data.sql.",
    rb"(?i)\s*<(\?xml|!doctype|html|table)": "holds HTML or XML. Export the table as CSV.",
    rb'(\xef\xbb\xbf)?\s*(\[\s*\{|\{\s*\n)\s*"': NOT_LINES,
}


def open_table(source: Source, csv: CsvSpec, expected: Sequence[str] = (), span: Span | None = None) -> RawTable:
    """`expected` are names of columns, by which a text file's header is told from the lines above it."""
    if csv.thousands and (csv.thousands == csv.decimal or csv.thousands.isalnum()):
        raise InputError(f'data.csv.thousands: needs a sign other than the decimal mark, found "{csv.thousands}"')
    keys = Names(key for key, _ in source.partition)
    table = source.table() or _read(source, csv, [name for name in expected if keys.find(name) is None], span)
    if len(table.header) > limits.COLUMNS:
        raise InputError(f"{source.name} has {len(table.header):,} columns, and the limit is {limits.COLUMNS:,}.")
    return _with_keys(table, source.partition)


def _read(source: Source, csv: CsvSpec, expected: Sequence[str], span: Span | None) -> RawTable:
    with open_bytes(source.path, source.name) as read:
        start = read(512)
    for signature, complaint in OTHER_FORMATS.items():
        if re.match(signature, start):
            raise InputError(f"{source.name} {complaint}")
    if source.labels or start.startswith(b"\0\0\x08"):
        return read_idx(source)
    if start.startswith((FILE_START, STREAM_START)):
        return read_feather(source)
    if re.match(rb"PAR1[^\w ,;\t]", start) or source.path.suffix.lower() == ".parquet":
        return read_parquet(source, span)
    if re.match(rb'(\xef\xbb\xbf)?\s*\{\s*"', start):
        return read_json_lines(source, csv.encoding)
    return read_delimited(source, csv, expected, span)


def _with_keys(table: RawTable, partition: Partition) -> RawTable:
    """As cells of text, to be typed like any others. Where the file has such a column itself, that one holds."""
    own = Names(table.header if partition else ())
    added = {tidy(key): pa.scalar(value, pa.string()) for key, value in partition if own.find(key) is None}
    if not added:
        return table

    def widened(rows: RawBatch) -> RawBatch:
        return RawBatch([*rows.columns, *(pa.repeat(value, len(rows)) for value in added.values())], rows.lines)

    return replace(table, header=[*table.header, *added], batches=map(widened, table.batches))
