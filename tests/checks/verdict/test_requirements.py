import numpy as np
import pytest
from made_up_models import candidate, churn, claims, counts_model, stored

from tfx_linear.checks.verdict.requirements import missed_requirements
from tfx_linear.spec import ModelSpec


def test_a_requirement_is_a_floor_or_a_ceiling():
    found = {"accuracy": 0.8, "log_loss": 0.4}
    assert list(missed_requirements({"accuracy": 0.8, "log_loss": 0.4}, found)) == []
    assert list(missed_requirements({"accuracy": 0.9, "log_loss": 0.3, "auc": 0.5}, found)) == [
        "evaluate.require.accuracy: must be at least 0.9, and is 0.8",
        "evaluate.require.log_loss: must be at most 0.3, and is 0.4",
        "evaluate.require.auc: cannot be measured, because all test rows have one label",
    ]


def reasons(model, rows, require=None, **more):
    return candidate(model, rows, **more).judged(require or {}, None).reasons


def test_a_first_model_passes_unless_it_misses_a_requirement_or_did_not_converge(tmp_path):
    model = stored(tmp_path, churn(), "logistic", [2, -1])
    assert reasons(model, churn(), {"auc": 0.8}) == []
    assert reasons(model, churn(), solver="sgd", converged=False) == []
    missed, unconverged = reasons(model, churn(), {"auc": 0.99}, converged=False, iterations=500)
    assert missed.startswith("evaluate.require.auc") and "did not converge in 500 steps" in unconverged


@pytest.mark.parametrize("model_type", ["logistic", "softmax", "svm"])
def test_an_empty_model_is_no_better_than_a_constant_and_its_l1_is_named(tmp_path, model_type):
    [reason] = reasons(stored(tmp_path, churn(), ModelSpec(type=model_type, l1=5), []), churn())
    assert "no better than a constant" in reason and "model.l1 of 5" in reason


def test_only_a_model_without_probabilities_passes_by_its_answers_alone(tmp_path):
    svm, logistic = (stored(tmp_path / kind, churn(), kind, [200, -100]) for kind in ("svm", "logistic"))
    assert reasons(svm, churn()) == []
    assert "no better than a constant" in reasons(logistic, churn())[0]


def test_class_weights_count_in_the_constant(tmp_path):
    model = stored(tmp_path, churn(), "logistic", [2, -1])
    assert "no better than a constant" in reasons(model, churn(), class_weights=[1, 100])[0]


def test_test_rows_of_one_label_cannot_tell(tmp_path):
    [reason] = reasons(stored(tmp_path, churn(), "logistic", [2, -1]), churn() | {"y": ["yes"] * 3000})
    assert reason.startswith("All test rows have the same label")


def test_a_model_with_a_log_link_must_beat_the_constant_in_its_own_loss(tmp_path, monkeypatch):
    rows, counts = claims(), counts_model(monkeypatch)
    assert reasons(stored(tmp_path / "true", rows, counts, [1], -1), rows) == []
    [reason] = reasons(stored(tmp_path / "flat", rows, counts, [0], np.log(rows["y"].mean())), rows)
    loss, constant = reason.removesuffix(".").split("its test deviance is ")[1].split(", against ")
    assert loss == constant
