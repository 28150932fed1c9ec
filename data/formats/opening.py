"""From a file to its RawTable, by what the file holds rather than by its name."""

import re

from tfx_linear.data import limits
from tfx_linear.data.formats.delimited import read_delimited
from tfx_linear.data.formats.idx import read_idx
from tfx_linear.data.formats.parquet import read_parquet
from tfx_linear.data.formats.streams import open_bytes
from tfx_linear.data.formats.table import RawTable
from tfx_linear.data.sources.source import Source
from tfx_linear.spec.errors import InputError
from tfx_linear.spec.keys import CsvSpec

OTHER_FORMATS = {
    rb"PK\x03\x04": "is an Excel workbook or another zip archive. Save the sheet as CSV, or unpack the archive.",
    rb"\xd0\xcf\x11\xe0": "is an Excel workbook. Save the sheet as CSV.",
    rb"BZh\d1AY|\xfd7zXZ|\x28\xb5\x2f\xfd": "is compressed, but not with gzip. Unpack it first.",
    rb"(?i)\s*<(\?xml|!doctype|html|table)": "holds HTML or XML. Export the table as CSV.",
    rb'\s*(\[\s*)?\{\s*"': "holds JSON. Export the table as CSV or Parquet.",
}


def open_table(source: Source, csv: CsvSpec) -> RawTable:
    if csv.thousands and (csv.thousands == csv.decimal or csv.thousands.isalnum()):
        raise InputError(f'data.csv.thousands: needs a sign other than the decimal mark, found "{csv.thousands}"')
    with open_bytes(source.path, source.name) as read:
        start = read(32)
    for signature, complaint in OTHER_FORMATS.items():
        if re.match(signature, start):
            raise InputError(f"{source.name} {complaint}")
    if source.labels or start.startswith(b"\0\0\x08"):
        return read_idx(source)
    is_parquet = re.match(rb"PAR1[^\w ,;\t]", start) or source.path.suffix.lower() == ".parquet"
    table = read_parquet(source) if is_parquet else read_delimited(source, csv)
    if len(table.header) > limits.COLUMNS:
        raise InputError(f"{source.name} has {len(table.header):,} columns, and the limit is {limits.COLUMNS:,}.")
    return table
