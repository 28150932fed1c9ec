import numpy as np
import pyarrow.csv
import pytest
from made_up_models import batch_of, stored

from tfx_linear.checks.evaluation.findings import Evaluation
from tfx_linear.checks.verdict.leaks import leak_warning
from tfx_linear.serving.influence import Influence

A, B, C, NOISE = np.random.default_rng(0).normal(size=(4, 1500))
CHURN = np.where(NOISE > 0.5, "yes", "no")
REFUND = np.where(NOISE > 0.5, np.abs(C) + 1, 0)


def warning(folder, columns, model, rows=300, score=1.0):
    columns = {name: values[:rows] for name, values in columns.items()}
    metrics = dict.fromkeys(["r2"] if model == "linear" else ["auc", "accuracy"], score)
    found = Evaluation(metrics=metrics, constant_metrics={"accuracy": 0.5}, intervals={}, train_metrics={}, samples={})
    return leak_warning(Influence.of(stored(folder, columns, model)), found, batch_of(columns).select)


@pytest.mark.parametrize(
    ("columns", "expected"),
    [
        ({"a": A, "b": B, "c": C, "y": 3 * A + C}, '"a" and "c" together give "y"'),
        ({"a": A, "c": C, "y": A + C}, 'together give "y"'),
        ({"a": A, "cents": 100 * B + NOISE, "y": B}, '"cents" alone gives "y"'),
        ({"copy": B, "y": B}, '"copy" alone gives "y"'),
    ],
)
def test_columns_that_add_up_to_a_number_are_named(tmp_path, columns, expected):
    assert expected in warning(tmp_path, columns, "linear")


@pytest.mark.parametrize(
    ("leak", "rows"),
    [
        (np.where(CHURN == "yes", "closed", "open"), 300),
        (1.0 * (CHURN == "yes"), 300),
        (REFUND, 300),
        (np.where(REFUND > 0, REFUND, np.nan), 300),
        (NOISE, 1500),
    ],
)
def test_a_column_that_tells_the_class_is_named(tmp_path, leak, rows):
    found = warning(tmp_path, {"a": A, "leak": leak, "b": B, "churn": CHURN}, "logistic", rows)
    assert found.startswith('"leak" alone tells the class of "churn"')


def test_a_model_that_is_never_wrong_on_many_rows_is_suspect(tmp_path):
    columns = {"a": A, "b": B, "big": np.where(A + B > 0, "yes", "no")}
    assert "right on 100% of the test rows" in warning(tmp_path, columns, "logistic", rows=1500)


def test_a_law_that_needs_every_feature_is_no_leak(tmp_path):
    assert warning(tmp_path, {"a": A, "b": B, "y": 0.3 * A + 7 * B + 2}, "linear") is None


def test_an_ordinary_score_is_no_leak(tmp_path):
    assert warning(tmp_path, {"a": A, "b": B, "churn": CHURN}, "logistic", rows=1500, score=0.85) is None


def test_setosa_is_easy_and_no_leak(tmp_path, request):
    iris = pyarrow.csv.read_csv(request.config.rootpath / "data/bundled/iris/iris.csv").to_pydict()
    *measurements, (label, species) = iris.items()
    columns = dict(measurements) | {label: np.where(np.array(species) == "setosa", "setosa", "not setosa")}
    assert warning(tmp_path, columns, "svm") is None
