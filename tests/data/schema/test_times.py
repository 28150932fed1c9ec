"""Dates with zones, times of day and durations, in text and in typed columns."""

from datetime import UTC, datetime, time, timedelta

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tfx_linear.spec.errors import InputError, InvalidData


def typed(desk, column, **keys):
    rows = len(column)
    table = pa.table({"a": column, "size": np.arange(rows) + 0.5, "y": np.arange(rows) % 2})
    pq.write_table(table, path := desk.folder / "table.parquet")
    return desk.ingest(path=path, **keys or {"test_path": path})


@pytest.mark.parametrize(
    "cell",
    [
        *("20240131T140509", "20240131T140509.5Z", "20240131T140509+0530", "20240131 14:05:09"),
        *("2024-01-31 14:05:09 EST", "2024-01-31 2:05:09 PM America/New_York", "2024-01-31 14:05:09 UTC+2"),
        *("2024-01-31T14:05:09+01:00[Europe/Paris]", "Wed Jan 31 14:05:09 CET 2024", "31/Jan/2024:14:05:09 +0000"),
        "Wed Jan 31 2024 14:05:09 GMT+0100 (Central European Time)",
    ],
)
def test_a_date_keeps_its_clock_time(desk, cell):
    result = desk.column([cell, "20240201T0000"] * 5)
    assert (result.types["a"], result.values("a")[:2]) == ("date", ["2024-01-31 14:05:09", "2024-02-01"])


@pytest.mark.parametrize("cell", ["31/01/2024 2:05 PMH", "2024-01-31 14:05 OPEN", "20240230T140509"])
def test_a_date_with_a_fault_is_refused(desk, cell):
    with pytest.raises(InputError, match='table.csv:22 column "a" holds dates'):
        desk.column(["20240131T140509"] * 20 + [cell])


def test_eight_digits_are_dates_only_if_all_can_be(desk):
    result = desk.column(["20240131", "20240201", "NA"] * 5)
    assert result.values("a")[:3] == ["2024-01-31", "2024-02-01", None] and "assuming YYYYMMDD" in result.notices
    assert typed(desk, pa.array([20240131.0, None, 20240201.0] * 5)).values("a")[:2] == ["2024-01-31", None]
    assert desk.column(["20240131", "20240132"] * 5).types["a"] == "number"
    assert desk.column(["20240131", "20240201"] * 5, features={"buckets": {"a": 2}}).types["a"] == "number"


@pytest.mark.parametrize(
    ("cells", "seconds"),
    [
        (["22:40:39", "0:05", "07:00:00.5", "0"], [81639, 300, 25200.5, 0]),
        (["12:30 AM", "12:30 pm", "1:05:09PM"], [1800, 45000, 47109]),
        (["22:40:39Z", "22:40:39+02:00", "01:00:00-05"], [81639, 81639, 3600]),
        (["59:30", "1:02:03", "3:45.5"], [3570, 3723, 225.5]),
        (["2 days 20:01:57", "-1 days +23:00:00", "-1 day, 23:00:00", "-02:00:00"], [244917, -3600, -3600, -7200]),
        (["5 days", "1 day"], [432000, 86400]),
        (["P2DT20H1M57S", "PT1.5S", "-PT1H30M", "P1W"], [244917, 1.5, -5400, 604800]),
        (["1h30m", "2 hrs 5 min", "45s", "1m 500ms"], [5400, 7500, 45, 60.5]),
    ],
)
def test_times_of_day_and_durations_are_seconds(desk, cells, seconds):
    result = desk.column(cells * 5)
    assert (result.types["a"], result.values("a")[: len(cells)]) == ("number", seconds)
    assert 'read "a" as times of day or lengths of time, in seconds' in result.notices
    assert [(one.name, one.type) for one in result.layout.served_inputs()] == [("a", "text"), ("size", "number")]


def test_a_time_in_each_row_is_no_identifier(desk):
    result = desk.column([f"{index // 60}:{index % 60:02}:07" for index in range(120)])
    assert (result.types["a"], result.layout.origin.split_by) == ("number", None)


def test_a_declared_number_keeps_its_one_unit(desk):
    assert desk.column(["5 days", "2 days"] * 5, features={"types": {"a": "number"}}).values("a")[:2] == [5, 2]


@pytest.mark.parametrize("stray", ["7", "12:61", "P1M", "30m 1h", "1h 30m 500m0s", "soon"])
def test_a_stray_among_times_is_refused(desk, stray):
    with pytest.raises(InputError, match=f'table.csv:22 column "a" holds times, but this row has "{stray}"'):
        desk.column(["7:30", "8:15"] * 10 + [stray])


