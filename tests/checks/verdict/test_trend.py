import numpy as np

from tfx_linear.checks.evaluation.findings import Evaluation
from tfx_linear.checks.verdict.trend import decline, leap, pushes_since_force
from tfx_linear.store import Record


def pushes(scores):
    return [Record(run=run, status="pushed", metrics={"auc": score}) for run, score in enumerate(scores, 1)]


def sinking(scores):
    *earlier, last = scores
    figures = {"metrics": {"auc": last}, "intervals": {"auc": (last - 0.02, last + 0.02)}}
    return decline(Evaluation(**figures, constant_metrics={"auc": 0.5}, train_metrics={}, samples={}), pushes(earlier))


def test_a_slow_decline_is_named_and_noise_is_not():
    nights = np.linspace(0.91, 0.62, 25)
    assert "auc has fallen from 0.898 in run 2 to 0.620" in sinking(nights)
    assert [bool(sinking(nights[:count])) for count in (1, 3, 8)] == [False, False, True]
    assert sinking([0.85, 0.84, 0.95, 0.85, 0.86, 0.83]) is None


def test_a_leap_lies_above_every_earlier_run():
    assert "its AUC is 0.980, where no earlier model had over 0.850" in leap({"auc": 0.98}, pushes([0.85, 0.8]))
    assert leap({"auc": 0.98}, pushes([0.97, 0.8])) is None
    assert leap({"auc": 0.98}, []) is leap({"r2": 0.98}, pushes([0.8])) is None


def test_the_trend_begins_at_the_last_forced_push():
    records = pushes([0.8] * 6)
    records[0].forced = records[2].forced = records[4].forced = True
    records[4].status = "error"
    assert [push.run for push in pushes_since_force(reversed(records))] == [3, 4, 6]
