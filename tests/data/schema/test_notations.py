"""Numbers as people write them are read where one reading fits, and the live model's reading holds."""

import pyarrow as pa
import pytest

from tfx_linear.data.ingest.prediction import read_for_prediction
from tfx_linear.spec import CsvSpec
from tfx_linear.spec.errors import InputError

VALUES = [1234.5, -12.25, 7]
# The cells for those values, and words of the notice.
WRITTEN = [
    (["1234,5", "-12,25", "7"], "a decimal comma"),
    (["1.234,50", "−12,25", "7,00"], 'a decimal comma and "." between thousands'),
    (["1\u202f234,5", "–12,25", "7"], '" " between thousands'),
    (["1’234.50", "-12.25", "7"], '"\'" between thousands'),
    (["$1,234.50", "-$12.25", "$7.00"], '"," between thousands and the sign "$" dropped'),
    (["$1,234.50", "($12.25)", "7"], "negatives written as (5)"),
    ([" $ 1,234.50 ", " $ (12.25)", "$ 7.00"], "negatives written as (5)"),
    (["1.234,50\u00a0€", "(12,25 €)", "7 €"], 'the sign "€" dropped'),
    (["1 234,50 zł", "-12,25 zł", "7 zł"], 'the sign "zł" dropped'),
    (["CHF 1'234.50", "CHF -12.25", "CHF 7"], 'the sign "CHF" dropped'),
    (["1234.5", "(12.25)", "7"], "negatives written as (5)"),
    (["1.234,50", "12,25-", "7"], "or 5-"),
    (["1234.5%", "(12.25)%", "7 %"], "so that 45% is 45"),
]


