"""Codes and wild values in a number column, and `features.missing`, which is the way out."""

import numpy as np
import pytest


def with_ages(desk, odd, **more):
    ages = np.random.default_rng(0).integers(18, 80, 200).tolist()
    return desk.table(200, age=[odd.get(row, age) for row, age in enumerate(ages)], **more)


@pytest.mark.parametrize(
    ("odd", "start"),
    [
        (dict.fromkeys(range(7, 200, 10), -999), 'table.csv:9 column "age" holds -999 (20 rows)'),
        ({3: -99}, 'table.csv:5 column "age" holds -99 (1 row)'),
        (dict.fromkeys(range(150), 999), 'table.csv:2 column "age" holds 999 (150 rows)'),
        ({10: 5_000_000}, 'table.csv:12 column "age" holds 5000000 (1 row)'),
        ({10: 5_000_000, 20: 6_000_000}, 'table.csv:22 column "age" holds 6000000'),
        ({10: -40_000}, 'table.csv:12 column "age" holds -40000'),
    ],
)
@pytest.mark.usefixtures("small_blocks")
def test_a_code_or_a_wild_value_is_named_with_its_line_and_the_key(desk, odd, start):
    notices = desk.ingest(with_ages(desk, odd)).notices
    assert notices.startswith(start) and "features.missing.age" in notices
    assert desk.ingest(features={"missing": {"age": list(set(odd.values()))}}).notices == ""


@pytest.mark.parametrize("odd", [{5: 99}, {5: 500}, {row: 0 if row % 9 else 1990 + row // 9 for row in range(200)}])
def test_a_long_tail_or_a_common_zero_is_no_cause_for_a_notice(desk, odd):
    assert desk.ingest(with_ages(desk, odd)).notices == ""


@pytest.mark.parametrize("key", ["exposure", "weight"])
@pytest.mark.parametrize("slip", [365, 9999])
def test_a_wild_exposure_or_weight_is_named(desk, key, slip):
    def notices(years):
        return desk.ingest(desk.table(200, years=years, y=[0, 1, 0, 2] * 50), model="poisson", **{key: "years"}).notices

    years = np.random.default_rng(0).uniform(0.01, 1, 200).round(2)
    assert notices(years) == notices(np.exp(8 * years)) == ""
    years[30] = slip
    assert notices(years).startswith(f'table.csv:32 column "years" holds {slip} (1 row)')
    assert notices(years).endswith("bias every prediction. Check the cell")


def test_a_label_may_have_a_huge_value(desk):
    assert desk.ingest(desk.table(200, y=[*range(1, 200), 5_000_000]), model="gamma").notices == ""


@pytest.mark.parametrize(
    ("name", "label", "named"),
    [
        ("bank_marketing", "y", ["pdays"]),  # Its 999 means never.
        ("credit_taiwan", "default", []),
        ("online_shoppers", "Revenue", []),
        ("king_county", "waterfront", []),
    ],
)
def test_real_tables_have_no_false_alarms(desk, reference_data, name, label, named):
    notices = desk.ingest(path=reference_data / f"tables/{name}.csv.gz", label=label).ingested.notices
    assert [notice.split('"')[1] for notice in notices if "far from" in notice] == named


def test_missing_values_of_one_column_leave_the_others_and_the_rows_sides(desk):
    before = desk.ingest(with_ages(desk, dict.fromkeys(range(50), -999), debt=[-999, 5] * 100))
    sizes, features = before.values("size", "test"), {"missing": {"AGE": [-999]}}
    for live in (None, before):
        after = desk.ingest(features=features, live=live)
        assert (after.values("age").count(None), after.values("debt").count(-999)) == (50, 100)
        assert after.values("size", "test") == sizes
    columns = desk.check(features=features)["columns"]
    assert (columns["age"]["missing"], columns["age"]["min"], columns["debt"]["missing"]) == (50, 18, 0)


def test_a_listed_word_does_not_make_a_number_a_category(desk):
    table = desk.table(kids=[1, 2, "Refused"] * 20, answer=["ok", "refused"] * 30)
    result = desk.ingest(table, features={"missing": {"kids": ["refused"]}})
    assert (result.types["kids"], set(result.values("kids"))) == ("number", {1, 2, None})
    assert set(result.values("answer")) == {"ok", "refused"}


@pytest.mark.parametrize(
    ("usual", "code", "is_named"),
    [
        (range(18, 90), -1, True),
        (range(1, 6), 99, True),
        (range(1, 6), 998, True),
        (range(60), -999.9, True),
        (range(60), -1, False),
        (range(2), -1, False),
        (range(60), 99, False),
    ],
)
def test_a_code_that_is_often_meant_is_named_only_where_it_stands_apart(desk, usual, code, is_named):
    notices = desk.column([*usual] * 20 + [code] * 10).notices
    assert (f"set features.missing.a to [{code}]" in notices) == is_named


@pytest.mark.parametrize(
    ("usual", "codes"),
    [(range(20, 65, 5), [-9, -8, -7]), (range(4, 13), [99, 98]), (range(-9000, 0, 1000), [365243])],
)
def test_a_family_of_codes_or_a_common_one_is_named(desk, usual, codes):
    assert f"features.missing.a to {codes}" in desk.column([*usual, *codes] * 5).notices


@pytest.mark.parametrize("values", [range(-9, 40), range(-3, 40), range(100)])
def test_a_run_of_numbers_is_no_family_of_codes(desk, values):
    assert desk.column([*values] * 3).notices == ""
