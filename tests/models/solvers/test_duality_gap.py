"""What `converged` rests on: a duality gap that no weights can refute, and no unit of the label."""

from dataclasses import replace

import numpy as np
import pytest
from models.cases import KINDS, flat, from_arrays, random_case
from models.references import reference_objective

from tfx_linear.models import PenaltyBlock
from tfx_linear.models.solvers.duality_gap import duality_gap, residual_duality_gap
from tfx_linear.models.solvers.newton import NewtonStep, QuadraticModel
from tfx_linear.models.solvers.primal_dual import Preconditioner
from tfx_linear.spec.errors import FitFailed

UNEVEN = PenaltyBlock(range(2), 0, l1_weight=3), PenaltyBlock(range(5, 9), 20, l1_weight=0)
LASSO = {"rows": 1000, "levels": (3000,)}
# The shape of the rows, their type, the penalties, and the method that they get.
WAYS = {
    "small": ({}, np.float64, 0, 0.01, "cholesky"),
    "no penalty": ({"levels": ()}, np.float64, 0, 0, "cholesky"),
    "normal equations": ({"rows": 20_000, "levels": (7, 200)}, np.float64, 1e-3, 1e-3, "cholesky"),
    "conjugate gradients": (LASSO, np.float64, 1e-4, 0, "conjugate gradients"),
    "float32": (
        {"rows": 1000, "dense": 200, "levels": (900,), "signal": 0.1},
        np.float32,
        0.1,
        0,
        "conjugate gradients",
    ),
    "l-bfgs": (LASSO, np.float64, 0, 3e-4, "l-bfgs"),
    "auto": ({}, np.float64, "auto", 0.01, "cholesky"),
    "auto, l-bfgs": ({**LASSO, "rows": 200, "signal": 0.3}, np.float64, "auto", 0.02, "l-bfgs"),
}


@pytest.mark.parametrize("way", WAYS)
def test_the_unit_and_the_origin_of_the_label_change_nothing(way, small_blocks):
    shape, dense_type, l2, l1, method = WAYS[way]
    case = random_case("linear", **shape)
    case = case.with_rows(dense=case.rows.dense.astype(dense_type))
    if "auto" in way:
        case = case.with_rows(time=np.arange(len(case.rows), dtype=float))  # One fold is quicker.
    plain = case.fit(l2=l2, l1=l1)
    assert plain.converged and plain.method == method
    for unit, origin in ((1e-6, 0), (1e-60, 0), (1e60, 0), (1, 1e7)):
        fit = case.with_rows(label=unit * case.rows.label + origin).fit(l2=l2, l1=unit * l1)
        assert fit.converged and fit.l2 == plain.l2
        assert fit.objective / unit**2 == pytest.approx(plain.objective, rel=1e-6)
        found = replace(fit.weights, intercept=fit.weights.intercept - origin)
        np.testing.assert_allclose(flat(found) / unit, flat(plain.weights), atol=1e-6 if way != "float32" else 1e-3)


def test_a_lasso_on_a_tiny_label_reaches_the_optimum():
    case = random_case("linear", **LASSO)
    fit = case.with_rows(label=1e-6 * case.rows.label).fit(l2=0, l1=1e-9)
    assert fit.converged and 1e12 * fit.objective == pytest.approx(reference_objective(case, 0, 1e-3), rel=1e-5)


def test_a_nearly_perfect_lasso_is_not_taken_for_an_optimum_of_zero():
    case = random_case("linear", **LASSO)
    steep = case.with_rows(dense=case.rows.dense * [1e6, 1, 1, 1, 1])
    fit = steep.with_rows(label=case.rows.label + steep.rows.dense[:, 0]).fit(l2=0, l1=1e-3)
    # A weight of 1 on the first term explains what was added.
    assert fit.converged and fit.objective == pytest.approx(reference_objective(steep, 0, 1e-3) + 1e-3, rel=1e-5)


def test_sgd_is_judged_alike_on_a_tiny_label():
    case = random_case("linear", levels=())
    tiny = case.with_rows(label=1e-12 * case.rows.label)
    assert not tiny.fit({"solver": "sgd", "steps": 3}).converged
    with pytest.raises(FitFailed, match="diverged"):
        tiny.fit({"solver": "sgd", "steps": 10, "learning_rate": 4, "batch_size": "all"})


@pytest.mark.parametrize(
    ("l2", "l1", "own"),
    [(0.01, 0, ()), (0, 0.01, ()), (0.01, 0.005, ()), (0.01, 0.005, UNEVEN)],
    ids=["l2", "l1", "both", "uneven"],
)
@pytest.mark.parametrize("kind", KINDS)
def test_it_bounds_the_distance_to_the_optimum_from_anywhere(kind, l2, l1, own):
    case, random, shares = random_case(kind, rows=80, weighted=True).with_penalties(*own), np.random.default_rng(0), []
    end = case.fit(l2=l2, l1=l1)  # Other tests hold it to the references.
    with case.as_the_solvers_see_it(l2, l1) as objective:
        objective, best = replace(objective, smoothing=0.01), objective.data.scaling.to_centred(end.weights)
        for change in [size * part for size in (1e-5, 0.03, 1, 30) for part in (np.eye(len(best), 1), 1)]:
            point = objective.at(best + change * random.normal(size=best.shape))
            bounds = [duality_gap(objective, point.weights)]
            bounds += [residual_duality_gap(objective, point)] if kind == "linear" else []
            assert min(bounds) >= point.objective * (1 - 1e-11) - end.objective
            shares.append(max(bounds) / point.objective)
    # The objective itself would be a bound too. A hinge's slopes do not follow from its weights alone.
    assert min(shares) < 1e-3 or kind.startswith("hinge")


@pytest.mark.parametrize("kind", ["linear", "logistic"])
def test_newton_goes_on_where_its_own_measure_of_the_gain_is_wrong(kind, monkeypatch):
    step, case = QuadraticModel.step, random_case(kind)

    def short(model):
        start = model.point.weights
        return NewtonStep(start + 0.9 * (step(model).target - start), gain=1e-15)

    monkeypatch.setattr(QuadraticModel, "step", short)
    fit = case.fit()
    assert fit.converged and fit.objective == pytest.approx(reference_objective(case, 0.01), rel=1e-5)


def test_a_penalised_primal_dual_fit_needs_no_neighbourhood(monkeypatch):
    monkeypatch.setattr(Preconditioner, "gain_nearby", lambda *_: 0.0)
    case = random_case("squared_hinge", **LASSO)
    fit = case.fit(l2=0, l1=1e-3)
    assert fit.method == "primal-dual" and fit.objective == pytest.approx(reference_objective(case, 0, 1e-3), rel=1e-5)


def test_a_constant_label_has_converged():
    fit = from_arrays("linear", np.random.default_rng(0).normal(size=(50, 2)), np.full(50, 0.1)).fit(l1=0.01)
    assert fit.converged and fit.objective == 0
