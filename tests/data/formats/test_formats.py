"""Parquet and IDX input, the shards' own form, and the limits."""

import datetime
import decimal
import gzip
import struct

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tfx_linear.data import limits
from tfx_linear.data.examples import keys_path, read_keys, read_shard, row_groups


def idx(array, claim=None):
    shape = claim or array.shape
    return struct.pack(f">3sB{len(shape)}I", b"\0\0\x08", len(shape), *shape) + array.astype(np.uint8).tobytes()


@pytest.fixture
def images(desk):
    pixels = np.random.default_rng(0).integers(256, size=(50, 3, 5))
    desk.write(gzip.compress(idx(pixels)), "idx/train-images-idx3-ubyte.gz")
    desk.write(idx(np.arange(50) % 2), "idx/train-labels-idx1-ubyte")
    return pixels


def test_parquet_gives_the_examples_of_its_csv(desk):
    noon = datetime.datetime(2024, 1, 31, 12)
    columns = {
        "whole": pa.array([1, None, 3], pa.int16()),
        "single": pa.array([0.1, float("nan"), 2.5], pa.float32()),
        "money": pa.array([decimal.Decimal("1.10"), None, decimal.Decimal("2.00")]),
        "kind": pa.array(["p ", "", "q"]).dictionary_encode(),
        "zip": pa.array(["01", "02", None], pa.large_string()),
        "flag": pa.array([True, False, None]),
        "day": pa.array([noon.date(), None, datetime.date(2024, 2, 1)]),
        "time": pa.array([noon, noon.replace(hour=13), None], pa.timestamp("ns")),
        "y": pa.array([0, 1, 1]),
    }
    table = pa.concat_tables([pa.table(columns | {"tags": [[1], [], None]})] * 20)
    pq.write_table(table, desk.folder / "table.parquet", row_group_size=25)
    text = "whole,single,money,kind,zip,flag,day,time,y\n" + 20 * (
        "1,0.1,1.1,p,01,true,2024-01-31,2024-01-31 12:00,0\n"
        ",,,,02,false,,2024-01-31 13:00,1\n"
        "3,2.5,2,q,,,2024-02-01,,1\n"
    )
    expected = desk.ingest(text).sides()
    result = desk.ingest(path=desk.folder / "table.parquet")
    assert result.sides() == expected
    assert 'left out "tags"' in result.notices


def test_cut_off_parquet_is_refused(desk):
    pq.write_table(pa.table(desk.table()), desk.folder / "table.parquet")
    path = desk.write((desk.folder / "table.parquet").read_bytes()[:-40], "table.parquet")
    assert "table.parquet cannot be read as Parquet" in desk.refusal(path=path)


def test_idx_images_are_split_or_bring_their_test_files(desk, images):
    result = desk.ingest(path=desk.folder / "idx", label=None)
    assert result.layout.features[0].shape == [3, 5]
    assert sorted(result.values("image")) == sorted(images.reshape(50, 15).tolist())
    desk.write(idx(images[:4]), "idx/t10k-images.idx3-ubyte")
    desk.write(idx(np.array([1, 1, 0, 1])), "idx/t10k-labels.idx1-ubyte")
    assert desk.ingest(path=desk.folder / "idx", label=None).values("label", "test") == ["1", "1", "0", "1"]


@pytest.mark.parametrize(
    ("claim", "labels", "words"),
    [
        ((51, 3, 5), 51, "is cut off: it claims 51 items, and holds 50"),
        ((4_000_000_000, 3, 5), 4_000_000_000, "is cut off"),
        ((50, 60_000, 60_000), 50, "The limit is"),
        ((50, 3, 5), 49, "claims 49 labels"),
        ((50, 3, 4), 50, "holds more than"),
    ],
)
def test_idx_that_belies_its_header_is_refused(desk, images, claim, labels, words):
    desk.write(gzip.compress(idx(images, claim)), "idx/train-images-idx3-ubyte.gz")
    desk.write(idx(np.arange(50) % 2, (labels,)), "idx/train-labels-idx1-ubyte")
    assert words in desk.refusal(path=desk.folder / "idx", label=None)


def test_shard_has_the_form_that_stock_components_read(desk):
    shard = desk.column(["p", "", "q"] * 4).shards("train")[0]
    table = pq.read_table(shard)
    assert [field.type.value_type for field in table.schema] == [pa.large_binary(), pa.float64(), pa.large_binary()]
    assert all(pa.types.is_large_list(field.type) for field in table.schema)
    assert table["a"].to_pylist()[:3] == [[b"p"], None, [b"q"]]
    assert keys_path(shard).exists() and shard.parent not in keys_path(shard).parents


def test_each_row_group_holds_just_its_own_values(desk, monkeypatch, small_blocks):
    monkeypatch.setattr("tfx_linear.data.examples.GROUP_ROWS", 40)
    cells = [""] * 100 + [f"v{index // 7}" for index in range(200)]
    shard = desk.column(cells).shards("train")[0]
    assert pq.read_table(shard)["a"].to_pylist() == [[cell.encode()] if cell else None for cell in cells]
    for batch in read_shard(shard, ["a"]):
        assert {*batch["a"].dictionary.to_pylist()} == {*batch["a"].to_pylist()} - {None}


def test_row_groups_are_bounded_and_their_keys_are_aligned(desk, monkeypatch):
    monkeypatch.setattr("tfx_linear.data.examples.GROUP_ROWS", 16)
    shard = desk.ingest(desk.table(100, t=range(100)), split={"time": "t"}, slices=["t"]).shards("train")[0]
    assert row_groups(shard) == 5
    for group in (3, 0):
        (batch,) = read_shard(shard, ["t", "colour"], [group])
        assert batch.schema.names == ["t", "colour"]
        assert (
            batch["t"].to_pylist() == read_keys(shard, group).time.tolist() == list(range(16 * group, 16 * group + 16))
        )


def test_limits_on_columns_and_cells(desk):
    header = ",".join(f"c{index}" for index in range(limits.COLUMNS + 1))
    assert "20,001 columns, and the limit is 20,000" in desk.refusal(header + "\n")
    assert 'table.csv:3 column "a" has a cell of more' in desk.refusal(f"a,y\np,no\n{'q' * 1_000_001},yes\n")


def test_limit_on_categories(desk, monkeypatch):
    monkeypatch.setattr(limits, "CATEGORIES", 1000)
    assert "the limit for a category is 1,000" in desk.refusal(desk.table(4000, a=[f"v{n // 2}" for n in range(4000)]))


@pytest.mark.parametrize(("filler", "words"), [(b"\n", "inflates"), (b"1,no\n", "inflates"), (b"a", "a row of more")])
def test_endless_gzip_is_refused(desk, monkeypatch, filler, words):
    monkeypatch.setattr(limits, "INFLATION_FREE_BYTES", 3_000_000)
    monkeypatch.setattr(limits, "ROW_BYTES", 1_000_000)
    content = gzip.compress(b"a,y\n" + b"1,no\n2,yes\n" * 20) + gzip.compress(filler * 4_000_000) * 1000
    assert words in desk.refusal(content)
