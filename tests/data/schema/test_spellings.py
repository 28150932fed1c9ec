"""What files write in different ways is one value, and what only looks alike is not."""

import pyarrow as pa
import pytest

from tfx_linear.data.ingest.prediction import read_for_prediction
from tfx_linear.spec.errors import InputError


def in_files(desk, *files, name="a", **keys):
    for at, cells in enumerate(files):
        desk.write(desk.table(seed=at, **{name: cells * (60 // len(cells))}), f"d/{at}.csv")
    return desk.ingest(path=desk.folder / "d", **keys)


def to_score(desk, live, cells, name="a"):
    path = desk.write(desk.table(len(cells), **{name: cells}), "new.csv")
    batches = [features for features, _ in read_for_prediction(path, live.layout, live.layout.origin.csv)]
    return pa.Table.from_batches(batches)[name].to_pylist()


def test_dates_with_dots_have_an_order_of_their_own(desk):
    result = in_files(desk, ["10/22/2014", "10/03/2014"], ["21.05.2014", "03.11.2014"])
    assert set(result.values("a")) == {"2014-10-22", "2014-10-03", "2014-05-21", "2014-11-03"}
    assert to_score(desk, result, ["01/02/2014", "01.02.2014"]) == ["2014-01-02", "2014-02-01"]


@pytest.mark.parametrize(("known", "other"), [("10/22/2014", "03.10.2014"), ("22.10.2014", "03/10/2014")])
def test_one_marks_order_does_not_settle_anothers(desk, known, other):
    live = in_files(desk, [known, "2014-01-01"])
    with pytest.raises(InputError, match=r"(?s)new\.csv:2.*ambiguous"):
        to_score(desk, live, [other])
    with pytest.raises(InputError, match=r"(?s)1\.csv:2.*ambiguous"):
        in_files(desk, [known, "2014-01-01"], [other], live=live)


@pytest.mark.parametrize(
    ("name", "years"),
    [("a", range(1940, 2000)), ("a", range(2015, 2075)), ("a", range(1990, 2050)), ("birth", range(1950, 1965))],
)
def test_years_of_two_digits_stay_together(desk, name, years):
    cells = [f"15/03/{year % 100:02}" for year in years]
    result = in_files(desk, cells, name=name, csv={"date_format": "%d/%m/%y"})
    assert to_score(desk, result, cells, name) == sorted({*result.values(name)}) == [f"{one}-03-15" for one in years]
    assert f"are {years[0]} to {years[-1]}" in result.notices


@pytest.mark.parametrize(
    ("first", "later"),
    [
        (["01038", "98056"], ["1038", "98056"]),
        (["true", "false"], ["t", "f"]),
        (["Yes", "No"], ["TRUE", "FALSE"]),
        (["True", "False"], ["1", "0"]),
    ],
)
def test_a_later_file_may_spell_a_category_in_another_way(desk, first, later):
    live = in_files(desk, first, name="zip")
    assert to_score(desk, live, later, "zip") == first
    for held in (live, None):
        result = in_files(desk, first, later, name="zip", live=held)
        assert set(result.values("zip")) == set(first) and 'read "zip" as' in result.notices


def test_a_live_models_codes_stay_without_zeros(desk):
    live = in_files(desk, ["1038", "98056"], name="zip")
    assert to_score(desk, live, ["01038", "98056"], "zip") == ["1038", "98056"]


@pytest.mark.parametrize("cells", [["01", "1", "2"], ["01", "001", "02"], ["T", "F", "N"], ["F", "M"]])
def test_values_that_one_file_tells_apart_stay_apart(desk, cells):
    assert set(in_files(desk, cells).values("a")) == set(cells)


@pytest.mark.parametrize("none", ["0", "00000000", "99999999", ""])
@pytest.mark.parametrize("ending", ["", ".0"])
def test_dates_in_digits_may_have_gaps(desk, none, ending):
    result = desk.column([none, *(f"201410{day}{ending}" for day in range(10, 19))] * 3)
    assert result.values("a", "train")[:3] == [None, "2014-10-10", "2014-10-11"]


def test_never_is_named_among_dates_in_digits(desk):
    assert 'table.csv:2 column "a" holds 99991231' in desk.column([99991231, *range(20141010, 20141019)] * 3).notices


@pytest.mark.parametrize(
    ("form", "likeness"),
    [
        *((form, "amounts") for form in ("Fr. 1’9{}.00", "1.9{},- €", "R 1,9{}.00", "RM{}.50", "%{}.3", "KWD 2.5{}")),
        *((form, "times") for form in ("{}. 10. 2014", "2014년 10월 {}일", "2014-10-{}-05.04.26", "{}.10.2014 05.04")),
        ("{}102014", "dates"),
        ("10.20{}", "months"),
        ("20{}10", "months"),
        ("14131584{}000", "milliseconds"),
    ],
)
def test_what_only_looks_like_an_amount_or_a_time_gets_a_notice(desk, form, likeness):
    assert f'"a" looks like {likeness}' in desk.column([form.format(at) for at in range(10, 25)] * 2).notices


def test_each_file_may_have_its_own_decimal_mark(desk):
    result = in_files(desk, ["2.5", "1.75"], ["3,5", "0,125"])
    assert set(result.values("a")) == {2.5, 1.75, 3.5, 0.125} and "a comma in others" in result.notices
    with pytest.raises(InputError, match="ambiguous"):
        to_score(desk, result, ["1,234"])


def test_shares_of_a_hundred_are_no_times(desk):
    assert desk.column(["60:40", "50:50", "80:20"] * 10).types["a"] == "category"


@pytest.mark.parametrize(("cells", "values"), [(["36 months", "60 months"], {36, 60}), (["1.5", "#NV"], {1.5, None})])
def test_months_and_foreign_errors_are_read_unasked(desk, cells, values):
    assert set(in_files(desk, cells).values("a")) == values


@pytest.mark.parametrize("usual", ["1,925.00", "1,925.00 DR"])
def test_a_word_that_only_some_amounts_have_is_never_dropped(desk, usual):
    with pytest.raises(InputError, match="not all cells have it"):
        in_files(desk, [usual, usual, "404.00 CR"], features={"types": {"a": "number"}})


def test_names_tell_codes_from_figures_about_them(desk):
    codes = ["Kundennummer", "numero_poliza", "num_police", "PolicyNbr", "policy#", "acct_no", "CAP", "ship_to_zip"]
    amounts = ["median_income_zip", "avg_claim_by_postcode", "distance_to_zip", "cap", "num_claims"]
    types = desk.ingest(desk.table(**dict.fromkeys(codes + amounts, [10500, 20700, 31000] * 20))).types
    assert [name for name in codes + amounts if types[name] == "category"] == codes


@pytest.mark.parametrize("name", ["id", "order_id"])
def test_a_table_that_was_loaded_twice_keeps_its_identifier(desk, name):
    table = {column: cells * 2 for column, cells in desk.table(150, **{name: list(range(150))}).items()}
    layout = desk.ingest(table).layout
    assert layout.ignored == {name: "an identifier"} and layout.origin.split_by == name
