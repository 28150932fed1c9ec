"""`predict` holds its answers back until all rows are judged."""

import pandas as pd
from predicting import checked, unchecked
from running import live_path

from tfx_linear.serving.card import StoredModel
from tfx_linear.spec import load_spec


def test_predictions_that_wait_on_disk_come_back_whole_and_in_order(project, monkeypatch):
    monkeypatch.setattr("tfx_linear.pipeline.commands.predict.HELD_BYTES", 1)
    spec, live, days = load_spec(project), StoredModel(live_path(project)), project.parent / "exports"
    found, _ = checked(live, days, spec, keep=["churn"], explain=2)
    each = [unchecked(live, day, spec.data.csv, keep=["churn"], explain=2) for day in sorted(days.glob("*.csv"))]
    pd.testing.assert_frame_equal(found, pd.concat(each, ignore_index=True))
    assert len(each) == 2 and found.churn.isin(["Yes", "No"]).all()
