"""The estimators, by scikit-learn's rules and against the pipeline."""

import inspect
import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from running import churn_day, coefficients, live_path, run, trips
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression, PoissonRegressor
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.utils.estimator_checks import parametrize_with_checks

from tfx_linear.estimators import LinearClassifier, LinearRegressor
from tfx_linear.serving import load_model
from tfx_linear.spec import FeaturesSpec, ModelSpec, load_spec


def split(table, label):
    return table.drop(columns=label), table[label]


def policies(seed, rows=1500):
    random = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "age": random.integers(18, 80, rows),
            "power": random.normal(size=rows).round(2),
            "region": random.choice(["north", "south", "east"], rows),
            "years": random.uniform(0.2, 1, rows).round(3),
            "share": random.uniform(0.5, 2, rows).round(2),
            "fleet": random.integers(0, 300, rows),
        }
    )
    rate = np.exp(((table.age - 50) / 25) ** 2 + 0.3 * table.power * (table.region == "north"))
    return table.assign(claims=random.poisson(rate * table.years))


@parametrize_with_checks([LinearClassifier(), LinearRegressor()])
def test_scikit_learns_own_checks(estimator, check):
    check(estimator)


def test_every_key_of_features_and_model_is_an_argument():
    arguments = {name for kind in (LinearClassifier, LinearRegressor) for name in inspect.signature(kind).parameters}
    assert arguments - {"positive", "exposure", "train", "seed"} == {
        *FeaturesSpec.model_fields,
        *ModelSpec.model_fields,
    }


def assert_pipeline_agrees(estimator, train, test, folder):
    train.to_csv(folder / "train.csv", index=False)
    test.to_csv(folder / "test.csv", index=False)
    estimator.write_spec(spec := folder / "spec.yaml", path="train.csv", test_path="test.csv")
    assert run(spec).status == "pushed"
    ours = estimator.model_.coefficients().set_index("term")
    pd.testing.assert_frame_equal(ours, coefficients(spec), rtol=1e-6, atol=1e-9)
    pd.testing.assert_frame_equal(estimator.model_.predict(test), load_model(live_path(spec)).predict(test), rtol=1e-6)


def test_a_classifier_has_the_pipelines_weights(tmp_path):
    train, test = (churn_day(day, 800).assign(id=lambda rows: rows.index.map("c{}".format)) for day in (1, 2))
    train.loc[::9, "tenure"] = np.nan
    estimator = LinearClassifier(curves="auto", monotone={"tenure": "decreasing"}, threshold=0.3, seed=3)
    assert_pipeline_agrees(estimator.fit(*split(train, "churn")), train, test, tmp_path)
    assert 'left out "id": an identifier' in estimator.notices_


@pytest.mark.parametrize(
    "settings", [{"curves": "auto", "pairs": [["power", "region"]], "interval": 0.9}, {"l2": 0, "errors": "robust"}, {}]
)
def test_a_regressor_has_the_pipelines_weights_errors_and_intervals(tmp_path, settings):
    train, test = policies(1), policies(2)
    estimator = LinearRegressor(type="poisson", exposure="years", **settings)
    estimator.fit(train.drop(columns=["claims", "share", "fleet"]), train.claims, train.share, train.fleet)
    assert_pipeline_agrees(estimator, train, test, tmp_path)
    answers = estimator.model_.predict(test)
    np.testing.assert_allclose(estimator.predict(test), answers.prediction * test.years)
    with pytest.raises(ValueError, match='no column "years", the exposure'):
        estimator.predict(test.drop(columns="years"))


@pytest.mark.parametrize("classes", [(0, 1), (1, 2), ("bad", "good"), (False, True), (10, 9, 100), (0.0, 1.0)])
def test_columns_and_signs_follow_classes_whichever_is_positive(classes):
    random = np.random.default_rng(0)
    rows = random.normal(size=(300, 2))
    labels = np.array(classes)[np.digitize(rows[:, 0] + random.normal(size=300), [-0.5, 0.7][: len(classes) - 1])]
    ours = LinearClassifier(l2=0.01, scale="none").fit(rows, labels)
    theirs = LogisticRegression(C=1 / 3, tol=1e-10).fit(rows, labels)
    for name in ("decision_function", "predict_proba", "predict_log_proba"):
        np.testing.assert_allclose(getattr(ours, name)(rows), getattr(theirs, name)(rows), atol=1e-4)
    np.testing.assert_allclose(np.c_[ours.intercept_, ours.coef_], np.c_[theirs.intercept_, theirs.coef_], atol=1e-4)
    np.testing.assert_array_equal(ours.predict(rows), theirs.predict(rows), strict=True)


def test_rates_with_weights_are_scikit_learns_poisson_regression():
    table = policies(1)
    arguments = table[["power"]].to_numpy(), table.claims / table.years, table.years
    ours, theirs = (
        LinearRegressor(type="poisson", l2=0).fit(*arguments),
        PoissonRegressor(alpha=0, tol=1e-9).fit(*arguments),
    )
    np.testing.assert_allclose([ours.intercept_, *ours.coef_], [theirs.intercept_, *theirs.coef_], rtol=1e-5)


@pytest.mark.parametrize("kind", [int, float, bool, str])
def test_class_weights_are_keyed_by_the_labels_themselves(kind):
    rows, churn = split(churn_day(1), "churn")
    labels = (churn == "Yes").to_numpy().astype(kind)
    weights = dict(zip(np.unique(labels), [1, 1000], strict=True))
    assert (LinearClassifier(l2=0.1, class_weight=weights).fit(rows, labels).predict(rows) == max(weights)).all()


