"""The same objective, minimised by others: scikit-learn where it has the model, and else SciPy."""

import warnings
from functools import partial

import numpy as np
import pytest
from scipy import linalg, sparse
from scipy.optimize import Bounds, linprog, minimize
from scipy.special import expit, log_softmax, softmax
from sklearn.linear_model import ElasticNet, LogisticRegression, Ridge
from sklearn.svm import SVC

from tfx_linear.models import Weights

L_BFGS_B = {"method": "L-BFGS-B", "options": {"ftol": 0, "gtol": 1e-9, "maxiter": 10**5, "maxfun": 10**6}}


def assert_optimal(case, l2, l1=0, **options):
    fit = case.fit(l2=l2, l1=l1, **options)
    assert fit.converged
    assert fit.objective == pytest.approx(case.objective(fit.weights, l2, l1), rel=1e-7)
    tolerance = 1e-4 if case.kind.startswith("hinge") else 1e-5
    assert fit.objective == pytest.approx(reference_objective(case, l2, l1), rel=tolerance)
    return fit


def reference_objective(case, l2, l1=0):
    if case.terms.penalties:
        return case.objective(solve_with_blocks(case, l2, l1), l2, l1)
    matrix, label = case.matrix, case.rows.label
    means = matrix.mean(axis=0)
    weight = np.ones(len(label)) if case.rows.weight is None else case.rows.weight
    # Under a ridge the best weights lie in the span of the rows, so they are sought in an orthonormal basis of that.
    is_wide = not l1 and matrix.shape[1] > len(matrix)
    basis = np.linalg.qr((matrix - means).T)[0] if is_wide else sparse.eye_array(len(means))
    problem = (np.ascontiguousarray((matrix - means) @ basis), weight / weight.sum(), l2, l1)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        if "hinge" in case.kind:
            solve = _squared_hinge if case.kind == "squared_hinge" else _hinge
            targets = range(3) if len(case.classes) > 2 else [1]
            found = np.column_stack([solve(np.where(label == target, 1.0, -1.0), *problem) for target in targets])
        else:
            found = (_linear if case.kind == "linear" else _logistic)(label, *problem)
    coefficients = basis @ found[1:]
    return case.objective(Weights(coefficients, found[0] - means @ coefficients), l2, l1)


def _stacked(estimator):
    return np.vstack([estimator.intercept_, np.atleast_2d(estimator.coef_).T])


def _linear(label, matrix, weight, l2, l1):
    settings = {"tol": 1e-12, "max_iter": 10**5, "precompute": len(matrix) > matrix.shape[1]}
    estimator = ElasticNet(l1 + l2, l1_ratio=l1 / (l1 + l2), **settings) if l1 else Ridge(l2, solver="svd")
    return _stacked(estimator.fit(matrix, label, weight))


def _logistic(label, matrix, weight, l2, l1):
    solver = {"solver": "saga", "penalty": "elasticnet", "l1_ratio": l1 / (l1 + l2)} if l1 else {"solver": "newton-cg"}
    estimator = LogisticRegression(C=1 / (l1 + l2) / len(label), tol=1e-10, max_iter=3000, random_state=0, **solver)
    return _stacked(estimator.fit(matrix, label, weight * len(label)))


def _squared_hinge(sign, matrix, weight, l2, l1):
    """With each weight as the difference of two that are not negative, which makes L1 smooth."""
    scale = np.maximum(matrix.std(axis=0), 1)

    def unpack(values):
        plus, minus = np.split(values[1:], 2)
        return (plus - minus) / scale, ((plus + minus) / scale).sum()

    def value_and_gradient(values):
        terms, size = unpack(values)
        shortfall = np.maximum(0, 1 - sign * (matrix @ terms + values[0]))
        slope = -2 * weight * sign * shortfall
        gradient = matrix.T @ slope + l2 * terms
        value = weight @ shortfall**2 + l2 / 2 * terms @ terms + l1 * size
        return value, np.concatenate([[slope.sum()], (l1 + gradient) / scale, (l1 - gradient) / scale])

    bounds = [(None, None)] + [(0, None)] * 2 * len(scale)
    options = {"ftol": 0, "gtol": 1e-11}
    values = minimize(value_and_gradient, np.zeros(len(bounds)), jac=True, bounds=bounds, options=options).x
    return np.concatenate([values[:1], unpack(values)[0]])


def _hinge(sign, matrix, weight, l2, l1):
    if not l1 and np.abs(matrix).max() < 100:
        return _stacked(SVC(kernel="linear", C=1 / l2, tol=1e-8).fit(matrix, sign, weight))[:, 0]
    return _hinge_programme(sign, matrix, weight, l2 * sparse.eye_array(matrix.shape[1]), l1)


