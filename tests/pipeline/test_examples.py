"""Every spec in examples/, and the reference data, from files to a pushed model."""

import numpy as np
import pandas as pd
import pytest
from encodings_for_tests import as_batch
from running import EXAMPLES, artifact, coefficients, example, live_path, run

from tfx_linear.components.trainer.training import Training
from tfx_linear.data.sources.files import BUNDLED
from tfx_linear.serving.saved_model.scorer import Scorer
from tfx_linear.spec import load_spec


@pytest.mark.parametrize(
    ("name", "floor"),
    [("iris", 0.87), ("iris_svm", 1), ("penguins", 0.95), ("rings", 0.98), ("mnist_012", 0.985), ("mnist", 0.924)],
)
def test_an_example_reaches_its_accuracy(tmp_path, name, floor):
    record = run(example(name, tmp_path))
    assert (record.status, record.version) == ("pushed", 1)
    assert record.metrics["accuracy"] >= floor
    assert name != "mnist" or record.rows == {"train": 60_000, "test": 10_000}


@pytest.mark.long
def test_mnist_through_a_kernel(tmp_path):
    # The penalty that `auto` chooses, which takes two minutes to find.
    assert run(example("mnist_kernel", tmp_path, "model.l2=0.0001")).metrics["accuracy"] >= 0.98


def test_iris_svm_has_the_known_optimum(tmp_path):
    [iris] = (BUNDLED / "iris").glob("*.csv")
    record = run(example("iris_svm", tmp_path, "train.solver=auto", f"data.test_path={iris}"))
    assert (record.rows["train"], record.fit["converged"]) == (150, True)
    assert record.fit["objective"] == pytest.approx(0.090458, rel=1e-4)


def test_svm_adam_stops_early_and_returns_margins_and_signs(tmp_path):
    spec = example("svm_adam", tmp_path)
    record = run(spec)
    assert record.fit["stopped_early"] and record.fit["iterations"] < 10_000 and record.fit["objective"] < 0.035
    table = pd.read_csv(EXAMPLES / "data/weighted_iris.csv")
    answers = Scorer(live_path(spec))(as_batch(table))
    assert answers.probabilities is None
    assert np.array_equal(answers.prediction, answers.scores[:, 1] >= 0)
    assert np.mean(answers.prediction == (table.species == "setosa")) > 0.98


def test_svm_adam_takes_a_weight_of_two_as_a_repeated_row(tmp_path):
    path = EXAMPLES / "data/weighted_iris.csv"
    table = pd.read_csv(path)
    table.loc[table.index.repeat(table.weight)].assign(weight=1).to_csv(tmp_path / "repeated.csv", index=False)
    given = [f"data.test_path={path}", "train.steps=1500"]
    weighted = example("svm_adam", tmp_path / "weighted", *given)
    repeated = example("svm_adam", tmp_path / "repeated", *given, f"data.path={tmp_path / 'repeated.csv'}")
    assert run(weighted).fit["objective"] == pytest.approx(run(repeated).fit["objective"], rel=1e-6)
    np.testing.assert_allclose(coefficients(weighted).coefficient, coefficients(repeated).coefficient, rtol=1e-5)


def test_line_by_sgd_and_by_auto(tmp_path, caplog):
    spec = example("line", tmp_path / "sgd")
    with caplog.at_level("INFO", "tfx_linear"):
        run(spec)
    assert coefficients(spec).coefficient.to_dict() == pytest.approx({"(intercept)": 0.7881, "x": 0.2483}, abs=5e-5)
    assert sum("of 17,000, loss" in line and "weights" in line for line in caplog.messages) == 10
    curve = Training.read(artifact(spec, "LinearTrainer", "model")).curve
    assert curve[-1]["objective"] < curve[1]["objective"] and curve[-1]["test_score"] > curve[1]["test_score"]
    spec = example("line", tmp_path / "auto", "train.solver=auto")
    assert run(spec).metrics["mse"] == pytest.approx(0.156575, abs=1e-6)
    assert coefficients(spec).coefficient.tolist() == pytest.approx([0.798801, 0.251635], abs=1e-6)


