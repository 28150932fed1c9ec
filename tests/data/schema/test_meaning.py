"""What a column is taken for."""

import unicodedata

import pytest

from tfx_linear.spec.errors import InputError

NUMBERS = [f"{index % 13}.5" for index in range(40)]


def read(desk, cells, **keys):
    result = desk.column(cells, **keys)
    return result.types["a"], result.values("a", "train")


def refusal(desk, cells, **keys):
    with pytest.raises(InputError) as caught:
        desk.column(cells, **keys)
    return str(caught.value)


@pytest.mark.parametrize("word", ["", " ", "NA", "n/a", "NaN", "null", "?", "#DIV/0!", "#N/A", "#VALUE!"])
def test_a_missing_word_among_numbers_is_null_and_counted(desk, word):
    assert read(desk, [*NUMBERS, word]) == ("number", [*map(float, NUMBERS), None])
    assert desk.check()["columns"]["a"]["missing"] == 1


def test_na_in_a_category_is_a_value(desk):
    assert read(desk, ["NA", "EU", "", "?"] * 5) == ("category", ["NA", "EU", None, "?"] * 5)


def test_listed_values_are_missing_in_any_column(desk):
    keys = {"csv": {"missing": ["-999", "unknown"]}}
    assert read(desk, [*NUMBERS, "-999.0", "Unknown"], **keys)[1][-2:] == [None, None]
    assert read(desk, ["p", "q", "unknown"] * 5, **keys)[1][:3] == ["p", "q", None]


@pytest.mark.parametrize(
    "word", ["about 3", "inf", "-Infinity", "1e999", "1e200", "-", "0x1F", "1,5", "3 kg", "１２", "2024-01-01"]
)
def test_other_cell_among_numbers_is_refused_with_its_line(desk, word):
    assert f'table.csv:42 column "a" holds numbers, but this row has "{word}"' in refusal(desk, [*NUMBERS, word])


def test_frequent_placeholder_does_not_turn_a_measure_into_categories(desk):
    assert 'this row has "unknown"' in refusal(desk, [*NUMBERS, *["unknown"] * 40])


def test_fractions_beside_many_different_words_are_still_a_measure(desk):
    assert 'this row has "see note 0"' in refusal(desk, NUMBERS + [f"see note {index}" for index in range(10)])


def test_many_whole_numbers_with_one_suffix_have_a_unit(desk):
    cells = [f"{size}GB" for size in range(0, 120, 3)]
    assert 'unit or currency sign "GB"' in refusal(desk, cells)
    assert read(desk, cells, features={"types": {"a": "number"}}) == ("number", list(range(0, 120, 3)))


def test_real_mixture_is_a_category_with_a_notice(desk):
    result = desk.column(["1", "2", "3+", "2.0"] * 10)
    assert result.values("a", "train")[:4] == ["1", "2", "3+", "2"]
    assert '"a" mixes numbers with words such as "3+"' in result.notices


def test_types_are_settled_over_all_rows(desk, small_blocks):
    assert read(desk, ["1", "2"] * 100 + ["2.5"]) == ("number", [1, 2] * 100 + [2.5])
    assert read(desk, ["10", "20"] * 100 + ["030"]) == ("category", ["10", "20"] * 100 + ["030"])
    late_words = ["1.50", "NA", "1e3"] * 20 + list("pqrstu") * 10
    assert read(desk, late_words) == ("category", late_words)


def test_file_of_words_beside_a_file_of_numbers_is_refused(desk):
    desk.write(desk.table(a=[1, 2, 3] * 20), "days/1.csv")
    desk.write(desk.table(a=list("pqrst") * 12), "days/2.csv")
    assert '2.csv column "a" holds words' in desk.refusal(path=desk.folder / "days")


def test_large_values_keep_every_digit(desk):
    for cells in ([2**24 + index % 3 for index in range(30)], [1700000000.25 + index % 5 for index in range(30)]):
        assert read(desk, cells) == ("number", cells)
    codes = [str(2**60 + index % 3) for index in range(30)]
    assert read(desk, codes, features={"types": {"a": "category"}}) == ("category", codes)


@pytest.mark.parametrize(
    ("cell", "settings", "value"),
    [
        ("1,234.5", {"thousands": ","}, 1234.5),
        ("1.234,5", {"thousands": ".", "decimal": ","}, 1234.5),
        ("1\u202f234,5", {"thousands": " ", "decimal": ","}, 1234.5),
        ("12,34,567", {"thousands": ","}, 1234567),
        ("1'234", {"thousands": "'"}, 1234),
    ],
)
def test_marks_in_numbers_are_read_with_their_key_or_with_a_notice(desk, cell, settings, value):
    table = desk.as_text({"a": [cell, "7"] * 10, "y": ["no", "yes"] * 10})
    for keys in ({}, settings):
        result = desk.ingest(table, csv=keys)
        assert set(result.values("a")) == {value, 7} and ("assuming" in result.notices) == (not keys)


