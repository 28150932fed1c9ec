"""Compressed files, Feather and JSON Lines."""

import bz2
import gzip
import io
import json
import lzma
import zipfile

import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyarrow import feather

from tfx_linear.data import limits


def zipped(content, names=("export/table.csv", "README.txt", "__MACOSX/._table.csv")):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name in names:
            archive.writestr(name, content if name == names[0] else "")
    return file.getvalue()


def written(write, table, **options):
    write(table, file := io.BytesIO(), **options)
    return file.getvalue()


def as_lines(table):
    rows = ({name: cell for name, cell in row.items() if cell is not None} for row in table.to_pylist())
    return "".join(json.dumps(row) + "\n" for row in rows).encode()


PACKERS = {
    "gzip": gzip.compress,
    "bz2": bz2.compress,
    "xz": lzma.compress,
    "zstd": lambda content: pa.compress(content, "zstd", asbytes=True),
    "zip": zipped,
}
WRITERS = {
    "feather": lambda table: written(feather.write_feather, table, chunksize=7),
    "polars": lambda table: written(pl.DataFrame.write_ipc, pl.from_arrow(table)),
    "stream": lambda table: written(pl.DataFrame.write_ipc_stream, pl.from_arrow(table)),
    "json lines": as_lines,
    "packed json lines": lambda table: PACKERS["zstd"](b"\xef\xbb\xbf" + as_lines(table).replace(b"\n", b"\r\n\r\n")),
    "packed parquet": lambda table: zipped(written(pq.write_table, table)),
}


@pytest.mark.parametrize("pack", PACKERS.values(), ids=PACKERS)
def test_compressed_file_is_read_whole_or_not_at_all(desk, pack, monkeypatch):
    text = desk.as_text(desk.table()).encode()
    assert desk.ingest(text).sides() == desk.ingest(pack(text)).sides()
    if pack is not zipped:
        assert desk.ingest(text).sides() == desk.ingest(pack(text[:99]) + pack(text[99:])).sides()
    for end in (20, -30, -1):
        assert "cut off" in desk.refusal(pack(text)[:end])
    monkeypatch.setattr(limits, "INFLATION_FREE_BYTES", 100_000)
    assert "inflates to more than" in desk.refusal(pack(text + b"\n" * 1_000_000))


def test_zip_of_several_tables_or_of_a_workbook_is_refused(desk):
    assert '"a.csv", "b.csv"' in desk.refusal(zipped(b"a,y\n", ["a.csv", "b.csv"]))
    assert "Save the sheet as CSV" in desk.refusal(zipped(b"", ["[Content_Types].xml", "xl/workbook.xml"]))


@pytest.mark.parametrize("write", WRITERS.values(), ids=WRITERS)
def test_typed_file_gives_the_examples_of_its_csv(desk, write, small_blocks):
    table = desk.table(
        size=[at / 4 for at in range(60)],
        count=[1, None, 3] * 20,
        zip=["01", "02"] * 30,
        time=["2024-01-31T23:00:00+02:00", "2024-02-01T01:00:00+02:00"] * 30,
        late=[None] * 50 + ["p", "q"] * 5,
    )
    expected = desk.ingest(table).sides()
    content = write(pa.table(table | {"tags": [[1]] * 60}))
    result = desk.ingest(content)
    assert result.sides() == expected and 'left out "tags"' in result.notices
    assert "cut off" in desk.refusal(content[:-25])


def test_json_lines_too_large_to_hold_are_parsed_again(desk, small_blocks, monkeypatch):
    monkeypatch.setattr("tfx_linear.data.formats.json_lines.HELD_BYTES", 500)
    assert desk.ingest(desk.table()).sides() == desk.ingest(as_lines(pa.table(desk.table()))).sides()


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ('{"a": "tall", "y": 1}', "table.csv:42 cannot be read as JSON Lines: Column(/a) changed"),
        ('{"a": 1, "y": ', "table.csv:42 cannot be read as JSON Lines"),
        ("[1, 2]", "table.csv:42 cannot be read as JSON Lines"),
        ('{"a": 1} {"a": 2} {"a": 3}', "not one object on each line"),
        ('{"b": ' + "[" * 100_000 + "]" * 100_000 + "}", "levels deep"),
    ],
    ids=range(5),
)
def test_faulty_json_line_is_named(desk, line, words):
    assert words in desk.refusal('{"a": 1.5, "y": 0}\n{"a": 2, "y": 1}\n' * 20 + f"\n{line}\n")


@pytest.mark.parametrize("cells", [pa.repeat(0, 1_000_000), pa.repeat("a" * 100_000, 50)], ids=["rows", "bytes"])
def test_feather_has_the_limits_of_other_files(desk, monkeypatch, cells):
    monkeypatch.setattr(limits, "INFLATION_FREE_BYTES", 100_000)
    content = written(feather.write_feather, pa.table({"y": cells}), compression="zstd")
    assert "which is the limit" in desk.refusal(content)


def test_periods_of_pandas_are_named(desk):
    rows = pd.DataFrame(desk.table(month=pd.period_range("2024-01", periods=6, freq="M").repeat(10)))
    assert 'periods of "month" are read as numbers' in desk.ingest(rows.to_parquet()).notices