@pytest.mark.parametrize(
    "form", ["2024-W{:02}", "20{:02}-03", "Q1 20{:02}", "P{}Y2M", "2.20:01:{:02}", "{} janvier 2024", "9:{:02} a.m."]
)
@pytest.mark.parametrize("distinct", [3, 30])
def test_what_only_looks_like_a_time_is_named(desk, form, distinct):
    assert '"a" looks like times' in desk.column([form.format(1 + index % distinct) for index in range(30)]).notices


@pytest.mark.parametrize(
    ("column", "values", "sent"),
    [
        (pa.array([time(22, 40, 39), None, time(0, 5)]), [81639, None, 300], "text"),
        (pa.array([timedelta(days=2, seconds=0.5), None, timedelta(hours=-1)]), [172800.5, None, -3600], "number"),
    ],
)
def test_typed_times_are_seconds(desk, column, values, sent):
    result = typed(desk, pa.concat_arrays([column] * 5))
    assert (result.values("a")[:3], result.layout.served_inputs()[0].type) == (values, sent)
    assert result.layout.origin.readings["a"].clock


@pytest.mark.parametrize(
    ("zone", "clock"), [("+05:30", "17:30"), ("-03:00", "09:00"), ("UTC", "12:00"), ("Europe/Paris", "13:00")]
)
def test_a_timestamp_has_the_clock_time_of_its_zone(desk, zone, clock):
    stamps = pa.array([datetime(2024, 1, 31, 12, tzinfo=UTC), None] * 5, pa.timestamp("us", zone))
    assert typed(desk, stamps).values("a")[:2] == [f"2024-01-31 {clock}:00", None]


def instants(result):
    return np.concatenate([keys.time for split in ("train", "test") for keys in result.keys(split)]).tolist()


@pytest.mark.parametrize(
    "zones",
    [
        {"-07:00": -7, "+0530": 5.5, "Z": 0, "": 0},
        {" PDT": -7, " CEST": 2, " UTC+9": 9, " GMT": 0},
        {" America/New_York": -4, "+09:00[Asia/Tokyo]": 9, " Europe/London": 1},
    ],
)
def test_rows_are_ordered_by_instant(desk, zones):
    start, names = datetime(2024, 5, 1, tzinfo=UTC), list(zones) * 20
    times = [start + timedelta(minutes=index) for index in range(60)]
    cells = [
        f"{at + timedelta(hours=zones[zone]):%Y-%m-%d %H:%M:%S}{zone}" for at, zone in zip(times, names, strict=False)
    ]
    assert instants(desk.ingest(desk.table(at=cells), split={"time": "at"})) == [at.timestamp() for at in times]


def test_the_hour_that_a_zone_has_twice_stays_in_order(desk):
    seconds = (1729987200 + 120 * np.arange(60)).tolist()
    assert instants(typed(desk, pa.array(seconds, pa.timestamp("s", "Europe/Paris")), split={"time": "a"})) == seconds


def test_an_ambiguous_zone_matters_only_beside_another(desk):
    cells = [f"2024-05-01 10:{minute:02} IST" for minute in range(60)]
    assert desk.ingest(desk.table(at=cells), split={"time": "at"}).values("at", "test")[-1] == "2024-05-01 10:59:00"
    message = desk.refusal(desk.table(at=["2024-05-01 09:00 GMT", *cells[1:]]), split={"time": "at"})
    assert 'table.csv:3 column "at"' in message and "+05:30" in message


@pytest.mark.parametrize("cell", ["9999-12-31", "1900-01-01 00:00:00"])
def test_a_date_that_stands_for_never_is_named(desk, cell):
    cells = ["2024-01-31", "2024-02-01"] * 5 + [cell]
    assert f'table.csv:12 column "a" holds {cell}' in desk.column(cells).notices
    assert "holds" not in desk.column(cells, features={"missing": {"a": [cell]}}).notices


@pytest.mark.parametrize("cells", [["20240131T0000", "20240201T0000"], ["7:30", "8:15"]])
def test_a_live_model_that_took_times_for_words_keeps_them(desk, cells):
    live = desk.ingest(desk.table(a=["p", "q"] * 30))
    assert desk.ingest(desk.table(a=cells * 30), live=live).types["a"] == "category"
    assert "changed type" in desk.refusal(desk.table(a=[1, 2] * 30), InvalidData, live=live)
