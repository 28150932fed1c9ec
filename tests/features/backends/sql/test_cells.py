"""However a table holds a file's cells, SQL reads them as the file's reader does."""

from datetime import date, datetime, time, timedelta
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from databases import ENGINES, answer
from encodings_for_tests import encode, layout_of

from tfx_linear.data.parsing.conversion import convert
from tfx_linear.data.parsing.notations import PLAINLY, Notation
from tfx_linear.data.schema.layout import Reading
from tfx_linear.features.backends.arrow import ArrowBackend
from tfx_linear.features.backends.sql.backend import SqlBackend
from tfx_linear.features.backends.sql.dialects import DIALECTS
from tfx_linear.features.encoder import Encoder
from tfx_linear.serving.sql.query import Query
from tfx_linear.spec import CsvSpec

NUMBERS, DATES = [1.0, 2.5, None], ["2024-01-02", "2023-05-06 07:08:09", None]
COMMAS = {"decimal": ",", "thousands": "."}
DOLLARS, EUROS, HOURS = Notation("$", ".", ","), Notation("€", ",", "."), Notation(clock="hours")
EITHER = Notation(decimal=".", comma_too=True)
TIMES = [
    *("22:40:39", "0:05", "-02:00:00.5", "12:30 AM", "12:30:01pm", "1:05 PM", "22:40:39Z", "22:40:39-05:00", "-12.5"),
    *("2 days 20:01:57", "-1 days +23:00:00", "-1 day, 23:00", "-1 days -02:00:00", "5 days", "P2DT20H1M57S", "P1W"),
    *("-PT1H30M", "2 hrs 5 min", "1m 500ms", "3 Seconds", "22:40:39 UTC"),
]
ZONED = ["2024-03-01 05:06:07 GMT", "2024-03-01 05:06 America/Lima", "2024-03-01T05:06:07+01:00[Europe/Amsterdam]"]
BASIC = ["20240131", "20240131T140509", "20240131T1405", "20240131T1405+0530", "20240131 14:05:09 CET"]
# What training saw, the table's cells, the file's cells where they differ, and the keys of the reading.
CASES = {
    "integers": (NUMBERS, [3, None, -7], ["3", "", "-7"], {}),
    "decimals": (NUMBERS, [Decimal("0.1"), None], ["0.1", ""], {}),
    "not a number": (NUMBERS, [np.nan, 0.1 + 0.2], ["nan", "0.30000000000000004"], {}),
    "numbers as text": (NUMBERS, [" 1.5 ", "NA", "", " ", "#N/A", "\\N", "1e3", None], None, {}),
    "listed numbers": (NUMBERS, [-999.0, 2.0], ["-999", "2"], {"missing": ["-999"]}),
    "listed words": (NUMBERS, ["UNKNOWN", "Überall", "-999.0", "4"], None, {"missing": ["unknown", "überall", "-999"]}),
    "marks and a unit": (NUMBERS, ["1.200,5 kg", "3kg", "7"], None, COMMAS | {"notation": Notation("kg")}),
    "dollars": (NUMBERS, ["$1,234.50", "($ 12.25)", "$(3)", "$ -", "−$7", "1,234", "5-"], None, {"notation": DOLLARS}),
    "euros": (NUMBERS, ["1.234,50\u00a0€", "1.234", "(0,5 €)", "2,5- €", "\n,5-", "- €"], None, {"notation": EUROS}),
    "either mark": (NUMBERS, ["2.5", "2,5", "-0,125", "1234,567", "(1,25)", "7"], None, {"notation": EITHER}),
    "times": (NUMBERS, [*TIMES, "NA", None], None, {"notation": HOURS}),
    "minutes": (
        NUMBERS,
        ["59:30", "-3:45.5", "12:30 \n", "−.5", "-1e5", *TIMES],
        None,
        {"notation": Notation(clock="minutes")},
    ),
    "seconds": (NUMBERS, [-3600.5, 1e-5, None], ["-3600.5", "1e-5", ""], {"notation": HOURS}),
    "typed numbers under a decimal comma": (NUMBERS, [1200.5], ["1.200,5"], COMMAS),
    "dates": (DATES, [date(2024, 2, 29), None], ["2024-02-29", ""], {}),
    "timestamps": (DATES, [datetime(1969, 12, 31, 23, 59, 59, 500)], ["1969-12-31 23:59:59"], {}),
    "ISO text": (DATES, ["2024-03-01T05:06", "2024-03-01 05:06:07.8+02:00", " 2024-03-01", "NaT", ""], None, {}),
    "zone names and the basic form": (DATES, [*ZONED, *BASIC], None, {}),
    "the day first": (DATES, ["01/02/2024", "13.02.2024 10:11", "2024-01-02"], None, {"day_first": True}),
    "an order for dots": (
        DATES,
        ["01/02/2024", "01.02.2024", "20240131.0"],
        None,
        {"day_first": False, "own": {"dotted_day_first": True}},
    ),
    "lost zeros": (["007", "120", "000", None], ["7", "07.0", "0120", "0", "12", ""], None, {"own": {"digits": 3}}),
    "other truths": (["Yes", "No"], ["t", "FALSE", "1.0", "no", "x", ""], None, {"own": {"truths": ("Yes", "No")}}),
    "a format": (DATES, [20240131, 0], ["20240131", "0"], {"date_format": "%Y%m%d", "missing": ["0"]}),
    "a format like ISO": (DATES, ["2024-01-02"], None, {"date_format": "%Y-%d-%m"}),
    "codes as integers": (["007", "12", "-3"], [7, 12, -3, 5, None], ["007", "12", "-3", "5", ""], {}),
    "codes as doubles": (["007", "12", "1.50", None], [7.0, 12.0, 1.5, None], ["007", "12", "1.50", ""], {}),
    "codes as decimals": (["10", "1.5"], [Decimal("10.00"), Decimal("1.50")], ["10", "1.5"], {}),
    "codes as text": (["007", "0", "1-2", "v1.0", None], ["7", "007.0", "0.00", "1-2.0", "v1.0", ".0", "0."], None, {}),
    "codes with commas": (["12", "x"], ["12,0", "12.0", "12,5"], None, {"decimal": ","}),
    "booleans": (["True", "False"], [True, False, None], ["True", "False", ""], {}),
    "yes and no": (["Yes", "No", None], [True, False, None], ["Yes", "No", ""], {}),
    "true is not yes": (["Yes", "No"], ["true", "1", "YES"], None, {}),
    "listed values": (["a", "NA", None], ["NA", " None ", "-9", "a"], None, {"missing": ["none", "-9"]}),
    "listed codes": (["1", "2", None], [-9.0, 1.0], ["-9", "1"], {"missing": ["-9"]}),
}


