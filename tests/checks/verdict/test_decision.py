"""A candidate beside a baseline model."""

import numpy as np
import pytest
from made_up_models import batch_of, candidate, churn, claims, counts_model, layout_of, stored

from tfx_linear.checks.gate.reference import Reference
from tfx_linear.checks.verdict.decision import BaselineHistory, push_remarks
from tfx_linear.checks.verdict.requirements import FORCE_ADVICE
from tfx_linear.store import Record

ROWS = churn()
SPEC = {"data": {"path": "here", "window": 2}, "features": {"scale": "none"}, "model": {"l2": 1}}


@pytest.fixture
def logistic(tmp_path_factory):
    def make(weights, rows=ROWS, **more):
        return stored(tmp_path_factory.mktemp("model"), rows, "logistic", weights, spec=SPEC, **more)

    return make


def judged(model, live, rows=ROWS, scores=(), now=None, **more):
    pushes = [Record(run=run, status="pushed", metrics={"auc": auc}) for run, auc in enumerate(scores, 1)]
    history = BaselineHistory(live, live.path / "reference.parquet", pushes, SPEC | (now or {}))
    return candidate(model, rows, live, **more).judged({}, history)


@pytest.mark.parametrize(("weights", "outcome"), [([2, -1], "is better than"), ([1.01, 0], "ties with")])
def test_a_better_model_and_a_tie_pass(logistic, weights, outcome):
    found = judged(logistic(weights), logistic([1, 0]))
    assert found.reasons == [] and found.comparison.startswith(f"The model {outcome} the live one: log loss")
    assert found.comparison.endswith("on 3,000 test rows that neither trained on.")


def test_a_worse_model_is_rejected_and_force_is_advised_only_where_that_is_in_doubt(logistic):
    worse, live = logistic([1, 0]), logistic([2, -1])
    found = judged(worse, live)
    assert found.reasons == [found.comparison] and "is worse than" in found.comparison
    [reason] = judged(worse, live, trained_on=None).reasons
    assert "may have trained on" in reason and "--force" in reason


def test_rows_that_the_baseline_model_trained_on_are_left_out(logistic):
    found = judged(logistic([2, -1]), logistic([1, 0]), trained_on=lambda keys: keys.row >= 700)
    assert "on 700 test rows" in found.comparison
    assert found.live_metrics["accuracy"] == pytest.approx(np.mean(((ROWS["a"] > 0) == (ROWS["y"] == "yes"))[:700]))


def test_a_model_of_another_label_cannot_be_compared(logistic):
    found = judged(logistic([2, -1]), logistic([1], {"a": ROWS["a"], "other": ROWS["y"]}))
    [reason] = found.reasons
    assert 'that predicts "other" and this predicts "y"' in reason and "--force" in reason
    assert (found.comparison, found.live_metrics) == ("", {})


def test_the_same_answers_tie_across_model_types_and_the_order_and_case_of_classes(logistic, tmp_path):
    upper = ROWS | {"y": np.char.upper(ROWS["y"])}
    live = stored(tmp_path, upper, "svm", [-2, 1], layout=layout_of(upper, classes=["YES", "NO"]))
    found = judged(logistic([2, -1]), live)
    assert found.reasons == [] and "ties with the live one: weighted error" in found.comparison
    assert found.live_metrics == {"accuracy": pytest.approx(found.metrics["accuracy"])}


def test_two_nearly_perfect_classifiers_tie_whatever_the_ratio_of_their_losses(logistic):
    easy = ROWS | {"a": np.where(ROWS["y"] == "yes", 1.0, -1.0)}
    assert "ties" in judged(logistic([8], easy), logistic([12], easy), easy).comparison


@pytest.mark.parametrize(
    ("now", "is_rejected"),
    [({}, True), ({"data": {"path": "moved", "window": 2}}, True), ({"data": {"path": "here", "window": 1}}, False)],
)
def test_a_model_of_fewer_rows_must_hold_on_the_reference_rows_of_the_same_spec(logistic, now, is_rejected):
    live, cut_short = logistic([2, -1]), churn(1000) | {"b": np.zeros(1000)}
    (live.path / "reference.parquet").write_bytes(Reference(batch_of(ROWS), []).to_bytes())
    reasons = (found := judged(logistic([2, 0], cut_short), live, cut_short, now=now)).reasons
    assert (found.losses[-1].against == "reference") == is_rejected
    assert ["worse on that model's own test rows" in reason for reason in reasons] == [True] * is_rejected


def test_a_model_that_halves_the_loss_by_a_leak_is_too_good(logistic):
    leaking = ROWS | {"b": 1.0 * (ROWS["y"] == "yes")}
    [reason] = judged(logistic([0, 10], leaking, intercept=-5), logistic([2, 0]), leaking).reasons
    assert reason.startswith('The model has become too good to be true. "b" alone tells the class')


def test_a_leap_is_too_good_unless_the_spec_has_changed(logistic):
    sharp = ROWS | {"b": ROWS["b"] + 3.5 * (ROWS["y"] == "yes")}
    model, live = logistic([0, 3], sharp, intercept=-5.25), logistic([1, 0])
    [reason] = judged(model, live, sharp, scores=[0.85]).reasons
    assert 'no earlier model had over 0.850. Has "b" begun to give the label away?' in reason
    assert judged(model, live, sharp, scores=[0.85], now={"model": {"l2": 2}}).reasons == []


def test_a_decline_is_named_only_of_a_model_that_passes(logistic):
    model = logistic([1, 0])
    assert "auc has fallen from 0.950" in judged(model, model, scores=[0.95]).decline
    assert judged(model, logistic([2, -1]), scores=[0.95]).decline is None


def test_models_with_a_log_link_are_compared_by_their_loss(tmp_path, monkeypatch):
    rows, counts = claims(), counts_model(monkeypatch)
    true, weak = (stored(tmp_path / str(slope), rows, counts, [slope], -1) for slope in (1, 0.6))
    assert "is better than the live one: deviance" in judged(true, weak, rows).comparison
    assert "is worse than the live one: deviance" in judged(weak, true, rows).reasons[0]


def test_regressions_of_different_losses_are_compared_by_their_predictions(tmp_path, monkeypatch):
    rows = claims()
    slope, intercept = np.polyfit(rows["a"], rows["y"], 1)
    line = stored(tmp_path / "line", rows, "linear", [slope], intercept)
    found = judged(stored(tmp_path / "true", rows, counts_model(monkeypatch), [1], -1), line, rows)
    errors = [np.mean((rows["y"] - guess) ** 2) for guess in (np.exp(rows["a"] - 1), slope * rows["a"] + intercept)]
    assert "better than the live one: squared error {:.4g} against {:.4g}".format(*errors) in found.comparison


def test_a_push_remarks_on_what_was_overruled_and_gives_the_comparison_once():
    assert push_remarks([], "") == []
    assert push_remarks([], "It ties.") == ["It ties."]
    assert push_remarks(["It is worse."], "It is worse.") == ["Pushed by --force, although: It is worse."]
    assert push_remarks([f"It is noisy. {FORCE_ADVICE}"], "") == ["Pushed by --force, although: It is noisy."]
