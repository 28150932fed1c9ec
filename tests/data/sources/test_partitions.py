"""Partition keys in paths are columns."""

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tfx_linear.data.formats.opening import open_table
from tfx_linear.data.sources.files import find_sources, sources_to_score
from tfx_linear.spec.keys import CsvSpec


def ordered(result):
    return {side: sorted(str(sorted(row.items())) for row in rows) for side, rows in result.sides().items()}


@pytest.mark.parametrize("path", ["d", "d/**/*.parquet", "d/y=*", "d/*/*/*/*/*"])
def test_partitioned_table_gives_the_examples_of_the_flat_one(desk, path):
    keys = {
        "town": ["a/b=c", "Zürich 50%", None] * 20,
        "rooms": [2, 10, 10] * 20,
        "day": ["2024-01-30"] * 25 + ["2024-02-01"] * 35,
    }
    table = desk.table(**keys)
    pq.write_to_dataset(pa.table(table), desk.folder / "d", partition_cols=["y", *keys])
    found, flat = desk.ingest(path=desk.folder / path), desk.ingest(table)
    assert found.types == flat.types and (flat.types["rooms"], flat.types["day"]) == ("number", "date")
    assert ordered(desk.ingest(table)) == ordered(desk.ingest(path=desk.folder / path))


def test_partitions_with_the_same_bytes_keep_their_own_values(desk):
    for region in ("north", "south"):
        desk.write(desk.table(), f"d/region={region}/part.csv")
    result = desk.ingest(path=desk.folder / "d")
    assert sorted(result.values("region")) == ["north"] * 60 + ["south"] * 60
    assert len({file.digest for file in result.files}) == 2


def test_column_of_the_file_holds_against_its_key(desk):
    desk.write(desk.table(Region=["north"] * 60), "d/region=north/part.csv")
    desk.write(desk.table(seed=1, Region=["west"] * 60), "d/region=south/part.csv")
    result = desk.ingest(path=desk.folder / "d")
    assert set(result.values("Region")) == {"north", "west"} and "region" not in result.types
    assert "region=south/part.csv: its own column" in result.notices and "north" not in result.notices


@pytest.mark.parametrize("accept", [False, True])
def test_split_of_a_model_that_was_trained_without_the_keys_stays(desk, accept):
    for seed, region in enumerate(["north", "south"]):
        desk.write(desk.table(seed=seed), f"flat/{region}.csv")
        desk.write(desk.table(seed=seed), f"d/region={region}/part.csv")
    live = desk.ingest(path=desk.folder / "flat")
    before = live.values("size", "test"), [keys.row.tolist() for keys in live.keys("train")]
    now = desk.ingest(path=desk.folder / "d", live=live, accept=accept)
    assert (now.values("size", "test"), [keys.row.tolist() for keys in now.keys("train")]) == before
    assert ("region" in now.types) == accept and ('"region": a new column' in now.notices) != accept


def test_keys_above_the_path_count_for_test_rows_and_predictions(desk):
    for day in (1, 2, 3):
        path = desk.write(desk.table(seed=day), f"run=7/day={day}/part.csv")
    result = desk.ingest(path=desk.folder / "run=7", test_path=path.parent)
    assert set(result.values("day", "test")) == {3} and set(result.values("day", "train")) == {1, 2}
    assert "run" not in result.layout.ignored
    [source], _ = sources_to_score(path)
    assert open_table(source, CsvSpec()).header == ["size", "colour", "y", "run", "day"]


@pytest.mark.parametrize(
    ("folders", "kept"),
    [
        (["day=__HIVE_DEFAULT_PARTITION__", "day=8", "day=9", "day=10"], [2, 3]),
        (["year=2023/month=11", "year=2023/month=12", "year=2024/month=1"], [1, 2]),
        (["month=1/year=2024", "month=11/year=2023", "month=12/year=2023"], [0, 2]),
        ([f"shop={shop}/on=2024-01-0{day}" for shop in (1, 2) for day in (1, 2, 3)], [1, 2, 4, 5]),
        ([f"batch={batch}/y={label}" for batch in "abc" for label in (0, 1)], [2, 3, 4, 5]),
    ],
)
def test_window_counts_partitions(desk, folders, kept):
    for folder in folders:
        desk.write("a,b\n1,2\n", f"d/{folder}/0.csv"), desk.write("a,b\n", f"d/{folder}/1.csv")
    sources = find_sources(desk.spec(desk.folder / "d", window=2).data)
    assert {source.name for source in sources} == {f"{folders[at]}/{part}.csv" for at in kept for part in (0, 1)}
