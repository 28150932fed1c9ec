"""Only the log of a table format says which files count."""

import datetime
import json
import struct
import sys
import uuid
import zlib

import pyarrow as pa
import pytest
from deltalake import DeltaTable, write_deltalake
from running import source_digests

DAYS = [datetime.date(2024, 1, day) for day in (1, 2, 3)]


def rows(desk, start):
    more = {"size": [at + 0.5 for at in range(start, start + 60)], "day": DAYS * 20, "the shop": ["a/b's", None] * 30}
    return pa.table(desk.table(seed=start, **more))


@pytest.fixture
def table(desk):
    """Its sizes are 10.5 to 118.5, and 200.5."""
    for start in (0, 60):
        write_deltalake(desk.folder / "t", rows(desk, start), mode="append", partition_by=["day", "the shop"])
    table = DeltaTable(desk.folder / "t")
    table.delete("size < 10")
    table.update({"size": "200.5"}, predicate="size = 119.5")
    return table


def sizes(desk, path="t", **keys):
    return sorted(desk.ingest(path=desk.folder / path, **keys).values("size"))


@pytest.mark.parametrize("path", ["t", "t/**/*.parquet", "**/*", "t*"])
def test_deleted_and_updated_rows_are_gone(desk, table, path):
    desk.cache = desk.folder / ".cache"
    assert sizes(desk, path) == [at + 0.5 for at in [*range(10, 119), 200]]


def test_partitions_are_chosen_by_folder_window_or_test_path(desk, table):
    first, later = [at + 0.5 for at in range(12, 119, 3)], [at + 0.5 for at in [*range(10, 119), 200] if at % 3]
    assert sizes(desk, "t/day=2024-01-01") == first
    assert sizes(desk, window=2) == later
    result = desk.ingest(path=desk.folder / "t", test_path=desk.folder / "t/day=2024-01-01")
    assert (sorted(result.values("size", "train")), sorted(result.values("size", "test"))) == (later, first)
    assert result.types["day"] == "date" and set(result.values("the shop")) == {"a/b's", None}


@pytest.mark.parametrize("values", [["", "a", None], [1, -2, None], [True, False, None], [*DAYS[:2], None]])
def test_every_row_is_in_some_partition(desk, values):
    write_deltalake(desk.folder / "t", pa.table(desk.table(key=values * 20)), partition_by=["key"])
    assert len(sizes(desk, window=3)) == 60


def test_single_file_of_a_table_is_refused(desk, table):
    for path in (desk.folder / "t/day=2024-01-01").rglob("*.parquet"):
        assert "of the Delta table" in desk.refusal(path=path)


@pytest.mark.parametrize("window", [None, 2])
def test_compaction_is_no_change(desk, table, window):
    data = desk.spec(desk.folder / "t", window=window).data
    before, found = source_digests(data), sizes(desk, window=window)
    assert table.optimize.compact()["numFilesRemoved"]
    assert table.vacuum(0, dry_run=False, enforce_retention_duration=False)
    desk.cache = desk.folder / "other"
    assert source_digests(data) == before and sizes(desk, window=window) == found
    table.delete("size = 20.5")
    assert source_digests(data) != before


def test_deletion_vector_is_applied(desk):
    folder = desk.folder / "t"
    write_deltalake(folder, rows(desk, 0), configuration={"delta.enableDeletionVectors": "true"})
    before = source_digests(desk.spec(folder).data)
    actions = map(json.loads, (folder / "_delta_log" / f"{0:020}.json").read_text().splitlines())
    [add] = [action["add"] for action in actions if "add" in action]
    # A portable roaring bitmap of the rows 3 and 7, as the protocol lays it out.
    bitmap = struct.pack("<IQI IIHHI HH", 1681511377, 1, 0, 12346, 1, 0, 1, 16, 3, 7)
    stored = b"\1" + struct.pack(">I", len(bitmap)) + bitmap + struct.pack(">I", zlib.crc32(bitmap))
    desk.write(stored, f"t/deletion_vector_{uuid.UUID(int=0)}.bin")
    vector = {"storageType": "u", "pathOrInlineDv": "0" * 20, "offset": 1, "sizeInBytes": len(bitmap), "cardinality": 2}
    commit = [{"remove": {"path": add["path"], "dataChange": True}}, {"add": add | {"deletionVector": vector}}]
    desk.write("\n".join(map(json.dumps, commit)), f"t/_delta_log/{1:020}.json")
    assert source_digests(desk.spec(folder).data) != before
    assert sizes(desk) == sizes(desk, "t/*") == [at + 0.5 for at in range(60) if at not in (3, 7)]


def test_mapped_columns_have_their_names(desk):
    mapping = {"delta.columnMapping.mode": "name"}
    write_deltalake(desk.folder / "t", rows(desk, 0), partition_by=["day"], configuration=mapping)
    assert sizes(desk, window=1) == [at + 0.5 for at in range(2, 60, 3)]


def test_faults_of_a_table_are_named(desk, monkeypatch):
    write_deltalake(desk.folder / "t", rows(desk, 0))
    assert "has none" in desk.refusal(path=desk.folder / "t", window=2)
    next((desk.folder / "t").glob("*.parquet")).unlink()
    assert "cannot be read as a Delta table" in desk.refusal(path=desk.folder / "t")
    desk.write("{", f"t/_delta_log/{1:020}.json")
    assert "cannot be read as a Delta table" in desk.refusal(path=desk.folder / "t")
    monkeypatch.setitem(sys.modules, "deltalake", None)
    assert "tfx-linear[delta]" in desk.refusal(path=desk.folder / "t")


@pytest.mark.parametrize("path", ["t", "t/data", "t/data/a=1/0.parquet", "t/**/*.parquet", "**/*.parquet", "t/*"])
@pytest.mark.parametrize(("marker", "name"), [("metadata/v1.metadata.json", "Iceberg"), (".hoodie/a.commit", "Hudi")])
def test_other_table_formats_are_refused_by_name(desk, path, marker, name):
    desk.write("", f"t/{marker}"), desk.write("", "t/data/a=1/0.parquet")
    assert f"Apache {name} table" in desk.refusal(path=desk.folder / path)
