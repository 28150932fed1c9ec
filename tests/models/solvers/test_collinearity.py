from dataclasses import replace

import numpy as np
import pytest
from models.cases import random_case

from tfx_linear.models import Weights


@pytest.mark.parametrize("l2", [0, 1e-4])
@pytest.mark.parametrize("rows", [2000, 50_000])
@pytest.mark.parametrize("kind", ["linear", "logistic", "softmax", "squared_hinge"])
def test_the_difference_of_two_times_a_moment_apart_is_found(kind, rows, l2):
    plain = random_case(kind, rows=rows, levels=(3, 100) if rows > 2000 else (), signal=0.5)
    start = np.random.default_rng(1).uniform(1.7e12, 1.73e12, rows).round()
    moment, others = (plain.rows.dense[:, 0] * 30).round(), plain.rows.dense[:, 1:]
    plain = plain.with_rows(dense=np.column_stack([moment, others]))
    case = plain.with_rows(dense=np.column_stack([start, start + moment, others]))
    case = replace(case, terms=replace(case.terms, dense=6))
    known = plain.fit(l2=l2).weights
    by_difference = Weights(np.vstack([-known.coefficients[:1], known.coefficients]), known.intercept)
    fit = case.fit(l2=l2, inference=True)
    assert fit.converged and fit.inference is None
    assert case.objective(fit.weights, l2) <= case.objective(by_difference, l2) * (1 + 1e-5)


def test_nearly_equal_columns_are_left_to_newton():
    plain = random_case("squared_hinge", rows=2000, words=1100)
    start = np.random.default_rng(1).uniform(1.7e12, 1.73e12, 2000).round()
    moment, others = (plain.rows.dense[:, 0] * 30).round(), plain.rows.dense[:, 1:]
    known = plain.with_rows(dense=np.column_stack([moment, others])).fit().weights
    case = plain.with_rows(dense=np.column_stack([start, start + moment, others]))
    case = replace(case, terms=replace(case.terms, dense=6))
    by_difference = Weights(np.vstack([-known.coefficients[:1], known.coefficients]), known.intercept)
    fit = case.fit()
    assert fit.method != "primal-dual"
    assert fit.converged and case.objective(fit.weights, 0.01) <= case.objective(by_difference, 0.01) * (1 + 1e-5)
