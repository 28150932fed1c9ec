"""Fits of counts, amounts and totals, beside statsmodels and scikit-learn."""

from dataclasses import replace

import numpy as np
import pytest
from models.cases import LOG_LINKS, flat, random_case
from sklearn.linear_model import TweedieRegressor
from sklearn.metrics import d2_tweedie_score, mean_tweedie_deviance

from tfx_linear import models
from tfx_linear.spec.errors import InputError

POWERS = {"poisson": 1, "gamma": 2, "tweedie": 1.5}
each_kind = pytest.mark.parametrize("kind", LOG_LINKS)
with_zeros = pytest.mark.parametrize("kind", ["poisson", "tweedie"])


def means(case, fit):
    return np.exp(models.row_scores(case.rows, fit.weights))[:, 0]


def assert_optimal(case, fit, l2, l1=0):
    """The objective is convex, so the shortest subgradient g bounds what is left to gain, by about |g|^2 / (2 l2)."""
    mean, weights = means(case, fit), fit.weights.coefficients[:, 0]
    shares = np.ones(len(mean)) if case.rows.weight is None else case.rows.weight
    slopes = shares / shares.sum() * (mean - case.rows.label) * mean ** (1 - POWERS[case.kind])
    gradient = case.matrix.T @ slopes + l2 * weights
    shortest = np.where(weights == 0, np.maximum(np.abs(gradient) - l1, 0), gradient + l1 * np.sign(weights))
    assert fit.converged and (shortest @ shortest + slopes.sum() ** 2) / (2 * l2) <= 1e-5 * fit.objective


@each_kind
@pytest.mark.parametrize("shape", [{}, {"rows": 400, "words": 1100}, {"rows": 50_000, "signal": 3}], ids=str)
def test_a_ridge_matches_scikit_learn(kind, shape, small_blocks):
    case = random_case(kind, weighted=True, **shape)
    label, weight, power = case.rows.label, case.rows.weight, POWERS[kind]
    peer = TweedieRegressor(power=power, link="log", alpha=0.01, solver="newton-cholesky", tol=1e-10)
    expected = peer.fit(case.matrix, label, weight).predict(case.matrix)
    least = (
        mean_tweedie_deviance(label, expected, sample_weight=weight, power=power) / 2 + peer.coef_ @ peer.coef_ / 200
    )
    fit = case.fit(test=case.rows)
    assert fit.converged and fit.objective == pytest.approx(least, rel=1e-5)
    d2 = d2_tweedie_score(label, means(case, fit), sample_weight=weight, power=power)
    assert fit.curve[-1]["train_score"] == pytest.approx(d2) == fit.curve[-1]["test_score"]


@each_kind
@pytest.mark.parametrize(
    "shape", [{"dense": 40}, {"rows": 3000, "levels": (3, 2600)}, {"rows": 400, "words": 1100}], ids=str
)
def test_l1_reaches_the_optimum_with_exact_zeros(kind, shape):
    case = random_case(kind, **shape, signal=0.5)
    fit = case.fit(l2=0.01, l1=0.02)
    assert_optimal(case, fit, 0.01, 0.02)
    assert not fit.weights.coefficients[case.matrix.any(axis=0)].all()
    lasso = case.fit(l2=0, l1=0.002)
    assert lasso.converged and lasso.objective <= case.objective(case.fit(l2=1e-7, l1=0.002).weights, 0, 0.002) * (
        1 + 1e-5
    )


@each_kind
@pytest.mark.parametrize("unit", [1e-6, 1e9])
def test_the_unit_of_the_label_moves_the_intercept_and_the_chosen_penalty(kind, unit):
    case = random_case(kind, rows=400, dense=30, signal=0.3).with_rows(group=np.arange(400))
    scaled, factor = case.with_rows(label=unit * case.rows.label), unit ** (2 - POWERS[kind])
    weights = scaled.fit(l2=0.01 * factor).weights
    moved = replace(weights, intercept=weights.intercept - np.log(unit))
    np.testing.assert_allclose(flat(moved), flat(case.fit().weights), atol=1e-5)
    plain, chosen = case.fit(l2="auto"), scaled.fit(l2="auto")
    assert chosen.converged and 0.3 <= chosen.l2 / factor / plain.l2 <= 3.4