@pytest.mark.parametrize(("settings", "value"), [({"decimal": ","}, 1.234), ({"thousands": ","}, 1234)])
def test_a_mark_that_may_be_either_needs_its_key(desk, settings, value):
    assert f'{next(iter(settings))} to ","' in refusal(desk, ["1,234", "7"] * 10)
    assert set(desk.ingest({"a": ["1,234", "7"] * 10, "y": ["no", "yes"] * 10}, csv=settings).values("a")) == {value, 7}


def test_thousands_mark_in_the_wrong_place_is_refused(desk):
    assert 'this row has "1,5"' in refusal(desk, ["1,000", "1,5"] * 10, csv={"thousands": ","})


def test_dotted_thousands_between_semicolons_are_ambiguous(desk):
    text = desk.as_text({"a": ["3.750", "950"] * 15, "y": ["no", "yes"] * 15}, delimiter=";")
    assert 'table.csv:2 column "a" has "3.750", which is ambiguous' in desk.refusal(text)
    assert set(desk.ingest(csv={"thousands": "."}).values("a")) == {3750, 950}
    assert set(desk.ingest(csv={"decimal": "."}).values("a")) == {3.75, 950}
    assert set(desk.ingest(text + "1.5;no\n").values("a")) == {3.75, 950, 1.5}


@pytest.mark.parametrize("form", ["{}kg", "{} miles", "{}GB", "{}公斤", "{}℃"])
def test_unit_is_refused_until_the_column_is_declared_a_number(desk, form):
    cells = [form.format(number) for number in NUMBERS]
    assert "unit or currency sign" in refusal(desk, cells)
    assert read(desk, cells, features={"types": {"a": "number"}}) == ("number", list(map(float, NUMBERS)))


@pytest.mark.parametrize("form", ["${}", "{} €", "{}%", "USD {}"])
@pytest.mark.parametrize("types", [{}, {"a": "number"}])
def test_a_currency_or_percent_sign_is_dropped_unasked(desk, form, types):
    cells = [form.format(number) for number in NUMBERS]
    assert read(desk, cells, features={"types": types}) == ("number", list(map(float, NUMBERS)))


@pytest.mark.parametrize("cells", [["5 kg", "700 g"], ["45%", "0.45"], ["$5", "7 €"]])
def test_mixed_units_are_never_dropped(desk, cells):
    assert "unit or currency sign" in refusal(desk, cells * 10, features={"types": {"a": "number"}})


@pytest.mark.parametrize(
    "cells",
    [
        ["1st", "2nd"],
        ["4G", "5G"],
        [f"{row}{seat}" for row in range(1, 16) for seat in "AB"],
        ["1 low", "2 high"],
        ["10.0.0.1", "192.168.100.200"],
    ],
)
def test_codes_with_digits_are_categories(desk, cells):
    assert read(desk, cells * 10) == ("category", cells * 10)


@pytest.mark.parametrize(
    "cells",
    [
        ["2024-01-31", "2024-02-01"],
        ["2024/1/31", "2024/02/01"],
        ["31/01/2024", "01/02/2024"],
        ["1/31/2024", "2/1/2024"],
        ["31.01.2024", "1.2.2024"],
        ["31 Jan 2024", "1-FEB-2024"],
        ["January 31, 2024", "Thu, Feb 1st 2024"],
        ["2024年1月31日", "2024-02-01T00:00:00.000Z"],
    ],
)
def test_dates(desk, cells):
    assert read(desk, [*cells, "NA"] * 5) == ("date", ["2024-01-31", "2024-02-01", None] * 5)


def test_clock_time_stays_as_written(desk):
    cells = ["2024-01-31T14:05:09+02:00", "1/31/2024 2:05:09 PM", "1/31/2024 12:30 am"]
    assert read(desk, cells * 3)[1][:3] == ["2024-01-31 14:05:09", "2024-01-31 14:05:09", "2024-01-31 00:30:00"]


@pytest.mark.parametrize(
    ("cells", "form"),
    [
        (["01/02/2024", "03/02/2024"], "%d/%m/%Y"),
        (["01/02/24", "03/02/24"], "%d/%m/%y"),
        (["1-Feb-24", "3-Feb-24"], "%d-%b-%y"),
    ],
)
def test_ambiguous_dates_need_their_format(desk, cells, form):
    message = refusal(desk, cells * 5)
    assert 'table.csv:2 column "a"' in message and "data.csv.date_format" in message and form in message
    assert read(desk, cells * 5, csv={"date_format": form}) == ("date", ["2024-02-01", "2024-02-03"] * 5)


def test_dates_that_do_not_fit_the_format_are_refused(desk):
    assert "does not fit data.csv.date_format" in refusal(
        desk, ["1/2/2024", "3/2/2024"] * 5, csv={"date_format": "%d.%m.%Y"}
    )


def test_nothing_is_refused_in_an_ignored_column(desk):
    desk.write(desk.table(a=["1/2/2024", "3/2/2024", ""] * 20, b=[*range(59), "many"]))
    columns = desk.check(features={"ignore": ["a", "b"]})["columns"]
    assert (columns["a"]["missing"], columns["b"]["missing"]) == (20, 0)