def test_an_svm_has_no_probabilities():
    estimator = LinearClassifier(type="svm", l2=0.01).fit(*(data := split(churn_day(1), "churn")))
    assert estimator.score(*data) > 0.75 and not hasattr(estimator, "predict_proba")


@pytest.mark.parametrize("kind", [lambda frame: frame, pl.from_pandas])
def test_cross_validation_and_search_take_frames(kind):
    rows, labels = map(kind, split(churn_day(1), "churn"))
    scores = cross_val_score(LinearClassifier(l2=0.01), rows, labels, cv=3, scoring="roc_auc", error_score="raise")
    assert scores.min() > 0.8
    search = GridSearchCV(LinearClassifier(), {"l2": np.array([1000, 0.01])}, cv=2, scoring="neg_log_loss")
    assert search.fit(rows, labels).best_params_ == {"l2": 0.01}


def test_columns_go_by_name_in_frames_and_by_position_in_arrays():
    rows, labels = split(trips(1), "fuel")
    estimator = LinearRegressor(l2=0).fit(pa.Table.from_pandas(rows), labels)
    expected = estimator.predict(rows)
    assert list(estimator.feature_names_in_) == estimator.terms_ == list(rows)
    np.testing.assert_allclose(expected, rows @ estimator.coef_ + estimator.intercept_)
    np.testing.assert_array_equal(estimator.predict(rows[rows.columns[::-1]]), expected)
    np.testing.assert_array_equal(estimator.predict(rows.to_numpy()), expected)
    np.testing.assert_allclose(clone(estimator).fit(rows.to_numpy(), labels).predict(rows), expected)


def test_a_pickle_predicts_without_tensorflow_and_holds_no_rows(tmp_path):
    rows, labels = split(churn_day(1).assign(id=lambda rows: rows.index.map("customer-{}".format)), "churn")
    estimator = LinearClassifier(l2=0.01).fit(rows, labels)
    expected = estimator.predict_proba(rows)
    assert b"customer-" not in pickle.dumps(estimator)
    (tmp_path / "pickle").write_bytes(pickle.dumps((estimator, rows, expected)))
    program = (
        "import sys, pickle; estimator, rows, expected = pickle.load(open('pickle', 'rb'));"
        "print((estimator.predict_proba(rows) == expected).all(), {'tensorflow', 'tfx'} & {*sys.modules})"
    )
    result = subprocess.run([sys.executable, "-c", program], cwd=tmp_path, capture_output=True, text=True, timeout=120)
    assert result.stdout == "True set()\n", result.stderr


def test_the_spec_has_only_what_was_set():
    estimator = LinearRegressor(type="tweedie", power=np.float64(1.2), exposure="years", pairs=[("a", "b")], seed=1)
    spec = estimator.to_spec(path="rows.csv", label="cost")
    assert spec == {
        "data": {"exposure": "years", "path": "rows.csv", "label": "cost"},
        "features": {"pairs": [["a", "b"]]},
        "model": {"type": "tweedie", "power": 1.2},
        "seed": 1,
    }
    assert load_spec(spec).model.power == 1.2


@pytest.mark.parametrize(
    ("estimator", "labels", "words"),
    [
        (LinearClassifier(l2=-1), ["a", "b"], "model.l2: needs auto or a number of 0 or more"),
        (LinearClassifier(type="poisson"), [0, 1], "use LinearRegressor"),
        (LinearRegressor(type="svm"), [0, 1], "use LinearClassifier"),
        (LinearClassifier(type="logit"), [0, 1], 'Did you mean "logistic"'),
        (LinearClassifier(ignore=["tenur"]), [0, 1], 'Did you mean "tenure"'),
        (LinearClassifier(l2=1), ["a", "A", "b", "b"], "differ only in case"),
        (LinearClassifier(), ["a", None], "without a label"),
        (LinearRegressor(type="gamma"), [1, 0], "frame:2 .* above 0"),
    ],
)
def test_bad_input_is_a_value_error_that_says_the_way_out(estimator, labels, words):
    with pytest.raises(ValueError, match=words):
        estimator.fit(churn_day(1, 40).drop(columns="churn"), labels * (40 // len(labels)))


def test_a_category_that_a_loader_retyped_keeps_its_values():
    random = np.random.default_rng(0)
    texts = {"member": ["Yes", "No"], "zip": ["00034", "00120", "01000"], "flag": [True, False], "count": [0, 1]}
    rows = pd.DataFrame({name: random.choice(values, 300) for name, values in texts.items()})
    label = (
        3.0 * (rows.member == "Yes") + 2 * (rows.zip == "00034") + rows.flag + rows["count"] + random.normal(size=300)
    )
    model = LinearRegressor(l2=0.001, types={"zip": "category"}).fit(rows, label)
    loaded = rows.astype({"zip": int, "flag": int, "count": bool}).assign(member=rows.member == "Yes")
    for some in (slice(None), slice(1)):
        np.testing.assert_array_equal(model.predict(loaded[some]), model.predict(rows[some]))


def test_columns_with_several_levels_of_names_go_by_name():
    random = np.random.default_rng(0)
    rows = pd.DataFrame(random.normal(size=(100, 2)), columns=pd.MultiIndex.from_tuples([("a", "mean"), ("b", "max")]))
    model = LinearRegressor(l2=0.001).fit(rows, rows.iloc[:, 0] + random.normal(size=100))
    np.testing.assert_array_equal(model.predict(rows.iloc[:, ::-1]), model.predict(rows))