def _hinge_with_blocks(sign, matrix, weight, quadratic, l1):
    if l1.any() or linalg.eigvalsh(quadratic.toarray())[0] < 1e-9:
        return _hinge_programme(sign, matrix, weight, quadratic, l1)
    # With Q = R' R, the weights R w have a plain ridge.
    inverse = linalg.inv(linalg.cholesky(quadratic.toarray()))
    found = _stacked(SVC(kernel="linear", tol=1e-8).fit(matrix @ inverse, sign, weight))[:, 0]
    return np.append(found[0], inverse @ found[1:])


def _hinge_programme(sign, matrix, weight, quadratic, l1):
    """Linear or quadratic, in the intercept, both signs of each weight, and each row's shortfall."""
    rows, terms = matrix.shape
    scale = np.maximum(matrix.std(axis=0), 1)
    signed = sign[:, None] * matrix / scale
    margins = np.hstack([sign[:, None], signed, -signed, np.eye(rows)])
    costs = np.concatenate([[0], l1 / scale, l1 / scale, weight])
    bounds = [(None, None)] + [(0, None)] * (2 * terms + rows)
    to_terms = np.hstack([np.zeros((terms, 1)), np.diag(1 / scale), -np.diag(1 / scale), np.zeros((terms, rows))])
    values = linprog(costs, -margins, -np.ones(rows), bounds=bounds).x
    if quadratic.diagonal().any():
        values = minimize(
            lambda values: costs @ values + (to_terms @ values) @ (quadratic @ (to_terms @ values)) / 2,
            values,
            jac=lambda values: costs + to_terms.T @ (quadratic @ (to_terms @ values)),
            bounds=bounds,
            constraints={"type": "ineq", "fun": lambda values: margins @ values - 1, "jac": lambda _: margins},
            method="SLSQP",
            options={"ftol": 1e-12, "maxiter": 500},
        ).x
    return np.concatenate([values[:1], to_terms @ values])


def solve_with_blocks(case, l2, l1):
    """For any penalty."""
    matrix, label = sparse.csr_array(np.column_stack([np.ones(len(case.rows)), case.matrix])), case.rows.label
    weight = np.ones(len(label)) if case.rows.weight is None else case.rows.weight
    weight, (quadratic, l1_weights) = weight / weight.sum(), case.penalty(l2, l1)
    hits = label[:, None] == (np.arange(3) if len(case.classes) == 3 else 1)
    signs, shape = 2.0 * hits - 1, (matrix.shape[1], hits.shape[1])
    if case.kind.startswith("hinge"):
        found = np.column_stack(
            [_hinge_with_blocks(sign, case.matrix, weight, quadratic, l1_weights) for sign in signs.T]
        )
        return Weights(found[1:], found[0])
    quadratic, l1_weights = sparse.block_diag([[[0]], quadratic], "csr"), np.append(0, l1_weights)
    losses_and_slopes = {
        "linear": lambda score: ((score - label[:, None]) ** 2 / 2, score - label[:, None]),
        "logistic": lambda score: (np.logaddexp(0, -signs * score), expit(score) - hits),
        "softmax": lambda score: (-log_softmax(score, axis=1) * hits, softmax(score, axis=1) - hits),
        "squared_hinge": lambda score: ((short := np.maximum(1 - signs * score, 0)) ** 2, -2 * signs * short),
    }[case.kind]
    gram = matrix.T @ sparse.diags_array(weight) @ matrix + quadratic + 1e-6 * sparse.eye_array(shape[0])

    def smooth_part(weights):
        (losses, slopes), bend = losses_and_slopes(matrix @ weights), quadratic @ weights
        return np.sum(weight @ losses) + np.vdot(weights, bend) / 2, matrix.T @ (weight[:, None] * slopes) + bend

    if l1_weights.any():
        found = _with_l1(smooth_part, l1_weights[:, None], gram.diagonal()[:, None] ** -0.5, shape)
    else:
        found = _whitened(smooth_part, linalg.cholesky(gram.toarray()), shape)
    return Weights(found[1:], found[0])


def _whitened(smooth_part, root, shape):
    """In the variables root @ weights, which are evenly scaled."""
    solve = partial(linalg.solve_triangular, root, check_finite=False)

    def value_and_gradient(values):
        value, gradient = smooth_part(solve(values.reshape(shape)))
        return value, solve(gradient, trans="T").ravel()

    return solve(minimize(value_and_gradient, np.zeros(shape).ravel(), jac=True, **L_BFGS_B).x.reshape(shape))


def _with_l1(smooth_part, l1, scale, shape):
    """With each weight as the difference of two that are not negative."""

    def value_and_gradient(values):
        plus, minus = values.reshape(2, *shape) * scale
        value, gradient = smooth_part(plus - minus)
        return value + np.sum(l1 * (plus + minus)), ((l1 + [gradient, -gradient]) * scale).ravel()

    values = minimize(value_and_gradient, np.zeros((2, *shape)).ravel(), jac=True, bounds=Bounds(0), **L_BFGS_B).x
    return np.subtract(*(values.reshape(2, *shape) * scale))
