"""A client that sends a file's cell gets the score that `predict` gives the file, or an error."""

import unicodedata

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import tensorflow as tf
from encodings_for_tests import layout_of
from served import Served, write

from tfx_linear.data.parsing.cells import fold_categories
from tfx_linear.data.parsing.conversion import convert
from tfx_linear.data.schema.layout import Reading
from tfx_linear.serving.saved_model.cells import CellReader
from tfx_linear.serving.saved_model.dates import read_dates
from tfx_linear.spec import CsvSpec

MISSING = [-999, "-99,9", 99999999, "not known", "bilinmiyor", "non précisé", "1900-01-01", "-1 kg", "(x+)"]
CSV = {"missing": MISSING, "decimal": ",", "thousands": ".", "date_format": "%Y-%d-%m"}
CELLS = {
    "size": ["1,5", "2", "7", "1.200", ""],
    "mass": ["3 kg", "4 kg", "9 kg", ""],
    "plan": ["Pro", "12", "not", ""],
    "code": ["007", "1,50", "1234567", "-999,0", "123456789", "x", ""],
    "day": ["2024-01-02", "2024-02-01", "2024-31-03", "2024-05-06", ""],
    "note": ["not bad", "known good", "good 999", ""],
}
USUAL = {"size": 2.0, "mass": 3.0, "plan": "Pro", "code": "x", "day": "2024-31-03", "note": "good"}
WORDS = ["-999", " NOT Known\u200b", "BİLİNMİYOR", unicodedata.normalize("NFD", "Non Précisé"), "(X+)", "99999999"]

# A column, the cell in the file, and what else a client may send for it.
CASES = [
    *((column, word, []) for column in CELLS for word in WORDS),
    ("size", "-999,0", [-999.0, -999]),
    ("size", "-99,90", [-99.9]),
    ("size", "99.999.999", [99999999.0, 99999999]),
    ("size", "100000000", [100000000]),
    ("size", " n/A ", [np.nan]),
    ("size", "−1.200,5", [-1200.5]),
    ("mass", "-1 kg", [-1.0]),
    ("mass", "4,5 kg", [4.5]),
    ("size", "-1", [-1.0]),
    ("plan", "12,0", [12, 12.0]),
    ("plan", "\ufeff12.00\u200b", []),
    ("plan", "not\u00a0known", []),
    ("plan", "-999", [-999, -999.0]),
    ("plan", "-99,9", [-99.9]),
    ("plan", "99999999", [99999999.0]),
    ("plan", "NA", []),
    ("code", "007", [7, 7.0]),
    ("code", "007.0", []),
    ("code", "1,50", [1.5]),
    ("code", "1234567", [1234567, 1234567.0]),
    ("code", "123456789", [123456789]),
    ("code", "-999,0", [-999.0]),
    ("day", "2024-01-02", []),
    ("day", " 3 Feb 2024 ", []),
    ("day", "#N/A", []),
    ("day", "1900-01-01", []),
    ("day", "1900-01-01 00:00:00", []),
    ("day", "-999", [-999, -999.0]),
    ("note", "not known at all", []),
]


@pytest.fixture(scope="module", params=["of all columns", "of each column"])
def model(request, tmp_path_factory):
    folder, random = tmp_path_factory.mktemp("raw"), np.random.default_rng(0)
    table = pd.DataFrame({name: random.choice(cells, 300) for name, cells in CELLS.items()})
    write(table.assign(y=random.integers(0, 100, 300)), folder / "data/rows.csv")
    features = {"types": {"mass": "number", "code": "category", "note": "text"}}
    if request.param == "of all columns":
        return Served(folder, {"csv": CSV}, features=features)
    missing = {name.upper(): MISSING for name in CELLS}
    return Served(folder, {"csv": CSV | {"missing": []}}, features=features | {"missing": missing})


def predicted(model, folder, changes):
    return model.predict(write(pd.DataFrame([USUAL | {"size": 2, "mass": 3} | one for one in changes]), folder / "a"))


def test_both_signatures_give_the_score_of_predict(model, tmp_path):
    scores = predicted(model, tmp_path, [{column: cell} for column, cell, _ in CASES])
    for (column, cell, others), score in zip(CASES, scores, strict=True):
        for value in (cell, *others):
            row = USUAL | {column: value}
            assert model.by_examples([row]) == pytest.approx([score], rel=1e-9), (column, value)
            if type(value) is type(USUAL[column]):
                assert model.by_columns([row]) == pytest.approx([score], rel=1e-9), (column, value)