@each_kind
@pytest.mark.parametrize("times", [1e3, 1e7])
@pytest.mark.parametrize("rows", [300, 30_000])
def test_a_huge_claim_in_a_category_of_its_own(kind, times, rows, small_blocks):
    case = random_case(kind, rows=rows)
    case.rows.label[7], case.rows.categories[7, 0] = times * np.median(case.rows.label[case.rows.label > 0]), 3
    fit = case.fit(l2=1e-3)
    assert fit.converged and fit.iterations < 40
    peer = TweedieRegressor(power=POWERS[kind], link="log", alpha=1e-3, solver="newton-cholesky", tol=1e-10)
    peer.fit(case.matrix, case.rows.label)
    assert fit.objective <= case.objective(models.Weights(peer.coef_[:, None], peer.intercept_), 1e-3) * (1 + 1e-5)
    assert case.fit(l2="auto").converged


@each_kind
@pytest.mark.parametrize("far", [1e3, -1e3, 1e8])
def test_a_far_out_row_that_the_first_steps_do_not_see(kind, far, small_blocks):
    case = random_case(kind, rows=50_000, levels=(3,))
    case.rows.dense[5000] = far
    fit = case.fit()
    assert fit.converged and fit.iterations < 60
    assert fit.objective <= case.fit(start=fit.weights).objective * (1 + 1e-5) < np.inf


@each_kind
@pytest.mark.parametrize("size", [30, -30, 1e6])
def test_a_warm_start_that_is_far_off(kind, size):
    case = random_case(kind)
    far = models.Weights(np.full((case.terms.count, 1), 1.0 * size), np.zeros(1))
    assert_optimal(case, case.fit(start=far), 0.01)


@with_zeros
@pytest.mark.parametrize(("level", "unbounded"), [(1, [7]), (0, [0, 7, 8])])
def test_a_category_without_claims(kind, level, unbounded):
    case = random_case(kind)
    others = case.rows.categories[:, 0] != level
    case = case.with_rows(label=case.rows.label * others)
    assert_optimal(case, case.fit(), 0.01)
    fit, without = (one.fit(l2=0, inference=True) for one in (case, case.part(others)))
    assert fit.converged and fit.inference.unbounded == unbounded
    np.testing.assert_allclose(fit.weights.coefficients[:5], without.weights.coefficients[:5], rtol=1e-4)
    if kind == "poisson":
        np.testing.assert_allclose(*(one.inference.covariance[1:6, 1:6] for one in (fit, without)), rtol=1e-4)


@with_zeros
def test_a_fold_without_claims_is_passed_over(kind):
    case = random_case(kind).with_rows(label=1.0 * (np.arange(200) == 199))
    fit = case.fit(l2="auto", test=case.part(slice(100)).rows)
    assert fit.converged and np.isfinite([entry["held_out_loss"] for entry in fit.penalty_path]).all()
    assert fit.penalty_path and fit.curve[-1]["test_score"] == 0
    assert "a label above 0" in case.with_rows(time=np.arange(200.0)).fit(l2="auto").notices[0]


@with_zeros
def test_labels_that_are_all_zero_are_refused(kind):
    with pytest.raises(InputError, match="no training row is above 0"):
        random_case(kind).with_rows(label=np.zeros(200)).fit()


@each_kind
@pytest.mark.parametrize("solver", ["sgd", "adam"])
@pytest.mark.parametrize("unit", [0.01, 5000])
def test_sgd_and_adam_need_no_settings(kind, solver, unit):
    case = random_case(kind, rows=2000)
    case, l2 = case.with_rows(label=unit * case.rows.label), 1e-3 * unit ** (2 - POWERS[kind])
    fit, best = case.fit({"solver": solver}, l2=l2), case.fit(l2=l2)
    assert fit.curve[-1]["train_score"] > 0.9 * best.curve[-1]["train_score"]


def test_rows_on_disk_give_the_same_fit(small_blocks, tmp_path):
    case = random_case("tweedie", rows=20_000)
    np.testing.assert_array_equal(flat(case.fit({"memory": 1}, scratch=tmp_path).weights), flat(case.fit().weights))
