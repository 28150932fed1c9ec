"""Typed columns that hold what a text file would not."""

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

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
