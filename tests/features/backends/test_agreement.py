"""Every kind of term gets the same inputs from every back end, on awkward values too."""

import inspect
import sys
import unicodedata

import numpy as np
import pandas as pd
import pytest
import tensorflow as tf
from databases import ENGINES, answer
from encodings_for_tests import by_arrow, by_tensorflow, encode, layout_of
from searching import search

from tfx_linear.data.parsing.cells import NEWER_CAPITALS
from tfx_linear.data.schema.layout import Column
from tfx_linear.features.backends.sql.backend import SqlBackend
from tfx_linear.features.backends.sql.dialects import DIALECTS
from tfx_linear.features.backends.sql.matrix import Inexpressible
from tfx_linear.features.encoder import Encoder
from tfx_linear.features.encoding import Encoding
from tfx_linear.features.terms.term import Term
from tfx_linear.serving.sql.query import Query

# What training sees, and what only comes later.
VALUES = {
    "number": ([0.0, -0.0, 1, 2.5, 2.5, 7, 1e9 + 0.25, None], [-1e15, 1e-300, np.nextafter(2.5, 0)]),
    "full": ([1, 2, 3, 5], [None, 0, 4, 9]),
    "constant": ([4], [None, 5]),
    "category": (
        ["007", "7", "-3", "1.5", "Zürich", "New York", "ΟΔΟΣ", "İzmir", "straße", "(missing)", "(unseen)", None],
        [
            *("007.0", "7.00", "07", "-3.0", "1.50", "\u200bZürich\ufeff", "Zü\u200brich", "Zu\u0308rich", "ZÜRICH"),
            *(" new\u00a0york\u3000", "οδος", "οδοσ", "i\u0307zmir", "izmir", "STRASSE", "\u200b", " ", "", "\u2028"),
        ],
    ),
    "code": (["7", "x"], ["007", "Zürich", None]),
    "date": (
        ["2024-02-29", "1969-12-31 23:59:59", "2000-01-01 00:00:01", "2023-12-31 12:30:00", None],
        ["1000-01-01", "9999-12-31 23:59:59", "1900-03-01", "2100-02-28 06:00:00"],
    ),
    "day": (["2024-01-01", "2024-06-30"], [None, "2024-01-01 08:00:00"]),
    "text": (
        ["Win £100, NOW!", "免费中奖 ok", "café ΟΔΟΣ İ", "ภาษา now now", None],
        ["", "!!", "cafe\u0301", "中 奖费", "win\u200bnow", "£$€", "ok" * 50],
    ),
    "remark": (["now late", "late"], ["win", None]),
    "image": ([*np.uint8([[0, 255, 7, 1], [3, 0, 0, 200]])], [np.uint8([255] * 4)]),
}
TYPES = {"date": "date", "day": "date", "text": "text", "remark": "text"}
TERMS = {
    "numbers": (["number", "full", "constant"], {}),
    "unscaled numbers": (["number", "full"], {"scale": "none"}),
    "buckets": (["number", "full", "constant"], {"buckets": {"number": 4, "full": 2, "constant": 2}}),
    "categories": (["category", "code"], {}),
    "dates": (["date", "day", "number"], {}),
    "crosses": (
        ["category", "code", "date", "full"],
        {"crosses": [["code", "category"], ["date.hour", "full", "code"], ["full", "date.month"]]},
    ),
    "own edges": (["number", "full"], {"buckets": {"number": [0, 2.5], "full": [4]}}),
    "curves and pairs": (
        ["number", "full", "category", "date"],
        {"curves": "auto", "pairs": [["number", "category"], ["date", "full"], ["date.hour", "number"]]},
    ),
    "texts": (["text", "remark"], {}),
    "pixels": (["image"], {}),
    "a kernel": (["full", "day"], {"kernel": {"size": 8}}),
    "a kernel of pixels": (["image"], {"kernel": {"size": 8}}),
    "all of a table": ([name for name in VALUES if name != "image"], {"buckets": {"full": 2}}),
}
BEYOND_SQL = ["texts", "pixels", "a kernel", "a kernel of pixels", "all of a table"]


def table_of(columns, later):
    random = np.random.default_rng(0)
    cells = {name: VALUES[name][0] + VALUES[name][1] * later for name in columns}
    return pd.DataFrame({name: [its[at % len(its)] for at in random.permutation(300)] for name, its in cells.items()})


def encoding_of(columns, features):
    table = table_of(columns, later=False)
    if "curves" in features:
        label = (table.full == 3) + 1.0 * (table.number == 1) + table.date.str.startswith("2000", na=False)
        return search(table.assign(y=label), features, types=TYPES)[0]
    layout = layout_of(table, **TYPES)
    if columns == ["image"]:
        layout.features = [Column(name="image", type="image", shape=[2, 2])]
    return Encoding.model_validate_json(encode(table, layout, **features).model_dump_json())


