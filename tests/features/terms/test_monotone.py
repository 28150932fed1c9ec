"""`features.monotone` and a column's own edges."""

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import lsq_linear
from searching import AUTO, loss, scores, search, train

from tfx_linear.models import fit
from tfx_linear.spec import InputError, ModelSpec, TrainSpec


def wavy(rows=3000, seed=0, classes=False):
    random = np.random.default_rng(seed)
    table = pd.DataFrame(random.uniform(-2, 2, (rows, 3)), columns=list("abc"))
    label = table.a + np.sin(4 * table.a) + table.a * table.b + table.b * table.c + random.normal(0, 0.5, rows)
    return table.assign(a=table.a.mask(table.index % 50 == 0), y=np.where(label > 0, "Yes", "No") if classes else label)


SHAPES = {
    "a line": {},
    "buckets": {"buckets": {"a": 8}},
    "own edges": {"buckets": {"a": [-5, -1, 0, 0.3, 1, 1.2]}},
    "a curve": AUTO,
}


@pytest.mark.parametrize("features", SHAPES.values(), ids=SHAPES)
@pytest.mark.parametrize("way", ["increasing", "decreasing"])
@pytest.mark.parametrize("model", [{}, {"type": "logistic", "l2": 1e-3, "l1": 1e-3}, {"type": "svm"}], ids=str)
def test_the_whole_score_keeps_its_way_whatever_the_other_columns_hold(features, way, model):
    table, sweep = wavy(classes=bool(model)), np.r_[-1e6, np.linspace(-6, 6, 1200), 1e6]
    fitted = train(table, features | {"monotone": {"a": way}}, **model)
    for row in range(5):
        rises = np.diff(scores(fitted, table.iloc[[row] * len(sweep)].assign(a=sweep))[:, 0])
        assert np.all(rises >= 0) if way == "increasing" else np.all(rises <= 0)
        assert way == "decreasing" or rises.sum() > 0.5


def test_a_monotone_curve_still_bends():
    table, later, rising = wavy(), wavy(seed=1), {"monotone": {"a": "increasing"}}
    assert loss(train(table, {"curves": ["a"]} | rising), later) < 0.97 * loss(train(table, rising), later)


@pytest.mark.parametrize("solver", ["auto", "adam"])
def test_bounded_weights_are_those_of_bounded_least_squares(solver):
    edges, table = np.linspace(-1.9, 1.9, 39), wavy().dropna()
    features = {"buckets": {"a": edges.tolist()}, "monotone": {"a": "increasing", "b": "decreasing", "c": "increasing"}}
    table["y"] += 0.3 * (table.b + table.c)
    encoding, _, rows = search(table, features)
    train_spec = TrainSpec(solver=solver, **{} if solver == "auto" else {"batch_size": "all", "learning_rate": 0.01})
    ours = fit([rows], encoding.design(), [], ModelSpec(type="linear", l2=0), train_spec, inference=True)
    steps = np.c_[np.ones(len(table)), -table.b, table.c, table.a.to_numpy()[:, None] >= edges]
    peer = lsq_linear(steps, table.y, (np.r_[-np.inf, np.zeros(41)], np.inf), method="bvls")
    assert ours.objective == pytest.approx(peer.cost / len(table), rel=1e-5 if solver == "auto" else 0.02)
    assert ours.weights.coefficients[0, 0] == 0
    assert np.all(np.diff(ours.weights.coefficients[2:-1, 0]) >= 0)
    assert "features.monotone" in ours.no_inference_reason


def test_own_edges_stand_in_place_of_the_line():
    names = search(wavy(), {"buckets": {"b": [-1, 0.5]}})[0].names()
    assert [name for name in names if name[0] == "b"] == ["b=[-inf, -1)", "b=[-1, 0.5)", "b=[0.5, inf)", "b=(unseen)"]


def test_several_scores_cannot_be_monotone():
    table = wavy().assign(y=np.resize(list("klm"), 3000))
    with pytest.raises(InputError, match="each of 3 classes has its own"):
        train(table, {"monotone": {"a": "increasing"}}, type="svm")
