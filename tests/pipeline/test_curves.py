"""Curves, pairs and monotone effects through whole runs."""

import numpy as np
import pandas as pd
import portpicker
import pyarrow as pa
import pytest
from forking import Forked
from running import COMMAND, cli_json, cli_table, coefficients, example, live_path, run, write_spec

from tfx_linear.serving.card import StoredModel
from tfx_linear.serving.saved_model.scorer import Scorer
from tfx_linear.spec import load_spec

AUTO = {"curves": "auto", "pairs": "auto"}


def houses(day, rows=1500):
    random = np.random.default_rng(day)
    table = pd.DataFrame(
        {
            "age": random.integers(0, 90, rows),
            "area": random.lognormal(4.5, 0.4, rows).round(1),
            "north": random.uniform(0, 1, rows).round(3),
            "town": random.choice(["Ash", "Elm", "Oak"], rows),
        }
    )
    price = (table.age - 55) ** 2 / 20 + table.area + 25 * np.sin(table.area / 10)
    price += 150 * (table.north - 0.5) * (table.town == "Elm")
    return table.assign(price=(price + random.normal(0, 15, rows)).round(2))


def spec_of(folder, days, **more):
    (folder / "rows").mkdir(exist_ok=True)
    for day in days:
        houses(day).to_csv(folder / f"rows/{day}.csv", index=False)
    return write_spec(folder, data={"path": "rows", "label": "price"}, model={"type": "linear"}, **more)


def advice(record):
    return [notice for notice in record.notices if "features.curves" in notice]


def test_straight_lines_point_to_curves_which_are_served_in_order_and_retrained_steadily(tmp_path):
    straight = run(spec_of(tmp_path, [1, 2]))
    [notice] = advice(straight)
    assert '"age"' in notice

    spec = spec_of(tmp_path, [], features=AUTO | {"monotone": {"area": "increasing"}})
    bent = run(spec)
    assert (bent.status, advice(bent)) == ("pushed", [])
    assert bent.metrics["rmse"] < 0.6 * straight.metrics["rmse"]
    encoding, first = StoredModel(live_path(spec)).encoding, cli_table("effects", spec).set_index(["column", "level"])
    assert [pair.name for pair in encoding.more["pair"]] == ["north:town"]
    assert {"age=0", "age=89"} <= set(coefficients(spec).index)

    served, areas = Scorer(live_path(spec)), np.r_[0, np.linspace(20, 400, 2000), 1e9]
    for row in range(3):
        sweep = houses(9).iloc[[row] * len(areas)].assign(area=areas).astype({"age": float})
        rises = np.diff(served(pa.RecordBatch.from_pandas(sweep, preserve_index=False)).prediction)
        assert rises.min() >= 0
        assert rises.sum() > 100

    assert run(spec_of(tmp_path, [3], features=AUTO | {"monotone": {"area": "increasing"}})).status == "pushed"
    second = cli_table("effects", spec).set_index(["column", "level"]).effect
    for column in ("age", "area"):
        moved = first.effect[column] - second[column]
        assert np.sqrt(np.average(moved**2, weights=first.rows[column])) < 3


@pytest.mark.parametrize("name", ["line", "plane"])
def test_where_all_is_straight_the_coefficients_stay_the_same(tmp_path, name):
    plain, curved = (
        example(name, tmp_path / side, "train.solver=auto", *more)
        for side, more in (("plain", []), ("curved", ["features.curves=auto", "features.pairs=auto"]))
    )
    assert (advice(run(plain)), run(curved).status) == ([], "pushed")
    pd.testing.assert_frame_equal(coefficients(plain), coefficients(curved))


def test_rows_from_disk_give_the_same_fit(tmp_path):
    fits = []
    for name, train in (("held", {}), ("streamed", {"memory": "1KB"})):
        (tmp_path / name).mkdir()
        fits.append(run(spec_of(tmp_path / name, [1, 2], features=AUTO, train=train)).fit)
    assert fits[0]["objective"] == pytest.approx(fits[1]["objective"], rel=1e-9)


def test_two_workers_give_the_fit_of_one(tmp_path):
    spec, cluster = (
        spec_of(tmp_path, [1, 2], features=AUTO),
        [f"localhost:{portpicker.pick_unused_port()}" for _ in range(2)],
    )
    pairs = "features.pairs=[[age, area], [north, town], [north, area], [age, north]]"  # Too many for one Gram matrix.
    alone = run(load_spec(spec, [pairs]))
    settings = ["--set", f"train.cluster={cluster}", "--set", f"output={tmp_path / 'cluster'}", "--set", pairs]
    with Forked([COMMAND, "worker", spec, "1", *settings]) as worker:
        code, answer = cli_json("run", spec, *settings)
        _, errors = worker.communicate(60)
    assert (code, worker.returncode, answer["fit"]["workers"]) == (0, 0, 2), (answer, errors)
    assert answer["fit"]["objective"] == pytest.approx(alone.fit["objective"], rel=1e-5)
