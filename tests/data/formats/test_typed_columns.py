"""Arrow's types that Parquet does not bring."""

import pyarrow as pa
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
