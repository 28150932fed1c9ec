"""Names, sizes and refusals."""

import numpy as np
import pandas as pd
import pytest
import sqlglot
from databases import ENGINES, answer
from encodings_for_tests import as_batch, encode, layout_of
from serving.random_models import FEATURES, applicants, random_model

from tfx_linear.features.backends.sql.dialects import DIALECTS, dialect_named
from tfx_linear.serving.sql.columns import predicted_columns
from tfx_linear.serving.sql.query import Query
from tfx_linear.spec import InputError

AWKWARD = [
    "it's",
    'say "hi"',
    "back\\slash",
    "end\\",
    "a`b",
    "[x]",
    "100%_",
    "-- no",
    "/* no */",
    "$1 :a ?",
    "a;b",
    "年龄",
]


def sql(model, engine, table="data"):
    return Query(predicted_columns(model, None, DIALECTS[engine]), DIALECTS[engine]).over(table)


def assert_agrees(engine, model, table, name="data", written="data"):
    found = answer(engine, sql(model, engine, written), table, name)
    assert list(found) == [*table, "prediction", *(f"probability_{one}" for one in model.encoding.layout.classes)]
    np.testing.assert_allclose(found.iloc[:, table.shape[1] + 1 :], model(as_batch(table)).probabilities, atol=1e-9)
    assert list(found.prediction) == [model.encoding.layout.classes[at] for at in model(as_batch(table)).prediction]


@pytest.mark.parametrize("engine", ENGINES)
def test_names_and_values_stay_text(engine):
    values = np.array([*AWKWARD, "two\nlines", "two\r\nlines", "tab\tbed", "\\'", "''"], object)
    random = np.random.default_rng(0)
    table = pd.DataFrame({name: random.choice(values, 200) for name in [*AWKWARD, "select", "a", "value", "x.y"]})
    layout = layout_of(table)
    layout.classes = list(values)
    assert_agrees(engine, random_model(table, len(values), encode(table, layout)), table, 'my "t"', '"my ""t"""')


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("shape", ["levels", "numbers", "categories", "cells"])
def test_thousands_of_terms_stay_within_the_limits(engine, shape):
    random, features = np.random.default_rng(0), {}
    if shape == "levels":
        table = pd.DataFrame({"shop": [f"shop {number}" for number in range(4000)] * 2})
    elif shape == "numbers":  # Each with its flag.
        table = pd.DataFrame(np.where(np.eye(20)[:, np.arange(1000) % 20], np.nan, random.normal(size=(20, 1000))))
    elif shape == "categories":
        table = pd.DataFrame(random.choice(list("abcdefghij"), (100, 400)))
    else:
        table = pd.DataFrame(random.normal(size=(3000, 2)))
        features = {"buckets": {"c0": 100, "c1": 100}, "crosses": [["c0", "c1"]]}
    table = table.rename(columns=lambda name: f"c{name}")
    model = random_model(table, **features)
    assert len(model.weights.coefficients) >= 2000
    model.weights.coefficients[:] /= np.sqrt(table.shape[1])
    assert_agrees(engine, model, table[:: 1 + len(table) // 500])


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("outputs", [1, 2])
def test_extreme_scores_do_not_fail_the_query(engine, outputs):
    table = pd.DataFrame({"x": [0.0, 1, 2]})
    assert_agrees(engine, random_model(table, outputs), pd.DataFrame({"x": [-1e9, 1e9, 900, -900]}))


@pytest.mark.parametrize("engine", ENGINES)
def test_many_classes(engine):
    layout = layout_of(table := pd.DataFrame({"x": np.linspace(-9, 9, 50)}))
    layout.classes = [f"class {number}" for number in range(130)]
    assert_agrees(engine, random_model(table, 130, encode(table, layout)), table)


@pytest.mark.parametrize("dialect", DIALECTS)
def test_every_dialect_is_one_select(dialect):
    table = applicants().drop(columns="note").assign(**{name: name for name in AWKWARD})
    [query] = sqlglot.parse(sql(random_model(table, **FEATURES), dialect), dialect)
    assert query.selects[0].is_star
    assert [one.alias for one in query.selects[1:]] == ["prediction", "probability_No", "probability_Yes"]
    assert {one.name for one in query.find_all(sqlglot.exp.Column) if one.this.args.get("quoted")} == set(table)


def test_a_term_beyond_sql_is_refused_by_name():
    with pytest.raises(InputError) as refusal:
        sql(random_model(applicants(), kernel={"size": 4}), "duckdb")
    kernel, text = refusal.value.reasons
    assert "the kernel term" in kernel and "features.kernel" in kernel
    assert 'the text term of "note"' in text and "features.ignore" in text


def test_more_values_than_an_engine_allows_are_refused():
    model = random_model(pd.DataFrame(np.eye(2, 1700)).add_prefix("c"))
    with pytest.raises(InputError, match="1,700 values at once, and postgres allows 1,664"):
        sql(model, "postgres")


def test_columns_that_an_engine_cannot_tell_apart_are_refused():
    model = random_model(pd.DataFrame({"x": [0.0, 1], "X": [1.0, 3]}))
    assert '"X"' in sql(model, "postgres")
    with pytest.raises(InputError, match='"x", "X"'):
        sql(model, "sqlite")


@pytest.mark.parametrize(
    ("dialect", "given", "written"),
    [
        ("postgres", "Sales.Data", '"sales"."data"'),
        ("postgres", '"Sales.Data"', '"Sales.Data"'),
        ("snowflake", "db.sales.data", '"DB"."SALES"."DATA"'),
        ("bigquery", "my-project.Sales.data", "`my-project`.`Sales`.`data`"),
        ("duckdb", "new rows; 2024", '"new rows; 2024"'),
    ],
)
def test_a_tables_name_is_read_as_the_engine_would(dialect, given, written):
    assert f"FROM {written} AS" in sql(random_model(pd.DataFrame({"x": [0.0, 1]})), dialect, given)


def test_a_wrong_table_or_dialect_is_refused():
    with pytest.raises(InputError, match="--table"):
        sql(random_model(pd.DataFrame({"x": [0.0, 1]})), "duckdb", "a..b")
    with pytest.raises(InputError, match='Did you mean "duckdb"'):
        dialect_named("duck")
    assert dialect_named("PostgreSQL").name == "postgres"
