"""Files as people save them give the examples of the clean file, or a message that names the cause."""

import csv
import gzip
import unicodedata

import pytest


@pytest.fixture
def table(desk):
    return desk.table(town=["Zürich", "a, b", 'say "hi"', "two\nlines"] * 15, count=[1200, 7, 35000] * 20)


@pytest.fixture
def plain(desk):
    return desk.as_text(desk.table())


def each_line(text, change):
    return "".join(change(line) + "\n" for line in text.splitlines())


def insert(text, line, new):
    lines = text.splitlines(keepends=True)
    return "".join([*lines[: line - 1], new + "\n", *lines[line - 1 :]])


@pytest.mark.parametrize(
    "dialect",
    [
        {"delimiter": ";"},
        {"delimiter": "\t"},
        {"delimiter": "|"},
        {"lineterminator": "\r\n"},
        {"lineterminator": "\r", "quoting": csv.QUOTE_ALL},
        {"lineterminator": ",\n"},
        {"quoting": csv.QUOTE_ALL, "delimiter": "\t"},
    ],
)
def test_dialect_gives_the_same_examples(desk, table, dialect):
    assert desk.ingest(table).sides() == desk.ingest(desk.as_text(table, **dialect)).sides()


SAME = {
    "byte-order mark": lambda text: "\ufeff" + text,
    "invisible first line": lambda text: "\ufeff\ufeff\n" + text,
    "no final line end": lambda text: text.rstrip(),
    "mixed line ends": lambda text: text.replace("yes\n", "yes\r\n").replace("red,no\n", "red,no\r"),
    "spaces": lambda text: each_line(text, lambda line: " " + line.replace(",", " ,\u00a0 ") + " "),
    "spaces around quotes": lambda text: each_line(text, lambda line: ' "' + line.replace(",", '" , "') + '" '),
    "blank rows": lambda text: "\n \n" + insert(insert(text, 5, ""), 9, "   ") + "\n\n",
    "rows of separators": lambda text: ",,\n" + insert(insert(text, 5, " , , "), 9, ",") + ",,,,\n",
    "separator after the rows": lambda text: text.replace("no\n", "no,\n").replace("yes\n", "yes,\n"),
    "separator after the header": lambda text: text.replace("y\n", "y,\n", 1),
    "sep line": lambda text: "sep=;\n" + text.replace(",", ";"),
    "joined exports": lambda text: insert(text, 30, "\ufeffsize,colour,y"),
    "index column": lambda text: "," + "".join(f"{line}\n{n}," for n, line in enumerate(text.splitlines()))[:-3],
    "decimal comma": lambda text: text.replace(",", ";").replace(".", ","),
    "gzip": lambda text: gzip.compress(text.encode()),
}


@pytest.mark.parametrize("change", SAME.values(), ids=SAME)
def test_way_of_saving_gives_the_same_examples(desk, plain, change):
    assert desk.ingest(plain).sides() == desk.ingest(change(plain)).sides()


def test_order_and_case_of_columns_and_spelling_of_values_move_no_row(desk, table):
    clean = desk.ingest(table).sides()
    table["count"] = [f"{count}.0" if index % 2 else f"{count:e}" for index, count in enumerate(table["count"])]
    table["town"] = [unicodedata.normalize("NFD", town) for town in table["town"]]
    changed = desk.ingest({name.upper(): cells for name, cells in reversed(table.items())}).sides()
    for split, rows in clean.items():
        assert [{name.lower(): value for name, value in row.items()} for row in changed[split]] == rows


def test_files_may_differ_in_dialect_and_in_order_and_case_of_columns(desk):
    first, second = desk.table(), desk.table(seed=1)
    desk.write(first, "clean/1.csv")
    desk.write(second, "clean/2.csv")
    desk.write(first, "mixed/1.CSV")
    other = desk.as_text({f" {name.title()}": cells for name, cells in reversed(second.items())}, delimiter=";")
    desk.write(gzip.compress(other.encode()), "mixed/2.csv.gz")
    assert desk.ingest(path=desk.folder / "clean").sides() == desk.ingest(path=desk.folder / "mixed").sides()


# A change, the words of its refusal, and the settings with which it gives the clean examples.
SETTLED = {
    "units row": (
        lambda text: insert(text, 2, "cm,name,flag"),
        [':2 column "size"', "units row", "skip_rows"],
        {"skip_rows": 2, "columns": ["size", "colour", "y"]},
    ),
    "no header": (lambda text: text.partition("\n")[2], ["data.csv.columns"], {"columns": ["size", "colour", "y"]}),
    "other delimiter": (lambda text: text.replace(",", ":"), ["data.csv.delimiter"], {"delimiter": ":"}),
    "utf-16": (lambda text: text.encode("utf-16"), [":1 ", "data.csv.encoding"], {"encoding": "utf-16"}),
    "utf-16 unmarked": (lambda text: text.encode("utf-16-le"), ["data.csv.encoding"], {"encoding": "utf-16-le"}),
}


@pytest.mark.parametrize(("change", "words", "settings"), SETTLED.values(), ids=SETTLED)
def test_refusal_names_the_key_that_settles_it(desk, plain, change, words, settings):
    clean = desk.ingest(plain).sides()
    message = desk.refusal(change(plain))
    assert [word for word in words if word not in message] == [], message
    assert desk.ingest(csv=settings).sides() == clean


