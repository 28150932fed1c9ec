"""The same objective, minimised by others: scikit-learn where it has the model, and else SciPy."""

import warnings

import numpy as np
import pytest
from scipy.optimize import linprog, minimize
from sklearn.linear_model import ElasticNet, LogisticRegression, Ridge
from sklearn.svm import SVC

from tfx_linear.models import Weights


def assert_optimal(case, l2, l1=0, **options):
    fit = case.fit(l2=l2, l1=l1, **options)
    assert fit.converged
    assert fit.objective == pytest.approx(case.objective(fit.weights, l2, l1), rel=1e-7)
    tolerance = 1e-4 if case.kind.startswith("hinge") else 1e-5
    assert fit.objective == pytest.approx(reference_objective(case, l2, l1), rel=tolerance)
    return fit


def reference_objective(case, l2, l1=0):
    matrix, label = case.matrix, case.rows.label
    means = matrix.mean(axis=0)
    weight = np.ones(len(label)) if case.rows.weight is None else case.rows.weight
    problem = (matrix - means, weight / weight.sum(), l2, l1)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        if "hinge" in case.kind:
            solve = _squared_hinge if case.kind == "squared_hinge" else _hinge
            targets = range(3) if len(case.classes) > 2 else [1]
            found = np.column_stack([solve(np.where(label == target, 1.0, -1.0), *problem) for target in targets])
        else:
            found = (_linear if case.kind == "linear" else _logistic)(label, *problem)
    return case.objective(Weights(found[1:], found[0] - means @ found[1:]), l2, l1)


def _stacked(estimator):
    return np.vstack([estimator.intercept_, np.atleast_2d(estimator.coef_).T])


def _linear(label, matrix, weight, l2, l1):
    estimator = (
        ElasticNet(l1 + l2, l1_ratio=l1 / (l1 + l2), tol=1e-12, max_iter=10**5) if l1 else Ridge(l2, solver="svd")
    )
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
    rows, terms = matrix.shape
    if not l1 and np.abs(matrix).max() < 100:
        return _stacked(SVC(kernel="linear", C=1 / l2, tol=1e-8).fit(matrix, sign, weight))[:, 0]
    # A linear or quadratic programme in the intercept, both signs of each weight, and each row's shortfall.
    scale = np.maximum(matrix.std(axis=0), 1)
    signed = sign[:, None] * matrix / scale
    margins = np.hstack([sign[:, None], signed, -signed, np.eye(rows)])
    costs = np.concatenate([[0], l1 / scale, l1 / scale, weight])
    bounds = [(None, None)] + [(0, None)] * (2 * terms + rows)
    to_terms = np.hstack([np.zeros((terms, 1)), np.diag(1 / scale), -np.diag(1 / scale), np.zeros((terms, rows))])
    values = linprog(costs, -margins, -np.ones(rows), bounds=bounds).x
    if l2:
        values = minimize(
            lambda values: costs @ values + l2 / 2 * np.sum((to_terms @ values) ** 2),
            values,
            jac=lambda values: costs + l2 * to_terms.T @ (to_terms @ values),
            bounds=bounds,
            constraints={"type": "ineq", "fun": lambda values: margins @ values - 1, "jac": lambda _: margins},
            method="SLSQP",
            options={"ftol": 1e-12, "maxiter": 500},
        ).x
    return np.concatenate([values[:1], to_terms @ values])
