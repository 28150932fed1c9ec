"""The smoothers against the formulas written out, and the solver on their penalties."""

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.stats import multivariate_normal

from tfx_linear.models import Design, PenaltyBlock, Rows, fit
from tfx_linear.models.smoothing.backfitting import Derivatives
from tfx_linear.models.smoothing.priors import GridAxis, PairPrior, curve_kernels, curve_precision, shares_of
from tfx_linear.models.smoothing.smoothers import CategorySmoother, CurveSmoother
from tfx_linear.spec import ModelSpec, TrainSpec


def squared_error(label, variance):
    return Derivatives(-label[:, None], np.ones((len(label), 1)), variance, is_known=True)


def log_likelihood(label, codes, covariance, variance):
    """With a mean that is as good as free."""
    whole = covariance[np.ix_(codes, codes)] + variance * np.eye(len(label)) + 1e5
    return multivariate_normal(cov=whole).logpdf(label)


def test_a_curves_evidence_is_the_marginal_likelihood_and_its_variances_maximise_it():
    random = np.random.default_rng(0)
    codes = random.integers(0, 30, 200)
    label = 3 + np.sin(codes / 4) + (codes == 11) + random.normal(0, 0.5, 200)
    kernels = curve_kernels(shares_of(codes, 30), np.arange(30.0))
    curve = CurveSmoother(codes, shares_of(codes, 30), np.arange(30.0), 1, None)
    for _ in range(200):
        curve.propose(squared_error(label, 0.25))

    def evidence(variances):
        with_it, without = (
            log_likelihood(label, codes, np.tensordot(by * variances, kernels, 1), 0.25) for by in (1, 0)
        )
        return with_it - without

    assert curve.evidence == pytest.approx(evidence(curve.variances), abs=1e-3)
    best = minimize(
        lambda logs: -evidence(np.exp(logs)), np.full(4, -2.0), bounds=[(-15, 3)] * 4, options={"eps": 1e-4}
    )
    assert curve.evidence == pytest.approx(-best.fun, abs=0.01)


def test_a_categorys_variance_is_that_between_equal_groups():
    random = np.random.default_rng(0)
    codes = np.repeat(np.arange(40), 10)
    label = 7 + random.normal(0, 0.7, 40)[codes] + random.normal(size=400)
    category, means = CategorySmoother(codes, 40, 1, None), label.reshape(40, 10).mean(axis=1)
    category.propose(squared_error(label, 1))
    weights, between = category.propose(squared_error(label, 1))[:, 0], means.var(ddof=1) - 1 / 10
    assert category.variance == pytest.approx(between)
    with_it, without = (log_likelihood(label, codes, by * np.eye(40), 1) for by in (between, 0))
    assert category.evidence(squared_error(label, 1)) == pytest.approx(with_it - without, abs=1e-3)
    np.testing.assert_allclose(weights, label.mean() + (means - label.mean()) * between / (between + 1 / 10))


def grid_prior(left, right, levels):
    return PairPrior(*(GridAxis(shares=shares_of(one, levels), steps=[1.0] * (levels - 1)) for one in (left, right)))


def test_a_pairs_penalty_is_one_matrix_in_all_its_forms():
    random = np.random.default_rng(0)
    prior = grid_prior(*random.integers(0, 5, (2, 100)), 5)
    matrix, every, weights = 3 * prior.precision(np.ones(4)), np.arange(25), random.normal(size=(25, 2))
    written = matrix[np.ix_(every, every)]
    np.testing.assert_allclose(matrix @ weights, written @ weights, rtol=1e-6)
    np.testing.assert_allclose(matrix.diagonal(), written.diagonal())
    shares = np.outer(*(one[:, 0] ** 2 for one in (prior.dual.left, prior.dual.right))) ** 0.5
    solve = matrix.rough_solver(shares.reshape(25, 1))
    np.testing.assert_allclose(solve((written + np.diag(shares.ravel())) @ weights), weights, atol=1e-5)


@pytest.mark.parametrize(("levels", "method"), [(12, "cholesky"), (52, "conjugate gradients")])
def test_the_solver_reaches_the_optimum_of_curves_and_a_pair_of_columns_that_go_together(levels, method):
    random = np.random.default_rng(0)
    left = random.integers(0, levels, 6000)
    right = np.clip(left + random.integers(-3, 4, 6000), 0, levels - 1)
    label = np.sin(left * right / levels) + random.normal(0, 0.1, 6000)
    curves = [
        curve_precision(curve_kernels(shares_of(one, levels), np.arange(levels)), np.ones(4)) for one in (left, right)
    ]
    matrices, starts = [*curves, grid_prior(left, right, levels).precision(np.ones(4))], [0, levels, 2 * levels]
    spans = [range(start, start + size) for start, size in zip(starts, (levels, levels, levels**2), strict=True)]
    blocks = tuple(PenaltyBlock(span, 1e-6, one, follows_l2=False) for span, one in zip(spans, matrices, strict=True))
    codes = np.int32(np.c_[left, right, left * levels + right] + starts)
    ours = fit(
        [Rows(np.zeros((6000, 0)), codes, label)],
        Design(0, spans[-1].stop, blocks),
        [],
        ModelSpec(type="linear"),
        TrainSpec(),
    )

    design = np.zeros((6000, 1 + spans[-1].stop))
    design[:, 0], design[np.arange(6000)[:, None], 1 + codes] = 1, 1
    hessian, gradient = design.T @ design / 6000, design.T @ label / 6000
    for span, matrix in zip(spans, matrices, strict=True):
        hessian[np.ix_(*[np.add(span, 1)] * 2)] += 1e-6 * matrix[np.ix_(*[np.arange(len(span))] * 2)]
    assert (ours.converged, ours.method, ours.l2, ours.penalty_path) == (True, method, 0, [])
    assert ours.objective == pytest.approx(
        (np.mean(label**2) - gradient @ np.linalg.solve(hessian, gradient)) / 2, rel=1e-5
    )