REFUSED = {
    "short row": (lambda text: insert(text, 7, "1.5,red"), "table.csv:7 has 2 cells where other rows have 3"),
    "long row": (lambda text: insert(text, 7, "1,5,red,no"), "table.csv:7 has 4 cells where other rows have 3"),
    "shifted row": (lambda text: insert(text, 7, "1.5,dark,red,"), "table.csv:7 has 4 cells"),
    "cut off": (lambda text: text + "12.5,re", "cut off"),
    "cut off in quotes": (lambda text: text + '12.5,red,"ye', "table.csv:62 has a quote that is never closed"),
    "stray quote": (lambda text: insert(insert(text, 7, '1,"red,no'), 9, '2,"red,no'), "table.csv:7 has a quote"),
    "repeated name": (lambda text: text.replace("colour", "size"), 'repeats the column name "size"'),
    "totals row": (lambda text: text + ",Total,\n", "table.csv:62 is a totals row"),
    "counted totals row": (lambda text: text + ",Total (60):,no\n", "table.csv:62 is a totals row"),
    "workbook": (lambda text: b"PK\x03\x04\x14\x00", "Excel workbook"),
    "old workbook": (lambda text: b"\xd0\xcf\x11\xe0\xa1\xb1", "Excel workbook"),
    "json": (lambda text: '[{"size": 1}]', "JSON"),
    "cut gzip": (lambda text: gzip.compress(text.encode())[:-30], "cut off"),
    "empty": (lambda text: "", "table.csv is empty"),
    "blank": (lambda text: "\ufeff\n \n", "table.csv is empty"),
    "only invisible signs": (lambda text: "\ufeff\ufeff\n\u200b", "table.csv is empty"),
    "header only": (lambda text: "size,colour,y", "no rows"),
}


@pytest.mark.parametrize(("change", "words"), REFUSED.values(), ids=REFUSED)
def test_broken_file_is_refused_with_its_cause(desk, plain, change, words):
    assert words in desk.refusal(change(plain))


def test_totals_row_without_a_word_is_found_by_its_sums(desk):
    table = desk.table(y=[index % 9 for index in range(60)])
    total = f"{sum(map(float, table['size'])):.2f},,{sum(table['y'])}\n"
    assert "table.csv:62 is a totals row" in desk.refusal(desk.as_text(table) + total, model="linear")


def test_last_row_that_only_resembles_a_total_is_kept(desk):
    assert desk.column(["total", "part", "part"] * 7 + ["total"]).values("a", "train")[-1] == "total"
    assert desk.column([1] + [0] * 20 + [1]).values("a", "train")[-1] == 1


@pytest.mark.parametrize(("encoding", "word"), [("gbk", "北京"), ("windows-1252", "Köln")])
def test_other_encoding_is_refused_at_its_line_and_read_when_named(desk, plain, encoding, word, small_blocks):
    content = insert(plain, 40, f"1.5,{word},no").encode(encoding)
    message = desk.refusal(content)
    assert "table.csv:40 " in message and "data.csv.encoding" in message
    assert word in desk.ingest(csv={"encoding": encoding}).values("colour")


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_line_of_a_fault_counts_blank_lines_and_line_breaks_in_cells(desk, end, small_blocks):
    rows = ["size,note,y", *['1.5,"a\nb\nc",no', "", "2.5,d,yes", "  "] * 10]
    for fault, words in [("tall,d,no", ':62 column "size"'), ("1.5,no", ":62 has 2 cells")]:
        assert words in desk.refusal("\n".join([*rows, fault, "3.5,e,no"]).replace("\n", end))


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_a_cell_is_the_same_wherever_a_chunk_ends_in_it(desk, monkeypatch, line_end):
    monkeypatch.setattr("tfx_linear.data.formats.delimited.COLUMN_BYTES", 13)
    for longest in (9, 90):  # The second is more than a chunk.
        cells = [f"{'a' * (1 + n % longest)}{line_end}b" for n in range(200)]
        text = "y,a\n" + "".join(f'{n % 2},"{cell}"\n' for n, cell in enumerate(cells))
        assert desk.ingest(text, test_path=desk.folder / "table.csv").values("a", "train") == cells


def test_bare_quotes_between_tabs_are_text(desk):
    for cells in (['"Hi" there', "5'10\"", "b"] * 8, ['"open', "middle", 'shut"'] * 8):
        text = "y\ta\n" + "".join(f"{'no' if n % 2 else 'yes'}\t{cell}\n" for n, cell in enumerate(cells))
        assert desk.ingest(text, test_path=desk.folder / "table.csv").values("a", "train") == cells


def test_header_in_another_order_wins_over_given_names(desk, plain):
    assert desk.ingest(plain).sides() == desk.ingest(csv={"columns": ["y", "size", "colour"]}).sides()


def test_any_header_works(desk):
    names = ["price ($)", "年龄", "a.b", "a", "a.b.list", "x", "X", "<script>", "1"]
    table = desk.table(**{name: [index + step % 3 for step in range(60)] for index, name in enumerate(names)})
    result = desk.ingest(table)
    assert [min(result.values(name)) for name in names] == list(range(len(names)))
