import numpy as np
import pytest
from made_up_models import candidate, churn, claims, counts_model, layout_of, stored
from scipy import special, stats
from sklearn import metrics

from tfx_linear.checks.evaluation.findings import findings


def found(model, rows, **more):
    return findings(candidate(model, rows, **more).sums)


def test_a_classifier_has_its_matrix_its_ranking_and_a_bounded_sample(tmp_path):
    rows = churn()
    evaluation = found(stored(tmp_path, rows, "svm", [2, -1]), rows)
    is_yes, score = rows["y"] == "yes", 2 * rows["a"] - rows["b"]
    assert evaluation.confusion == metrics.confusion_matrix(is_yes, score >= 0).tolist()
    assert "log_loss" not in evaluation.metrics | evaluation.constant_metrics
    assert sum(evaluation.ranking["positive"]) == is_yes.sum() and len(evaluation.ranking["scores"]) <= 401
    sample = evaluation.samples["test"]
    assert len(sample["label"]) == 2000 and np.array(sample["x"]) @ [[2], [-1]] == pytest.approx(
        np.array(sample["scores"])
    )


def test_the_spellings_of_a_value_are_one_slice_under_the_commonest(tmp_path):
    shops = ["Café", "Café", "CAFE\u0301", "café\u200b", "12", "12", "12.0", "007", "7", None]
    rows = {"shop": shops * 30, "size": np.array([10.0, 9, np.nan] * 100), **churn(300)}
    model = stored(tmp_path, rows, "logistic", [2, -1], layout=layout_of(rows, features=["a", "b"]))
    slices = found(model, rows, slices=["shop", "size"]).slices
    assert [(one.value, one.rows) for one in slices] == [
        *[("007", 30), ("12", 90), ("7", 30), ("Café", 120), (None, 30)],
        *[(9, 100), (10, 100), (None, 100)],
    ]
    is_right = (2 * rows["a"] > rows["b"]) == (rows["y"] == "yes")
    assert slices[3].metrics["accuracy"] == pytest.approx(is_right[np.arange(300) % 10 < 4].mean())


def test_a_slice_without_weight_has_no_metrics(tmp_path):
    rows = {"w": np.array([0.0, 2] * 150), **churn(300)}
    model = stored(tmp_path, rows, "logistic", [2, -1], layout=layout_of(rows, features=["a", "b"], weight="w"))
    empty, full = (evaluation := found(model, rows, slices=["w"])).slices
    assert (empty.rows, empty.metrics, full.metrics) == (0, {}, pytest.approx(evaluation.metrics))


def test_a_log_link_has_its_own_types_metrics_of_the_prediction_and_not_of_the_score(tmp_path, monkeypatch):
    rows = claims()
    evaluation = found(stored(tmp_path, rows, counts_model(monkeypatch), [1], -1), rows)
    functions = {"mae": metrics.mean_absolute_error, "rmse": metrics.root_mean_squared_error, "r2": metrics.r2_score}
    expected = {name: function(rows["y"], np.exp(rows["a"] - 1)) for name, function in functions.items()}
    assert evaluation.metrics == pytest.approx(expected)
    assert evaluation.intervals.keys() == expected.keys()
    assert evaluation.constant_metrics == pytest.approx({"rmse": rows["y"].std(), "r2": 0})


def test_the_headline_has_the_interval_and_the_live_models_figures(tmp_path):
    evaluation = found(stored(tmp_path, churn(), "logistic", [2, -1]), churn())
    evaluation.metrics, evaluation.intervals = {"accuracy": 0.806, "auc": 0.845}, {"accuracy": (0.785, 0.826)}
    evaluation.live_metrics = {"accuracy": 0.803}
    assert evaluation.headline() == "accuracy 0.806 (0.785 to 0.826), auc 0.845; the live model has accuracy 0.803"
    evaluation.metrics = {"rmse": 1.23456}
    assert evaluation.headline() == "rmse 1.235"


def test_ks_is_that_of_the_two_classes_scores(tmp_path):
    rows = churn()
    is_yes, score = rows["y"] == "yes", 2 * rows["a"] - rows["b"]
    ks = found(stored(tmp_path, rows, "logistic", [2, -1]), rows).ks
    assert ks["test"] == ks["train"] == pytest.approx(stats.ks_2samp(score[is_yes], score[~is_yes]).statistic)


def test_a_slice_has_its_weighted_observed_and_predicted_means(tmp_path):
    rows = {"shop": np.array(["a", "b"] * 150), "w": np.arange(300.0), **churn(300)}
    model = stored(tmp_path, rows, "logistic", [2, -1], layout=layout_of(rows, features=["a", "b"], weight="w"))
    first, _ = found(model, rows, slices=["shop"]).slices
    sides = rows["y"] == "yes", special.expit(2 * rows["a"] - rows["b"])
    expected = [np.average(side[::2], weights=rows["w"][::2]) for side in sides]
    assert [first.observed, first.predicted] == pytest.approx(expected)