def test_dates_in_both_orders_are_ambiguous(desk):
    assert "table.csv:4 " in refusal(desk, ["31/01/2024", "01/31/2024", "01/02/2024"] * 5)


def test_dates_of_digits_alone(desk):
    assert read(desk, ["20240131", "20240201"] * 5, csv={"date_format": "%Y%m%d"})[1][:2] == [
        "2024-01-31",
        "2024-02-01",
    ]


@pytest.mark.parametrize(
    ("good", "bad", "form"), [("2024-01-31", "2024-02-30", None), ("31/01/2024", "31/02/2024", "%d/%m/%Y")]
)
def test_day_that_does_not_exist_is_refused(desk, good, bad, form):
    assert f'table.csv:22 column "a" holds dates, but this row has "{bad}"' in refusal(
        desk, [good] * 20 + [bad], csv={"date_format": form}
    )


def test_serial_dates_get_a_notice(desk):
    assert "serial dates" in desk.ingest(desk.table(date=[45000 + index % 9 for index in range(60)])).notices


@pytest.mark.parametrize(
    ("name", "cells", "reason"),
    [
        ("code", [f"K-{index * 7}" for index in range(60)], "an identifier"),
        ("order_id", [index * 7 for index in range(59)] + [7], "an identifier"),
        ("n", list(range(60, 0, -1)), "a row counter"),
        ("shop", ["Main", "MAIN"] * 30, "constant"),
        ("rate", ["1.5", "1.50"] * 30, "constant"),
        ("notes", [""] * 60, "empty"),
    ],
)
def test_column_is_left_out_with_a_notice_unless_named(desk, name, cells, reason):
    result = desk.ingest(desk.table(**{name: cells}))
    assert result.layout.ignored == {name: reason}
    assert f'left out "{name}": {reason}' in result.notices
    assert list(desk.ingest(features={"use": ["size", name]}).types) == ["size", name]


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("amount_paid", [index * 7 for index in range(60)]),
        ("year", list(range(1950, 2010))),
        ("store_id", [index % 5 for index in range(60)]),
        ("flag", ["x", ""] * 30),
    ],
)
def test_column_that_only_resembles_those_is_used(desk, name, cells):
    assert name in desk.ingest(desk.table(**{name: cells})).types


def test_counter_is_used_where_there_is_nothing_else(desk):
    assert desk.ingest({"x": range(1, 61), "y": range(3, 123, 2)}, model="linear").types == {"x": "number"}


@pytest.mark.parametrize("form", ["the parcel came {} days late", "包裹晚到了{}天非常不满意"])
def test_sentences_are_text(desk, form):
    assert desk.column([form.format(index) for index in range(40)]).types["a"] == "text"


def test_spellings_of_a_value_count_once(desk):
    cells = ["Café", "Café", "CAFÉ", unicodedata.normalize("NFD", " Café "), "Tea"] * 6
    assert read(desk, cells)[1][:5] == ["Café", "Café", "CAFÉ", "Café", "Tea"]
    column = desk.check()["columns"]["a"]
    assert (column["distinct"], column["commonest"]) == (2, ["Café", "Tea"])


@pytest.mark.parametrize("twin", ["New York.", "NewYork", "Ｎｅｗ Ｙｏｒｋ"])
def test_values_that_nearly_match_get_a_notice(desk, twin):
    assert "are read as two values" in desk.column(["New York", "Boston", twin] * 5).notices


def test_every_unknown_name_is_reported_at_once(desk):
    features = {"ignore": ["color"], "types": {"sise": "number"}, "buckets": {"age": 4}, "crosses": [["colour", "z"]]}
    message = desk.refusal(desk.table(), label="Y2", weight="w", features=features, slices=["region"])
    keys = {reason.partition(":")[0] for reason in message.splitlines()}
    assert keys == {"data.label", "data.weight", "evaluate.slices", *(f"features.{key}" for key in features)}
    assert 'has no column "color". Did you mean "colour"?' in message


def test_buckets_and_crosses_need_fitting_features(desk):
    desk.write(desk.table(day=["2024-01-01", "2024-02-01"] * 30))
    assert desk.ingest(features={"buckets": {"size": 4}, "crosses": [["day.month", "colour"]]}).types["day"] == "date"
    assert "features.buckets: needs a number" in desk.refusal(features={"buckets": {"colour": 4}})
    assert "features.crosses: needs a date" in desk.refusal(features={"crosses": [["size.hour", "colour"]]})
    assert "is not a feature" in desk.refusal(features={"ignore": ["size"], "buckets": {"size": 4}})


def test_slices_are_carried(desk):
    result = desk.ingest(desk.table(), features={"use": ["size"]}, slices=["colour", "size"])
    assert [(column.name, column.type) for column in result.layout.carried] == [("colour", "category")]
    assert set(result.values("colour")) == {"red", "green", "blue"}


def test_a_no_break_space_within_a_value_is_a_space(desk):
    assert set(desk.column(["New York", "New\u00a0York", "Bern"] * 4).values("a", "train")) == {"New York", "Bern"}
