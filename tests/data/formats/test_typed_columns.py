"""Typed columns that hold what a text file would not."""

import hashlib
import uuid

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyarrow import feather

from tfx_linear.data.formats.typed_columns import as_cells
from tfx_linear.data.parsing.cells import as_floats
from tfx_linear.spec.errors import InputError


def test_an_interval_is_a_duration_with_months_of_30_days():
    intervals = pa.array([(9, 9, 9), (1, -2, 1_500_000_000), None], pa.month_day_nano_interval()).slice(1)
    assert as_floats(as_cells(intervals, "query", "a")).to_pylist() == [28 * 86_400 + 1.5, None]


def test_a_view_of_strings_is_text():
    cells = as_cells(pa.array(["p", None], pa.string_view()), "frame", "a")
    assert (cells.type, cells.to_pylist()) == (pa.string(), ["p", None])


def test_an_unknown_zone_is_named():
    with pytest.raises(InputError, match='column "a" has the unknown time zone "Mars/Olympus"'):
        as_cells(pa.array([0], pa.timestamp("s", "Mars/Olympus")), "frame", "a")


def test_a_column_of_many_infinities_is_refused_with_its_row_or_left_out(desk):
    pq.write_table(pa.table(desk.table(ratio=[0.5, float("inf"), None] * 20)), path := desk.folder / "table.parquet")
    assert 'table.parquet:2 column "ratio" holds numbers, but this row has "inf"' in desk.refusal(path=path)
    assert "ratio" not in desk.ingest(path=path, features={"ignore": ["ratio"]}).types


IDS = [uuid.uuid5(uuid.NAMESPACE_DNS, str(row)) for row in range(60)]
BYTES = [pa.binary(), pa.large_binary(), pa.binary(16), pa.binary_view(), pa.dictionary(pa.int32(), pa.binary())]


@pytest.mark.parametrize("kind", [*BYTES, pa.uuid()], ids=str)
@pytest.mark.parametrize("features", [{"ignore": ["token"]}, {}], ids=["ignored", "unnamed"])
def test_a_column_of_bytes_is_no_obstacle_and_no_feature(desk, kind, features):
    table = pa.table(desk.table(token=pa.array([one.bytes for one in IDS], kind)))
    feather.write_feather(table, desk.folder / "table.feather")
    if kind != pa.binary_view():  # Parquet has none.
        pq.write_table(table, desk.folder / "table.parquet")
    for path in desk.folder.glob("table.*"):
        result = desk.ingest(path=path, features=features)
        assert result.types == {"size": "number", "colour": "category"} and len(result.values("y")) == 60


def test_bytes_are_their_text_or_else_hexadecimal():
    cells = as_cells(pa.array(["é".encode(), b"\xff\x00", None, b""]), "frame", "a")
    assert cells.to_pylist() == ["é", "\\xff00", None, ""]


def test_bits_are_no_text():
    assert as_cells(pa.array([b"\0", None]), "frame", "a").to_pylist() == ["\\x00", None]


@pytest.mark.parametrize("kind", [pa.binary(), pa.binary(16), pa.large_binary(), pa.binary_view()], ids=str)
@pytest.mark.parametrize("ids", [IDS, [uuid.UUID(int=0), uuid.UUID(int=1)]], ids=["random", "counted"])
def test_a_uuid_is_the_same_when_a_loader_gives_its_bytes(ids, kind):
    assert as_cells(pa.array([one.bytes for one in ids], kind), "frame", "a").to_pylist() == list(map(str, ids))


def test_photographs_beyond_the_limit_of_a_cell_are_known_by_their_digests():
    photo = b"\xff\xd8" * 1_000_000
    one, same, other = as_cells(pa.array([photo, photo, photo + b"!"]), "frame", "a").to_pylist()
    assert one == same == f"sha256:{hashlib.sha256(photo).hexdigest()}" != other


def test_a_uuid_in_parquet_is_what_its_csv_export_holds(desk):
    rows = pa.table(desk.table(customer=[str(one) for one in IDS[:29]] * 2 + [str(uuid.UUID(int=1)), None]))
    typed = duckdb.from_arrow(rows).select("* replace (customer::uuid as customer)")
    typed.write_parquet(str(desk.folder / "table.parquet"))
    typed.write_csv(str(desk.folder / "table.csv"))
    keys = {"split": {"by": "customer"}, "slices": ["customer"]}
    expected = desk.ingest(**keys).sides()
    found = desk.ingest(path=desk.folder / "table.parquet", **keys)
    assert found.sides() == expected and str(IDS[0]) in found.values("customer")


def test_a_column_of_tensors_is_left_out_like_one_of_lists(desk):
    vectors = pa.FixedShapeTensorArray.from_numpy_ndarray(np.ones((60, 2)))
    pq.write_table(pa.table(desk.table(vector=vectors)), path := desk.folder / "table.parquet")
    assert 'left out "vector"' in desk.ingest(path=path).notices