def assert_agree(encoding, table):
    ours, served = by_arrow(encoding, table), by_tensorflow(encoding, table)
    assert ours.dense.dtype == served.dense.numpy().dtype
    assert ours.dense.shape == (len(table), encoding.dense_count)
    np.testing.assert_allclose(ours.dense, served.dense, rtol=0, atol=1e-4 if encoding.kernel else 0)
    np.testing.assert_array_equal(ours.categories, served.categories)
    assert bool(ours.words) == bool(served.words) == bool(encoding.texts)
    if encoding.texts:
        np.testing.assert_array_equal(ours.words.indices, served.words.indices)
        np.testing.assert_array_equal(ours.words.row_splits, served.words.row_splits)


@pytest.mark.parametrize(("columns", "features"), TERMS.values(), ids=TERMS)
@pytest.mark.parametrize("rows", [300, 1])
def test_back_ends_agree(columns, features, rows):
    assert_agree(encoding_of(columns, features), table_of(columns, later=True)[:rows])


def assert_sql_agrees(engine, encoding, table):
    ours, rows = by_arrow(encoding, table), Encoder(encoding)(SqlBackend(encoding.layout, DIALECTS[engine]))
    values = [*rows.dense[0], *(code.value + code.first for code in rows.categories[0])]
    sql = Query({f"input {at}": value for at, value in enumerate(values)}, DIALECTS[engine]).over("data")
    found = answer(engine, sql, table).iloc[:, table.shape[1] :].to_numpy(float)
    np.testing.assert_array_equal(found, np.c_[ours.dense, ours.categories])


@pytest.mark.parametrize("case", [case for case in TERMS if case not in BEYOND_SQL])
@pytest.mark.parametrize("engine", ENGINES)
def test_sql_agrees(engine, case):
    assert_sql_agrees(engine, encoding_of(*TERMS[case]), table_of(TERMS[case][0], later=True))


@pytest.mark.parametrize("case", BEYOND_SQL)
def test_sql_refuses_the_rest(case):
    encoding = encoding_of(*TERMS[case])
    with pytest.raises(Inexpressible):
        Encoder(encoding)(SqlBackend(encoding.layout, DIALECTS["duckdb"]))


def test_back_ends_agree_on_no_rows():
    columns, features = TERMS["all of a table"]
    assert_agree(encoding_of(columns, features), table_of(columns, later=False)[:0])


def test_the_table_has_every_kind_of_term():
    def kinds(kind):
        below = [one for one in kind.__subclasses__() if one.__module__.startswith("tfx_linear")]
        return {its for one in below for its in kinds(one)} | (set() if inspect.isabstract(kind) else {kind})

    assert {type(term) for case in TERMS.values() for term in encoding_of(*case).terms} == kinds(Term)


def every_cased_letter_and_space():
    every = map(chr, range(1, sys.maxunicode))
    letters = [one for one in every if one.lower() != one.upper() or unicodedata.category(one) in ("Zs", "Zl", "Cf")]
    return pd.DataFrame({"a": [unicodedata.normalize("NFC", f"{one}a{one}") for one in letters] * 2})


@pytest.mark.parametrize("kind", ["category", "text"])
def test_back_ends_agree_on_every_cased_letter_and_space(kind):
    table = every_cased_letter_and_space()
    assert_agree(encode(table, layout_of(table, a=kind)), table)


@pytest.mark.parametrize("engine", ENGINES)
def test_sql_agrees_on_every_cased_letter_and_space(engine):
    table = every_cased_letter_and_space()
    if DIALECTS[engine].lowers_unicode:  # By a later Unicode than TensorFlow's, in which these have small forms.
        table = table[~table.a.str.contains(f"[{NEWER_CAPITALS}]")]
    assert_sql_agrees(engine, encode(table), table)


WITH_NUL = pd.DataFrame({"a": ["x", "x\0Y", "X\0y", "x\0z", "\0", "y"] * 20})


@pytest.mark.parametrize("kind", ["category", "text"])
def test_back_ends_agree_beyond_a_nul(kind):
    assert_agree(encode(WITH_NUL, layout_of(WITH_NUL, a=kind)), WITH_NUL)


@pytest.mark.parametrize("engine", ENGINES)
def test_sql_agrees_where_training_saw_a_nul(engine):
    storable = WITH_NUL[~WITH_NUL.a.str.contains("\0")] if engine == "postgres" else WITH_NUL
    assert_sql_agrees(engine, encode(WITH_NUL), storable)


def test_the_graph_passes_over_a_zone_and_refuses_another_form_of_date():
    encoding = encoding_of(["date"], {})
    zoned = by_tensorflow(encoding, pd.DataFrame({"date": ["2024-03-01T05:00Z", "2024-03-01 05:00:00"]}))
    np.testing.assert_array_equal(*zoned.dense)
    with pytest.raises(tf.errors.InvalidArgumentError, match="01/02/2024"):
        by_tensorflow(encoding, pd.DataFrame({"date": ["01/02/2024"]}))