def test_a_columns_own_missing_values_are_values_in_the_others(tmp_path):
    random = np.random.default_rng(0)
    cells = {"age": [20, 30, 50, -999], "debt": [5, 7, -999], "plan": ["a", "b", "-999"], "tier": ["a", "b", "-999"]}
    table = pd.DataFrame({name: random.choice(values, 300) for name, values in cells.items()})
    write(table.assign(y=random.normal(size=300)), tmp_path / "data/rows.csv")
    model = Served(tmp_path, features={"missing": {"age": [-999], "plan": [-999]}})
    usual = {"age": 30.0, "debt": 5.0, "plan": "a", "tier": "a"}
    for name, is_missing in {"age": True, "debt": False, "plan": True, "tier": False}.items():
        rows = [usual | {name: cell} for cell in ([-999.0, np.nan] if name in ("age", "debt") else ["-999", ""])]
        code, gap = model.predict(write(pd.DataFrame(rows), tmp_path / "new.csv"))
        assert (code == gap) == is_missing
        assert model.by_columns(rows) == pytest.approx([code, gap], rel=1e-9)
        sent = [*rows, usual | {name: -999}, usual | {name: "-999"}]
        assert model.by_examples(sent) == pytest.approx([code, gap, code, code], rel=1e-9)


def test_what_was_assumed_of_a_column_holds_in_both_signatures(tmp_path):
    cells = {
        "price": ["$1,234.50", "($12.25)", "$ -", "$7"],
        "cost": ["1.234,50 €", "−3,5 €", "2,5- €", "1.000 €"],
        "start": ["22:40:39", "12:30 AM", "1:05 pm", "07:00:00+02:00"],
        "wait": ["-1 days +23:00:00", "P2DT20H1M57S", "1h 30m 500ms", "NA"],
        "lap": ["59:30", "1:02:03", "-3:45.5", "0"],
        "campaign": [str(2**60 + index) for index in range(4)],
    }
    random = np.random.default_rng(0)
    table = pd.DataFrame({name: random.choice(values, 200) for name, values in cells.items()})
    write(table.assign(y=random.normal(size=200)), tmp_path / "data/rows.csv", sep=";")
    model, rows = Served(tmp_path), pd.DataFrame(cells).to_dict("records")
    scores = model.predict(path := write(pd.DataFrame(cells), tmp_path / "new.csv", sep=";"))
    read = model.read(path).to_pylist()
    assert model.by_examples(rows) == pytest.approx(scores, rel=1e-9)
    amounts = [row | {name: typed[name] for name in ("price", "cost")} for row, typed in zip(rows, read, strict=True)]
    assert model.by_columns(amounts) == pytest.approx(scores, rel=1e-9)
    numbers = rows[0] | {"start": 81639, "wait": -3600.0, "campaign": 2**60}
    assert model.by_examples([numbers]) == pytest.approx(scores[:1], rel=1e-9)
    for change in ({"price": "12,5"}, {"cost": "12.5"}, {"start": "12:61"}, {"wait": "P1M"}, {"wait": "30m 1h"}):
        with pytest.raises(tf.errors.InvalidArgumentError):
            model.by_examples([rows[0] | change])


def test_rows_that_were_read_are_not_read_again(model, tmp_path):
    changes = [{"day": "2024-01-02"}, {"day": "1 Feb 2024"}, {"day": "1900-01-01 00:00:00"}, {"day": ""}]
    first, same, early, gap, value, no_value = predicted(model, tmp_path, [*changes, {"code": "-999,0"}, {"code": ""}])
    assert first == same == model.by_columns([USUAL | {"day": "Feb 1, 2024"}])
    assert early != pytest.approx(gap) and value != pytest.approx(no_value)


@pytest.mark.parametrize(
    ("column", "value"),
    [
        *(("size", cell) for cell in ("about 3", "1.5", "3 kg", "inf")),
        *(("day", cell) for cell in ("soon", "2024-30-02", "01/02/2024", 20240131)),
        *(("code", number) for number in (123456789.0, 100000.5)),
    ],
)
def test_what_cannot_be_read_fails_the_request(model, column, value):
    with pytest.raises(tf.errors.InvalidArgumentError):
        model.by_examples([USUAL, USUAL | {column: value}])


