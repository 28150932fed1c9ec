"""Every family's SQL gives the answers of its SavedModel, and the columns of `predict`."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
import tensorflow as tf
from databases import ENGINES, answer, connect
from predicting import unchecked
from running import cli, cli_table, live_path, run, write_spec
from served import Served, write

from tfx_linear.pipeline.commands.export import sql_of
from tfx_linear.serving.card import StoredModel
from tfx_linear.spec import CsvSpec
from tfx_linear.spec.model_types import MODEL_TYPES

MODELS = {
    "linear": ({"type": "linear", "interval": 0.9}, "amount"),
    "logistic": ({"type": "logistic", "threshold": 0.3}, "answer"),
    "softmax": ({"type": "softmax"}, "grade"),
    "svm": ({"type": "svm"}, "answer"),
    "svm of three classes": ({"type": "svm"}, "grade"),
    "poisson": ({"type": "poisson", "interval": 0.9}, "count"),
    "gamma": ({"type": "gamma", "interval": 0.8}, "amount"),
    "tweedie": ({"type": "tweedie", "power": 1.5, "interval": 0.9}, "total"),
}
FEATURES = {"buckets": {"age": 30}, "crosses": [["plan", "age"]]}


def policies(label, rows=2000):
    random = np.random.default_rng(0)
    age, plan = random.uniform(18, 80, rows), random.choice(["Basic", 'O\'Neil \\ "Pro"', "Zürich", None], rows)
    start = pd.Timestamp("2023-01-01") + pd.to_timedelta(random.integers(0, 500 * 86400, rows), "s")
    load, years = random.normal(size=rows), random.uniform(0.1, 3, rows)
    score = np.sin(age / 8) + (plan == "Basic") * load + start.month.to_numpy() / 12
    count, noisy = random.poisson(years * np.exp(score)), score + random.logistic(size=rows)
    labels = {
        "amount": random.gamma(20, np.exp(score / 2) / 20),
        "answer": np.where(noisy > 0.5, "yes", "it's no"),
        "grade": np.array(["a", 'b "quoted"', "c\\"])[np.digitize(noisy, [0, 1.5])],
        "count": count,
        "total": random.gamma(2 * count, 50),
    }
    table = pd.DataFrame({"age": age, "plan": plan, "load": load, "start": start.strftime("%F %T"), "y": labels[label]})
    table.loc[::17, "age"], table.loc[::19, "start"] = np.nan, None
    return table.assign(years=years) if label in ("count", "total") else table


def later(table):
    """With values that training never saw."""
    table = table[:300].copy()
    table.loc[1::7, "plan"], table.loc[2::7, "plan"], table.loc[3::7, "load"] = "new", " ZÜRICH ", np.nan
    table.loc[4, "age"], table.loc[5, "start"] = 130, "2025-12-31"
    if "years" in table:
        table.loc[:4, "years"] = [0, np.nan, 1e-6, 40, 3000]
    return table


@pytest.fixture(scope="module", params=[*MODELS, "curves and pairs"])
def case(request, tmp_path_factory):
    """A stored model, some rows, and what `predict` and the SavedModel make of them."""
    folder = tmp_path_factory.mktemp("sql")
    model, label = MODELS.get(request.param, MODELS["linear"])
    write(table := policies(label), folder / "data/rows.csv")
    if request.param in MODELS:
        data = {"exposure": "years"} if "years" in table else {}
        path = Served(folder, data, model=model | {"l2": 0.01}, features=FEATURES).path
    else:
        features = {"curves": "auto", "pairs": "auto"}
        run(spec := write_spec(folder, data={"path": "data", "label": "y"}, model=model, features=features))
        assert StoredModel(path := live_path(spec)).encoding.more.keys() == {"curve", "pair"}
    stored, rows = StoredModel(path), later(table)
    predicted = unchecked(stored, write(rows, folder / "later.csv"), CsvSpec())
    inputs = {one.name: rows[one.column] for one in stored.card.inputs}
    tensors = {name: tf.constant(one.fillna("") if one.dtype == object else one) for name, one in inputs.items()}
    return stored, rows, predicted, tf.saved_model.load(path).signatures["serving_default"](**tensors)


@cache
def query_of(stored, engine):
    return sql_of(stored, engine, "data")


def assert_same(found, expected):
    pd.testing.assert_frame_equal(found, expected, check_dtype=False, rtol=1e-9, atol=1e-9)


def test_every_family_is_tried():
    assert {model["type"] for model, _ in MODELS.values()} == MODEL_TYPES.keys()


@pytest.mark.parametrize("engine", ENGINES)
def test_sql_gives_the_tables_columns_and_the_models_answers(case, engine):
    stored, rows, predicted, served = case
    found = answer(engine, query_of(stored, engine), rows)
    assert_same(found, rows.join(predicted))
    if classes := stored.card.classes:
        assert [name.decode() for name in served["prediction"].numpy()] == list(found.prediction)
        pairs = [(found.iloc[:, -len(classes) :], served.get("probabilities", served["scores"]))]
    else:
        pairs = [(found[name], served[name]) for name in ("prediction", "low", "high") if name in served]
    for ours, theirs in pairs:
        np.testing.assert_allclose(ours, theirs, rtol=0, atol=1e-9)


@pytest.mark.parametrize("engine", ENGINES)
def test_a_view_may_give_constants(case, engine):
    stored, rows, _, _ = case
    view = "WITH quotes AS (SELECT age, plan, load, '2024-03-01' AS start, 1 AS years FROM data)"
    found = answer(engine, f"{view} {sql_of(stored, engine, 'quotes')}", rows)
    assert_same(found, answer(engine, query_of(stored, engine), found.iloc[:, :5]))


def test_the_command_prints_a_query_for_the_file_as_duckdb_reads_it(project):
    export = project.parent / "exports/day1.csv"
    printed = cli("export", project, "--sql", "duckdb", "--table", "customers", "--version", "1")
    with connect("duckdb") as connection:
        connection.read_csv(export).create("customers")
        found = connection.execute(printed.stdout).df()
    assert_same(found.iloc[:, 4:], cli_table("predict", project, export))
    refused = cli("export", project, "--sql", "excel")
    assert refused.returncode == 2 and "duckdb, postgres, sqlite" in refused.stderr and not refused.stdout
