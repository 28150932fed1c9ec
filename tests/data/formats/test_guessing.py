"""A title above the header, and runs of spaces between columns, are read where just one reading fits."""

import pytest

from tfx_linear.data.formats.opening import open_table
from tfx_linear.data.sources.source import Source
from tfx_linear.spec import CsvSpec, InputError

TABLE = "size,colour,y\n1.5,red,no\n2.5,blue,yes\n3.5,red,no\n"
SPACED = 'size  colour\ty\n 1.5   red\t"no"\n 2.5   blue\t"yes"\n 3.5   red\t"no"\n'
ROWS = [("1.5", "red", "no"), ("2.5", "blue", "yes"), ("3.5", "red", "no")]


def read(desk, text, expected=("y",), **csv):
    table = open_table(Source(desk.write(text), "table.csv"), CsvSpec(**csv), expected)
    rows = [row for rows in table.batches for row in zip(*(cells.to_pylist() for cells in rows.columns), strict=True)]
    return table.header, rows, "\n".join(table.notices)


TITLES = {
    "title": "Sales, by colour\n\n",
    "padded title": "Sales,,\n,,\n",
    "title that is the label": "y\n",
    "group names": "Item,,Result\n",
    "details": "Exported:,2024-01-31\nLabel:,y\nRows:,3\n\n",
    "comments": "# a note; of sorts\n" * 70,
    "details as wide": "From,our,shop\n",
    "wider details": "Filter: red, green, blue, grey, or white\n",
    "query as wide": "select size,y,colour from t\n",
    "query in a comment": "# query: select a,y,b from t\n",
    "open quote": '"Sales of 2024\n',
}


@pytest.mark.parametrize("table", [TABLE, TABLE.replace(",", ";"), SPACED], ids=["commas", "semicolons", "spaces"])
@pytest.mark.parametrize("title", TITLES.values(), ids=TITLES)
def test_header_is_found_below_a_title(desk, title, table):
    header, rows, notices = read(desk, title + table)
    assert (header, rows) == (["size", "colour", "y"], ROWS)
    assert f"skip_rows: {len(title.splitlines())}" in notices and ("whitespace" in notices) == (table == SPACED)


@pytest.mark.parametrize("text", ["Sales, by colour\n\n" + TABLE, "Sales,,\n" + TABLE, SPACED])
def test_plain_cases_need_no_expected_name(desk, text):
    assert read(desk, text, expected=())[:2] == (["size", "colour", "y"], ROWS)


def test_given_names_fit_spaces_then_a_tab(desk):
    assert read(desk, SPACED.partition("\n")[2], columns=["a", "b", "y"])[1] == ROWS


def test_one_row_to_score_is_read_by_the_names_of_the_features(desk):
    assert read(desk, "From,our\nsize,colour\n1.5,red\n", ["size", "colour"])[1] == [("1.5", "red")]
    assert read(desk, "first name\tage\nAnn Lee\t3\n", ["first name", "age"])[1] == [("Ann Lee", "3")]


@pytest.mark.parametrize(
    ("text", "csv"),
    [
        ("size,,y\nbig,red,no\n1.5,red,no\n", {}),
        ("size  colour  y\n1.5  dark red  no\n2.5  blue  yes\n", {}),
        ("Ann Lee\t3\nBo Chen\t4\n", {"columns": ["name", "age", "y"]}),
        ("A title\nand more\n" + TABLE, {"skip_rows": 1}),
    ],
)
def test_what_fits_no_single_reading_is_still_refused(desk, text, csv):
    with pytest.raises(InputError):
        read(desk, text, **csv)


@pytest.mark.parametrize("text", ["a,b\nn,p\ny,q\nn,r\n", "a,b\n1,n\n2,y\n3,n\n", "0.5,red,no\n" + TABLE])
def test_no_row_is_taken_for_a_title(desk, text):
    header, _, notices = read(desk, text)
    assert ",".join(header) == text.partition("\n")[0] and not notices