DATES = [
    *("2024-01-02", "2024-02-29", "2023-02-29", "1900-02-29", "2024-04-31", "2024-13-01", "2024/1/31", "2024年1月31日"),
    *("2024-01-31T05:06:07.25+02:00", "2024-01-31 5:06 pm", "2024-01-31 12:00 AM", "2024-01-31 24:00"),
    *("01/02/2024", "1/1/2024", "31.01.2024 17:30", "1/31/2024", "Wed, 31st Jan 2024", "SEPT. 3, 2024", "31-Jan-24"),
    *("01/02/24", "01/02/69", "20240131", "2024131", "31 January 2024 05:10 PM", "2024|1|2||||", "soon", "1/2/0024"),
    *(
        "17:30",
        "01.02.2024",
        "20240131.0",
        "Mar 2024",
        "20240131T1405Z",
        "20240230T140509",
        "Wed Jan 31 14:05:09 CET 2024",
        "31/Jan/2024:14:05 +0000",
    ),
    *("2024-01-31 2:05 PM America/Lima", "2024-01-31T14:05:09+01:00[Europe/Paris]", "31/01/2024 14:05 EST"),
]


@pytest.mark.parametrize(
    "form",
    [
        None,
        "%d/%m/%Y",
        "%m/%d/%y",
        "%Y%m%d",
        "%d-%b-%y",
        "%d %B %Y %I:%M %p",
        "%Y-%d-%mT%H:%M:%S.%f%z",
        "%H:%M",
        "%d/%m/%Y %H:%M %Z",
        "%a %b %d %H:%M:%S %Z %Y",
        "%b %Y",
    ],
)
def test_dates_are_read_as_the_file_reader_does(form):
    styles = [{}, {"day_first": True}, {"day_first": False, "first_year": 1920}, {"dotted_day_first": False}]
    readings = [Reading(name="a", type="date", **style) for style in styles]
    cells = tf.constant([[cell] * len(styles) for cell in DATES])
    found = read_dates(cells, form, [reading.date_style for reading in readings]).numpy()
    for column, reading in zip(found.T, readings, strict=True):
        expected, _ = convert(pa.array(DATES), reading, CsvSpec(date_format=form))
        read = [cell.decode().removesuffix(" 00:00:00") or None for cell in column]
        assert dict(zip(DATES, read, strict=True)) == dict(zip(DATES, expected.to_pylist(), strict=True))


def test_codes_and_truths_are_spelled_as_the_file_reader_does():
    cells = ["1038", " 01038", "1038.0", "001038", "0", "123456", "T", "no ", "1", "x", ""]
    spellings = {"a": {"digits": 5}, "b": {}, "c": {"truths": ("Yes", "No")}, "d": {"digits": 1}, "e": {"digits": 5}}
    layout = layout_of(pd.DataFrame(dict.fromkeys(spellings, cells)))
    layout.origin.readings = {name: Reading(name=name, type="category", **its) for name, its in spellings.items()}
    found = CellReader(layout)({"category": tf.constant([[cell] * 5 for cell in cells])})["category"].numpy()
    for column, reading in zip(found.T, layout.feature_readings(), strict=True):
        expected, _ = convert(pa.array(cells), reading, CsvSpec())
        assert fold_categories([cell.decode() for cell in column]) == fold_categories(expected.to_pylist())


def test_a_spec_without_keys_has_gap_words_and_all_forms_of_dates():
    reader = CellReader(layout_of(pd.DataFrame({"day": [""]}), day="date"))
    cells = ["2024-01-31", "2024-02-29", " null", "31/01/2024", "2024-01-31 05:00:00 PM"]
    read = reader({"date": tf.constant(cells)[:, None]})["date"].numpy()[:, 0].astype(str)
    assert list(read) == ["2024-01-31", "2024-02-29 00:00:00", "", "2024-01-31 00:00:00", "2024-01-31 17:00:00"]
    for cell in ("2023-02-29", "2024-02-30", "2024-04-31", "2024-01-31 24:00:00", "01/02/2024"):
        with pytest.raises(tf.errors.InvalidArgumentError, match=cell):
            reader({"date": tf.constant([[cell]])})
