"""Whole numbers whose size means nothing."""

from decimal import Decimal

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

LONG = [1234567890123456700 + index % 8 for index in range(64)]


def parquet(desk, column):
    pq.write_table(pa.table(desk.table(64) | {"a": column}), desk.folder / "table.parquet")
    return desk.folder / "table.parquet"


@pytest.mark.parametrize("kind", [pa.string(), pa.int64(), pa.uint64(), pa.decimal128(38, 0)])
def test_long_codes_keep_every_digit(desk, kind):
    result = desk.ingest(path=parquet(desk, pa.array(map(Decimal, LONG), pa.decimal128(38, 0)).cast(kind)))
    assert set(result.values("a")) == set(map(str, LONG))
    assert '"a" is read as a category' in result.notices and "features.types.a to number" in result.notices


def test_floats_that_have_lost_a_codes_digits_are_refused(desk):
    live = desk.ingest(desk.table(64, a=LONG))
    assert "lost their last digits" in desk.refusal(path=parquet(desk, np.array(LONG, float)), live=live)


def test_large_measures_and_nanoseconds_stay_numbers(desk):
    nanoseconds = [1_700_000_000_000_000_000 + index * 10**9 for index in range(60)]
    result = desk.ingest(desk.table(mass=["5e24", "7e22"] * 30, event_time=nanoseconds))
    assert (result.types["mass"], result.types["event_time"]) == ("number", "number")
    assert desk.ingest(desk.table(t=nanoseconds), split={"time": "t"}).types["t"] == "number"


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        *((name, "category") for name in ("zip", "ZipCode", "postcode", "billing_postal_code", "PLZ", "store_id")),
        *((name, "category") for name in ("Policy Number", "claim_no", "product_code")),
        *((name, "number") for name in ("zip_population", "lines_of_code", "paid", "week_number", "number_of_claims")),
    ],
)
def test_the_name_tells_a_code(desk, name, kind):
    assert desk.ingest(desk.table(**{name: [94103, 10027, 60614] * 20})).types[name] == kind


def test_a_code_is_a_number_where_the_spec_or_the_live_model_says_so(desk):
    desk.write(desk.table(zip=[94103, 10027, 60614] * 20, claim_number=[0, 1, 2] * 20))
    inferred = desk.ingest()
    tested = inferred.values("size", "test")
    assert inferred.types["claim_number"] == "number"
    for features in ({"types": {"zip": "number"}}, {"buckets": {"zip": 2}}):
        result = desk.ingest(features=features)
        assert result.types["zip"] == "number" and result.values("size", "test") == tested
    result.layout.origin.choices.derived = []
    assert desk.ingest(live=result).types["zip"] == "number"


@pytest.mark.parametrize("name", ["policy_no", "PolicyNumber", "IDpol", "contract_nr"])
@pytest.mark.parametrize("years", [1, 3])
def test_policy_numbers_are_left_out_and_stay_on_one_side(desk, name, years):
    layout = desk.ingest(desk.table(360, **{name: [5_000_000 + 37 * (row // years) for row in range(360)]})).layout
    assert (layout.ignored, layout.origin.split_by) == ({name: "an identifier"}, name)


@pytest.mark.parametrize(
    "cells",
    [
        [*range(1, 60), 59],
        [*range(30), *range(31, 61)],
        [*range(1, 30), "", *range(31, 61)],
        [*range(1, 31), *range(501, 531)],
        [number for number in range(5000, 5200) if number % 4],
        np.random.default_rng(0).permutation(62)[:60].tolist(),
    ],
)
def test_a_counter_with_a_repeat_or_a_hole_is_left_out(desk, cells):
    assert desk.ingest(desk.table(len(cells), order=cells)).layout.ignored == {"order": "a row counter"}


@pytest.mark.parametrize(
    "cells", [range(1850, 2020), range(18, 90), range(0, 1200, 10), [hour % 24 for hour in range(120)]]
)
def test_years_ages_and_hours_are_no_counters(desk, cells):
    assert desk.ingest(desk.table(len(cells), a=list(cells))).types["a"] == "number"
