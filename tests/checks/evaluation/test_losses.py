"""The losses that the verdict quotes are metrics, in the metrics' own units."""

import numpy as np
import pytest
from made_up_models import candidate, churn, layout_of, stored
from sklearn import metrics

from tfx_linear.checks.evaluation.findings import findings
from tfx_linear.checks.verdict.decision import BaselineHistory


def policies(rows=3000):
    random = np.random.default_rng(0)
    a, years, weight = random.normal(size=rows), random.uniform(0.05, 1, rows), random.uniform(1, 2, rows)
    return {"a": a, "years": years, "w": weight, "y": 1.0 * random.poisson(years * np.exp(a - 1))}


@pytest.mark.parametrize(
    ("kind", "name", "metric"),
    [
        ("logistic", "log loss", "log_loss"),
        ("linear", "mean squared error", "mse"),
        ("poisson", "deviance", "deviance"),
        ("tweedie", "deviance", "deviance"),
    ],
)
def test_a_loss_in_a_message_is_a_metric(tmp_path, kind, name, metric):
    rows = churn() if kind == "logistic" else policies()
    more = {} if kind == "logistic" else {"weight": "w", "exposure": None if kind == "linear" else "years"}
    layout = layout_of(rows, features=["a"], **more)
    model, live = (
        stored(tmp_path / str(slope), rows, kind, [slope], -1, layout, metrics={}, spec={}) for slope in (-1, 1)
    )
    found = candidate(model, rows, live).judged({}, BaselineHistory(live, tmp_path / "none", [], {}))
    own, constant, other = (side[metric] for side in (found.metrics, found.constant_metrics, found.live_metrics))
    assert [(one.name, one.against, one.rows, one.model, one.other) for one in found.losses] == [
        (name, "constant", 3000, pytest.approx(own), pytest.approx(constant)),
        (name, "live", 3000, pytest.approx(own), pytest.approx(other)),
    ]
    assert f"{name} {own:.4g} against {other:.4g}" in found.comparison
    assert f"test {name} is {own:.4g}, against {constant:.4g}" in found.reasons[0]


def test_class_weights_are_in_the_loss_and_in_its_name(tmp_path):
    rows = churn()
    [loss] = findings(candidate(stored(tmp_path, rows, "logistic", [2, -1]), rows, class_weights=[1, 4]).sums).losses
    is_yes, probability = rows["y"] == "yes", 1 / (1 + np.exp(rows["b"] - 2 * rows["a"]))
    assert loss.name == "weighted log loss"
    assert loss.model == pytest.approx(metrics.log_loss(is_yes, probability, sample_weight=1 + 3 * is_yes))


def test_an_svm_has_its_hinge_and_the_error_that_it_may_pass_by(tmp_path):
    rows = churn()
    found = findings(candidate(stored(tmp_path, rows, "svm", [2, -1]), rows).sums)
    hinge, error = found.losses
    assert (hinge.name, error.name) == ("hinge loss", "error rate")
    assert hinge.model == pytest.approx(metrics.hinge_loss(rows["y"] == "yes", 2 * rows["a"] - rows["b"]))
    assert (1 - error.model, 1 - error.other) == pytest.approx(
        (found.metrics["accuracy"], found.constant_metrics["accuracy"])
    )