def text_of(desk, delimiter=";", **columns):
    rows = {name: cells * (60 // len(cells)) for name, cells in columns.items()}
    return desk.as_text(rows | {"k": [f"k{index % 7}" for index in range(60)], "y": range(60)}, delimiter=delimiter)


def ingest(desk, delimiter=";", live=None, **columns):
    return desk.ingest(text_of(desk, delimiter, **columns), model="linear", live=live)


def refusal(desk, *arguments, **columns):
    with pytest.raises(InputError) as caught:
        ingest(desk, *arguments, **columns)
    return str(caught.value)


def to_score(desk, live, cells):
    path = desk.write(text_of(desk, a=cells), "new.csv")
    batches = [features for features, _ in read_for_prediction(path, live.layout, CsvSpec())]
    return pa.Table.from_batches(batches)["a"].to_pylist()[: len(cells)]


@pytest.mark.parametrize(("cells", "words"), WRITTEN)
def test_the_examples_are_those_of_the_plain_file(desk, cells, words):
    plain, result = ingest(desk, a=VALUES).sides(), ingest(desk, a=cells)
    assert result.sides() == plain
    assert 'read "a" as numbers, assuming' in result.notices and words in result.notices
    assert to_score(desk, result, cells) == VALUES


@pytest.mark.parametrize(
    ("columns", "values"),
    [
        ({"a": ["$1,234", "$950", "$ -"]}, {1234, 950, 0}),
        ({"a": ["1,234", "950"], "b": ["1,234.5", "2"]}, {1234, 950}),
        ({"a": ["1,234", "950"], "b": ["1,5", "2"]}, {1.234, 950}),
        ({"a": ["1.234", "950"], "b": ["1.234,5", "2"]}, {1234, 950}),
        ({"a": ["1.234", "950"], "b": ["1.5", "2"]}, {1.234, 950}),
        ({"a": ["1.234", "950"], "b": ["$1.5", "$2"]}, {1.234, 950}),
        ({"a": ["1.234.567", "1.000"]}, {1234567, 1000}),
        ({"a": ["1.5", "2"], "b": ["1,5", "2"]}, {1.5, 2}),
    ],
)
def test_a_mark_means_what_it_surely_means_elsewhere(desk, columns, values):
    result = ingest(desk, **columns)
    scored = read_for_prediction(desk.folder / "table.csv", result.layout, CsvSpec())
    assert set(result.values("a")) == values == {one for rows, _ in scored for one in rows["a"].to_pylist()}


@pytest.mark.parametrize(
    ("name", "first", "step", "role"),
    [
        ("policy_id", 900_000, 1009, "an identifier"),
        ("policy_id", 5, 1009, "an identifier"),
        ("row", 1, 1, "a row counter"),
        ("density", 5, 1009, "number"),
    ],
    ids=["some above a million", "all below", "a counter", "a measure"],
)
def test_points_between_thousands_leave_a_column_what_it_is(desk, name, first, step, role, small_blocks):
    wholes, amounts = range(first, first + 1200 * step, step), [1000.5 + row * 7 % 50 for row in range(1200)]
    wholes = [whole % 999_983 for whole in wholes] if first < 10 else wholes

    def read(write, delimiter):
        columns = {name: map(write, wholes), "b": map(write, amounts), "y": (row % 9 for row in range(1200))}
        result = desk.ingest(desk.as_text(columns, delimiter=delimiter), model="linear")
        layout = result.layout
        # An identifier is hashed as it is written.
        return (layout.ignored | result.types)[name], layout.origin.split_by if "id" in name else result.sides()

    german = read(lambda number: f"{number:,}".translate(str.maketrans(",.", ".,")), ";")
    assert german[0] == role and german == read(str, ",")


def test_early_cells_that_look_plain_are_read_again(desk, small_blocks):
    assert set(ingest(desk, a=["1.234"] * 59 + ["1.234,5"]).values("a")) == {1234, 1234.5}


@pytest.mark.parametrize(
    ("delimiter", "columns"),
    [
        (";", {"a": ["1.234", "950"]}),
        (";", {"a": ["1,234", "950"]}),
        (";", {"a": ["1.234", "950"], "b": ["1.234,5", "2"], "c": ["$1.5", "$2"]}),
        (";", {"a": ["1.234%", "9%"]}),
        (",", {"a": ["1,234", "950"], "b": ["1.5", "2"]}),
        (",", {"a": ["1.234 €", "950 €"], "b": ["1.5", "2"]}),
        (",", {"a": ["1,234 €", "950 €"]}),
        ("\t", {"a": ["1.234", "950"], "b": ["1,5", "2"]}),
    ],
)
def test_what_reads_in_two_ways_is_refused(desk, delimiter, columns):
    message = refusal(desk, delimiter, **columns)
    assert 'table.csv:2 column "a"' in message and "data.csv.thousands" in message and "data.csv.decimal" in message


@pytest.mark.parametrize(
    ("usual", "stray"), [("1,5", "2.5"), ("$1.5", "(-$2)"), ("1,234.5", "1.234,5"), ("1,5", "soon"), ("1.5", "2%")]
)
def test_the_cell_that_differs_is_the_one_refused(desk, usual, stray):
    cells = [usual.replace("5", str(index % 9)) for index in range(59)]
    assert f'table.csv:61 column "a" holds numbers, but this row has "{stray}"' in refusal(desk, a=[*cells, stray])


@pytest.mark.parametrize(
    ("first", "later", "value"),
    [("1.234,5", "1.234", 1234), ("1,5", "1,234", 1.234), ("1,234.5", "1,234", 1234), ("$9", "($1,234.50)", -1234.5)],
)
def test_the_live_model_settles_what_a_later_file_leaves_open(desk, first, later, value):
    live = ingest(desk, a=[first, "7"])
    assert to_score(desk, live, [later]) == [value]
    assert set(ingest(desk, live=live, a=[later, "7"]).values("a")) == {value, 7}


@pytest.mark.parametrize(
    ("first", "later"),
    [("1.234,5", "12.5"), ("1,5", "1.234"), ("1,234.5", "12,5"), ("$9.5", "9.5 €"), ("1.5", "1,5"), ("0.45", "45%")],
)
def test_another_notation_than_the_live_models_is_refused(desk, first, later):
    live = ingest(desk, a=[first, "7"])
    with pytest.raises(InputError, match=r'new\.csv:2 column "a"'):
        to_score(desk, live, [later])
    assert 'table.csv:2 column "a"' in refusal(desk, ";", live, a=[later, "7"])


def test_shares_do_not_follow_percentages(desk):
    assert "percentages" in refusal(desk, ";", ingest(desk, a=["45%", "5%"]), a=["0.45", "0.05"])


def test_whole_numbers_share_the_tables_decimal_comma(desk):
    live = ingest(desk, a=["1", "2"], b=["1,5", "2"])
    assert set(ingest(desk, live=live, a=["1,5", "2"], b=["1", "2"]).values("a")) == {1.5, 2}


def test_a_total_of_amounts_is_found(desk):
    amounts = [100.25 + index**2 for index in range(59)]
    assert "table.csv:61 is a totals row" in refusal(desk, a=[f"${one:,.2f}" for one in (*amounts, sum(amounts))])


def test_a_label_and_a_wild_amount_are_read_too(desk):
    cells = [f"{40 + index},5" for index in range(59)] + ["5.000.000,0"]
    result = desk.ingest(desk.as_text({"a": cells, "y": ["$1,000.5", "$2"] * 30}, delimiter=";"), model="linear")
    assert set(result.values("y")) == {1000.5, 2}
    assert 'table.csv:61 column "a" holds 5000000' in result.notices