def encoding_of(seen, notation=PLAINLY, day_first=None, own=None, **csv):
    table = pd.DataFrame({"x": seen * 2})
    layout = layout_of(table, **({"x": "date"} if seen is DATES else {}))
    layout.origin.csv = CsvSpec(**csv)
    layout.origin.readings = {
        "x": Reading(name="x", type=layout.features[0].type, day_first=day_first, **notation._asdict(), **own or {})
    }
    return encode(table, layout)


def by_sql(engine, encoding, cells):
    rows = Encoder(encoding)(SqlBackend(encoding.layout, DIALECTS[engine]))
    values = [*rows.dense[0], *(code.value + code.first for code in rows.categories[0])]
    sql = Query({f"input {at}": value for at, value in enumerate(values)}, DIALECTS[engine]).over("data")
    return answer(engine, sql, pa.table({"x": cells})).iloc[:, 1:].to_numpy(float)


@pytest.mark.parametrize(("seen", "cells", "written", "keys"), CASES.values(), ids=CASES)
@pytest.mark.parametrize("engine", ENGINES)
def test_a_cell_is_read_as_in_a_file(engine, seen, cells, written, keys):
    encoding = encoding_of(seen, **keys)
    origin = encoding.layout.origin
    typed, bad = convert(pa.array(written or cells), origin.readings["x"], origin.csv)
    expected = Encoder(encoding)(ArrowBackend(pa.record_batch({"x": typed})))
    assert bad is None
    np.testing.assert_array_equal(by_sql(engine, encoding, cells), np.c_[expected.dense, expected.categories])


@pytest.mark.parametrize(
    ("cells", "seconds"),
    [([timedelta(days=2, seconds=1.5), timedelta(hours=-25)], [172801.5, -90000]), ([time(22, 40, 39)], [81639])],
)
@pytest.mark.parametrize("engine", [engine for engine in ENGINES if engine != "sqlite"])  # SQLite has no such types.
def test_typed_times_are_seconds(engine, cells, seconds):
    expected = by_sql(engine, encoding_of(NUMBERS), seconds)
    np.testing.assert_array_equal(by_sql(engine, encoding_of(NUMBERS, HOURS), cells), expected)


@pytest.mark.parametrize(
    ("notation", "cell"),
    [(EITHER, "-1,234"), (EUROS, "12.5"), (DOLLARS, "1.234,567"), (HOURS, "P1M"), (HOURS, "later")],
)
@pytest.mark.parametrize("engine", ENGINES)
def test_a_cell_in_another_notation_stops_the_query(engine, notation, cell):
    with pytest.raises(Exception, match=cell):
        by_sql(engine, encoding_of(NUMBERS, notation), [cell])


@pytest.mark.parametrize(
    ("seen", "cell"),
    [
        (NUMBERS, "about 3"),
        (NUMBERS, "3 or 4"),
        (DATES, "01/02/2024"),
        (DATES, "2024-13-01"),
        (DATES, "2024-01-02 01:30 PM"),
    ],
)
@pytest.mark.parametrize("engine", ENGINES)
def test_a_cell_that_cannot_be_read_stops_the_query(engine, seen, cell):
    with pytest.raises(Exception, match=cell):
        by_sql(engine, encoding_of(seen), [cell])
