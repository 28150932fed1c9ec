"""A cell that is converted alone, by the shortcuts for one row, gets the value that it has among others."""

import pyarrow as pa
import pytest

from tfx_linear.data.parsing.conversion import convert
from tfx_linear.data.schema.layout import Reading
from tfx_linear.spec import CsvSpec

TEXTS = [
    *(None, "", " a ", "NA", "12.0", "1,5", "-999", "5 kg", "x" * 200, "01/02/2024", "2024-01-02", "0001-01-01"),
    *("2024-02-30", "0000-01-01", "2024-01-02T00:00:00", "2024-01-02 23:59:59.999+09:00", "2024-01-02 24:00:00"),
    *("2024-01-02T03:04:05Z", "2024-01-02\n", "2024-01-02 03:04:05\n", "２０２４-01-02"),
]
CELLS = [
    pa.array(TEXTS),
    pa.array(TEXTS).dictionary_encode(),
    pa.array([None, 0, 1, -999, 20240102, 2**60 + 1]),
    pa.array([None, 0.0, -0.0, 1.0, -999.0, 1e200, float("inf"), float("nan")]),
]


@pytest.mark.parametrize("kind", ["number", "category", "date", "text"])
@pytest.mark.parametrize(
    ("own", "csv"),
    [
        ({}, {}),
        ({"missing": ["-999", "2024-01-02"], "unit": "kg", "day_first": True}, {}),
        ({}, {"decimal": ",", "date_format": "%Y-%d-%m"}),
    ],
)
def test_alone_as_among_others(kind, own, csv):
    arguments = Reading(name="a", type=kind, **own), CsvSpec(**csv)
    for cells in CELLS:
        values, bad = convert(cells, *arguments)
        for at in range(len(cells)):
            value, is_bad = convert(cells.slice(at, 1), *arguments)
            assert (value.type, value.to_pylist()) == (values.type, [values[at].as_py()]), cells[at]
            assert (is_bad is not None) == (bad is not None and bad[at]), cells[at]