def test_plane_gives_its_three_numbers_back(tmp_path):
    run(spec := example("plane", tmp_path))
    assert coefficients(spec).coefficient.to_dict() == pytest.approx({"(intercept)": 2, "a": 0.3, "b": 7}, abs=1e-4)


ADULT_COLUMNS = "age work fnlwgt school years marital job family race sex gain loss hours country income"
ADULT = {
    "path": "adult/adult.data",
    "test_path": "adult/adult.test",
    "label": "income",
    "label_map": {">50K.": ">50K", "<=50K.": "<=50K"},
    "csv": {
        "skip_rows": 1,
        "columns": ADULT_COLUMNS.split(),
    },
}
BUCKETS = {"buckets": dict.fromkeys(["age", "gain", "loss", "hours"], 32)}
SMS = {"path": "sms-spam/SMSSpamCollection", "label": "kind", "csv": {"columns": ["kind", "message"]}}


@pytest.fixture
def reference_spec(reference_data, tmp_path):
    def build(data, model_type, features=None):
        paths = {key: reference_data / data[key] for key in ("path", "test_path") if key in data}
        return load_spec(
            {"data": data | paths, "model": {"type": model_type}, "features": features, "output": tmp_path}
        )

    return build


@pytest.mark.parametrize(
    ("data", "model_type", "features", "metric", "floor"),
    [
        ({"path": "telco/Telco-Customer-Churn.csv", "label": "Churn"}, "logistic", None, "auc", 0.82),
        ({"path": "housing/housing.csv", "label": "median_house_value"}, "linear", None, "r2", 0.62),
        ({"path": "titanic/train.csv", "label": "Survived"}, "logistic", None, "auc", 0.8),
        ({"path": "penguins/penguins-raw.csv", "label": "Species"}, "softmax", None, "accuracy", 0.95),
        (ADULT, "logistic", None, "accuracy", 0.85),
        (ADULT, "logistic", BUCKETS, "accuracy", 0.865),
        (SMS, "logistic", None, "accuracy", 0.974),
        (SMS, "svm", None, "accuracy", 0.974),
    ],
    ids=["telco", "housing", "titanic", "raw penguins", "adult", "adult buckets", "sms", "sms svm"],
)
def test_reference_data_reaches_its_floor(reference_spec, data, model_type, features, metric, floor):
    record = run(reference_spec(data, model_type, features))
    assert record.status == "pushed"
    assert record.metrics[metric] >= floor
    # Telco's held-out loss is flat below this, where the weight of its eleven blank totals runs off.
    assert data["label"] != "Churn" or record.fit["l2"] >= 1e-6


def test_crossing_hour_with_working_day_raises_the_r2_of_bike_sharing(reference_spec):
    data = {"path": "bike-sharing/hour.csv", "label": "cnt", "split": {"time": "dteday"}}
    features = {"ignore": ["casual", "registered"], "types": {"hr": "category"}}
    plain = run(reference_spec(data, "linear", features))
    crossed = run(reference_spec(data, "linear", features | {"crosses": [["hr", "workingday"]]}))
    assert crossed.metrics["r2"] > plain.metrics["r2"] + 0.1
    assert "better than the live one" in crossed.reasons[0]


@pytest.mark.parametrize(("offsets", "step"), [([2**24, 2**40], 1), ([1700000000.25], 0.5)])
def test_large_values_fit_as_their_centred_twins_do(tmp_path, offsets, step):
    random = np.random.default_rng(0)
    small = random.integers(0, 10, 300) * step
    table = pd.DataFrame({"x": small, "y": 2 * small + random.normal(size=300)})

    def fitted(offset):
        table.assign(x=small + offset).to_csv(path := tmp_path / f"{offset}.csv", index=False)
        data = {"path": path, "test_path": path, "label": "y"}
        spec = load_spec({"data": data, "model": {"type": "linear", "l2": 0}, "output": tmp_path / str(offset)})
        return run(spec).metrics, coefficients(spec).coefficient["x"]

    metrics, slope = fitted(0)
    for offset in offsets:
        assert fitted(offset) == (pytest.approx(metrics, rel=1e-6), pytest.approx(slope, rel=1e-9))
