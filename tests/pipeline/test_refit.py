"""`push.refit`."""

import numpy as np
import pandas as pd
import pytest
from running import coefficients, live_path, run, trips, write_spec

from tfx_linear.serving.card import StoredModel
from tfx_linear.spec import load_spec


def test_the_pushed_model_is_the_fit_to_all_rows_and_the_metrics_are_held_out(tmp_path):
    rows = trips(1, 300).assign(day=np.arange(300))
    rows.to_csv(tmp_path / "rows.csv", index=False)
    data = {"path": "rows.csv", "label": "fuel", "split": {"time": "day"}}
    model = {"type": "linear", "l2": 0, "interval": 0.8}
    spec = write_spec(tmp_path, data=data, features={"ignore": ["day"]}, model=model, push={"refit": True})
    record = run(spec)

    design, label = np.c_[np.ones(300), rows[["distance", "load", "celsius", "slope"]]], rows.fuel.to_numpy()
    on_all, on_earlier = (np.linalg.lstsq(design[:count], label[:count])[0] for count in (300, 240))
    assert coefficients(spec).coefficient.to_numpy() == pytest.approx(on_all, rel=1e-5)
    assert record.metrics["mse"] == pytest.approx(np.mean((design[240:] @ on_earlier - label[240:]) ** 2), rel=1e-5)
    evaluated = StoredModel(live_path(spec)).evaluated
    assert evaluated.coefficients()["coefficient"].to_numpy() == pytest.approx(on_earlier, rel=1e-5)


def test_a_model_that_has_learned_its_test_rows_by_heart_gains_nothing_by_it(tmp_path):
    """With 150 weights for 300 rows, the refitted model has a tenth of its true error on the rows that it has seen."""

    def export(day, rows):
        random = np.random.default_rng(day)
        table = pd.DataFrame(random.normal(size=(rows, 150))).add_prefix("x")
        table.assign(y=3 * table.x0 + random.normal(size=rows)).round(4).to_csv(folder / f"{day}.csv", index=False)

    (folder := tmp_path / "exports").mkdir()
    export(1, 300)
    sections = {"data": {"path": "exports", "label": "y"}, "model": {"type": "linear", "l2": 1e-4}}
    spec = write_spec(tmp_path, **sections, push={"refit": True})
    assert run(spec).version == 1
    worse = run(load_spec(spec, ["model.l2=3"]))
    assert worse.status == "rejected" and "worse than the live one" in worse.reasons[0]
    export(2, 100)
    better = run(spec)
    assert (better.status, better.version) == ("pushed", 2) and "before its refit" in " ".join(better.notices)


def test_curves_exposure_and_a_chosen_penalty_are_kept(tmp_path):
    random = np.random.default_rng(0)
    age, years = random.uniform(18, 80, 3000).round(), random.uniform(0.2, 1, 3000).round(2)
    claims = random.poisson(years * np.exp((age - 50) ** 2 / 500))
    pd.DataFrame({"age": age, "years": years, "claims": claims}).to_csv(tmp_path / "rows.csv", index=False)
    data = {"path": "rows.csv", "label": "claims", "exposure": "years"}
    spec = write_spec(tmp_path, data=data, features={"curves": "auto"}, model={"type": "poisson"}, push={"refit": True})
    assert run(spec).status == "pushed"
    served = StoredModel(live_path(spec))
    assert served.encoding == served.evaluated.encoding and served.encoding.more["curve"]
    after, before = (one.coefficients()["coefficient"].to_numpy() for one in (served, served.evaluated))
    assert 1e-3 < np.abs(after - before).max() < 0.2
