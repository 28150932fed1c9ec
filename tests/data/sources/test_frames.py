"""Frames of each library, read as files are."""

import datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from tfx_linear.data.formats import typed_columns
from tfx_linear.data.sources.frames import Frame, raw_table
from tfx_linear.spec import InputError


def cells(frame):
    return Frame(frame).table().to_pydict()


def test_the_same_rows_give_the_same_table_from_every_library():
    frame = pd.DataFrame(
        {
            "whole": np.int8([1, 2]),
            "short": np.float32([0.1, np.nan]),
            "word": ["a", None],
            "level": pd.Categorical(["x", "x"], ["w", "x"]),
            "flag": [True, False],
        },
        index=[7, 9],
    )
    table = pa.Table.from_pandas(frame, preserve_index=False)
    expected = {
        "whole": [1, 2],
        "short": [0.1, None],
        "word": ["a", None],
        "level": ["x", "x"],
        "flag": ["true", "false"],
    }
    for same in (
        frame,
        frame.convert_dtypes(dtype_backend="pyarrow"),
        pl.from_arrow(table),
        table,
        *table.to_batches(),
        pa.Table.from_pandas(frame),
    ):
        assert cells(same) == expected
        assert Frame(same).table().schema == Frame(frame).table().schema


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([1, "two", None, np.nan], ["1", "two", None, None]),
        ([2**70, 1], [str(2**70), "1"]),
        (pd.array([1, None], "Int64"), [1, None]),
        (pd.array(["a", None], "string"), ["a", None]),
        (pd.cut([1, 5, 9], [0, 2, 6]), ["(0, 2]", "(2, 6]", None]),
        (pd.period_range("2024-01", periods=2, freq="M"), ["2024-01", "2024-02"]),
        (pd.to_timedelta(["90s", None]), [datetime.timedelta(seconds=90), None]),
        (pd.to_datetime(["2024-06-01 23:30"]).tz_localize("Asia/Tokyo"), ["2024-06-01 23:30:00.000000000+09:00"]),
        ([datetime.date(2024, 6, 1), None], ["2024-06-01", None]),
        ([Decimal("1.10"), None], [1.1, None]),
        ([None, None], [None, None]),
    ],
)
def test_pandas_types_become_numbers_or_the_text_of_an_export(values, expected):
    assert cells(pd.DataFrame({3: values})) == {"3": expected}


def test_lists_are_left_out_with_a_notice_and_rows_are_counted_across_batches(monkeypatch):
    monkeypatch.setattr(typed_columns, "BATCH_ROWS", 2)
    table = raw_table(Frame(pl.DataFrame({" x ": [1, 2, 3], "tags": [[1], [], [2]]})).table())
    assert table.header == ["x"] and '"tags"' in table.notices[0]
    assert [(rows.columns[0].to_pylist(), [*rows.lines]) for rows in table.batches] == [([1, 2], [1, 2]), ([3], [3])]


@pytest.mark.parametrize(
    ("frame", "words"),
    [
        (pd.DataFrame([[1, 2]], columns=["a", "a"]), 'repeats the column name "a"'),
        (pa.table([[1], [2]], names=["a", "a"]), 'repeats the column name "a"'),
        (pd.DataFrame({"a": [1], "a ": [2]}), 'repeats the column name "a"'),
        (pd.DataFrame({"a": ["caf\udce9"]}), "is not valid text"),
        (pd.DataFrame({"a": ["caf\udce9", 1]}), "is not valid text"),
        (pd.DataFrame(), "has no column"),
        (pl.LazyFrame({"a": [1]}), "Call collect()"),
        (pd.Series([1]), "frame is needed, found Series"),
        ("rows.csv", "frame is needed, found str"),
    ],
)
def test_what_is_no_table_is_refused(frame, words):
    with pytest.raises(InputError) as caught:
        cells(frame)
    assert words in str(caught.value)


def test_one_row_is_read_as_it_is_among_others():
    frame = pd.DataFrame(
        {
            "short": np.float32([0.1, np.nan]),
            "full": [0.1, np.nan],
            "long": [2**60 + 1, 2],
            "flag": [True, False],
            "word": ["a", None],
            "level": pd.Categorical(["x", None]),
            "count": pd.array([1, None], "Int64"),
            "day": pd.to_datetime(["2024-06-01", None]),
        }
    )
    for some in (frame, frame[["short", "long"]], frame[["long", "full"]], pl.from_pandas(frame)):
        assert [Frame(some[at : at + 1]).table().to_pylist()[0] for at in (0, 1)] == Frame(some).table().to_pylist()
