"""`predict`, below the command line."""

import numpy as np
import pandas as pd
import pytest
from predicting import checked, unchecked
from running import live_path
from served import Served, write

from tfx_linear.serving.card import StoredModel
from tfx_linear.spec import load_spec


def test_predictions_that_wait_on_disk_come_back_whole_and_in_order(project, monkeypatch):
    monkeypatch.setattr("tfx_linear.pipeline.commands.predict.HELD_BYTES", 1)
    spec, live, days = load_spec(project), StoredModel(live_path(project)), project.parent / "exports"
    found, _ = checked(live, days, spec, keep=["churn"], explain=2)
    each = [unchecked(live, day, spec.data.csv, keep=["churn"], explain=2) for day in sorted(days.glob("*.csv"))]
    pd.testing.assert_frame_equal(found, pd.concat(each, ignore_index=True))
    assert len(each) == 2 and found.churn.isin(["Yes", "No"]).all()


def test_expected_is_the_prediction_times_the_exposure_where_the_file_has_one(tmp_path):
    random = np.random.default_rng(0)
    table = pd.DataFrame({"x": random.normal(size=500), "years": random.uniform(0.1, 1, 500)})
    write(table.assign(y=random.poisson(table.years * np.exp(table.x))), tmp_path / "data/rows.csv")
    served = Served(tmp_path, {"exposure": "years"}, model={"type": "poisson", "l2": 1e-6})

    def scored(rows):
        return unchecked(StoredModel(served.path), write(rows, tmp_path / "new.csv"), served.spec.data.csv, explain=1)

    table.loc[3, "years"] = np.nan
    found, without = scored(table), scored(table[["x"]])
    assert list(found) == ["prediction", "expected", "term_1", "contribution_1"]
    np.testing.assert_allclose(found.expected, found.prediction * table.years)
    pd.testing.assert_frame_equal(without, found.drop(columns="expected"))
    assert np.ptp(np.log(found.prediction) - found.contribution_1) == pytest.approx(0, abs=1e-9)
