"""Outliers, which make the Hessian hide the gain that is left."""

import numpy as np
import pytest
from models.cases import KINDS, from_arrays, random_case

from tfx_linear.models.design import blocks
from tfx_linear.models.design.scaling import Scaling, quantile_sketch

CLASSIFIERS = [kind for kind in KINDS if kind != "linear"]


def tolerance(kind):
    return 1e-4 if kind.startswith("hinge") else 1e-5


@pytest.mark.parametrize(("rows", "l2", "huge"), [(2000, 1e-4, 1e8), (2000, 0, 1e13), (300_000, 1e-9, 1e8)])
@pytest.mark.parametrize("kind", CLASSIFIERS)
def test_one_huge_cell_that_agrees_with_the_rest_costs_nothing(kind, rows, l2, huge):
    if kind.startswith("hinge"):
        rows = min(rows, 20_000)
    case = random_case(kind, rows=rows, signal=0.5)
    clean = case.fit(l2=l2)
    scores = clean.weights.coefficients[:5]
    column = np.argmax(np.abs(scores).min(axis=1) * ((scores > 0).sum(axis=1) == 1))
    dense, label = case.rows.dense.copy(), case.rows.label.copy()
    dense[7, column], label[7] = huge, scores[column].argmax() if scores.shape[1] > 1 else scores[column, 0] > 0
    case = case.with_rows(dense=dense, label=label)
    fit = case.fit(l2=l2, inference=True)
    assert not (fit.inference and fit.inference.unbounded)
    assert fit.converged and fit.objective <= case.objective(clean.weights, l2) * (1 + tolerance(kind))


ROW = np.arange(6000)
# For a column's ordinary values: the same with huge ones among them.
WITH_HUGE_VALUES = {
    "constant at first": lambda values: np.where(ROW == 5990, 1e8, values * (ROW > 3500)),
    "huge or zero at first": lambda values: np.where(ROW % 1000 == 0, 1e8, values * (ROW > 3500)),
    "a code at first": lambda values: np.where(ROW < 2500, 999_999, values),
    "a vast code at first": lambda values: np.where(ROW < 2500, 1e17, values),
    "mostly a code": lambda values: np.where(ROW % 20 > 0, 99_999_999, values),
    "mostly huge": lambda values: np.where(ROW % 5 > 1, 1e8 + 1e4 * ROW, values),
    "two codes": lambda values: np.where(ROW % 50 == 0, 9_999_999_998 + ROW % 100 // 50, 5000 * values.round()),
}


def assert_huge_values_cost_nothing(kind, pattern, train=None, **shape):
    """Their rows all have the class that the column points to, so the best fit is that of the other rows."""
    case = random_case(kind, rows=len(ROW), signal=0.5, **shape)
    slopes = case.fit().weights.coefficients[:5, 0]
    dense, column = case.rows.dense.copy(), np.abs(slopes).argmax()
    dense[:, column] = WITH_HUGE_VALUES[pattern](dense[:, column])
    huge = dense[:, column] > 1e5
    case = case.with_rows(dense=dense, label=np.where(huge, slopes[column] > 0, case.rows.label))
    best = case.objective(case.part(~huge).fit(l2=1e-3 / np.mean(~huge)).weights, 1e-3)
    fit = case.fit(train, l2=1e-3)
    assert fit.converged and case.objective(fit.weights, 1e-3) == pytest.approx(best, rel=tolerance(kind))


@pytest.fixture
def tiny_blocks(monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK_BYTES", 150_000)


@pytest.mark.parametrize("pattern", WITH_HUGE_VALUES)
@pytest.mark.parametrize("kind", ["logistic", "hinge", "squared_hinge"])
def test_huge_values_cost_nothing_however_many_and_wherever_they_are(kind, pattern, tiny_blocks):
    assert_huge_values_cost_nothing(kind, pattern)


def test_huge_values_cost_nothing_on_disk(tiny_blocks):
    assert_huge_values_cost_nothing("logistic", "a code at first", {"memory": "1MB"}, dense=30)


def test_huge_values_cost_nothing_among_words(tiny_blocks):
    assert_huge_values_cost_nothing("hinge", "a code at first", words=1100)


@pytest.mark.parametrize(
    ("values", "centre", "spread"),
    [([7], 7, 0), ([0, 1], 0, 1), ([0.3, 0.1 + 0.2, 0.5], 0.3, 0.2), ([-1e8] * 5000 + [3, 5], 3, 2)],
    ids=["constant", "flag", "equal but for rounding", "rare"],
)
def test_the_inliers_of_a_column_with_few_values(values, centre, spread):
    far_off = Scaling(np.array([1e30]), 0, np.zeros(1))
    found = far_off.refined(quantile_sketch(np.array(values, np.float64)[:, None]))
    assert (found.centres[0], found.spreads[0]) == pytest.approx((centre, spread))


@pytest.mark.parametrize("kind", ["logistic", "hinge", "squared_hinge"])
def test_one_huge_cell_that_contradicts_the_rest_holds_its_column_at_zero(kind):
    case = random_case(kind, rows=2000)
    dense, label = case.rows.dense.copy(), case.rows.label.copy()
    dense[7, 0], label[7] = 1e9, case.fit().weights.coefficients[0, 0] < 0
    fit = case.with_rows(dense=dense, label=label).fit(l2=1e-4)
    others = np.arange(2000) != 7
    without = case.with_rows(dense=dense * [0, 1, 1, 1, 1]).part(others).fit(l2=1e-4 * 2000 / 1999)
    assert fit.converged and fit.objective == pytest.approx(without.objective * 1999 / 2000, rel=tolerance(kind))


def test_pixels_that_are_mostly_faint_are_not_taken_for_outliers():
    random = np.random.default_rng(0)
    pixels = np.where(random.random((2000, 30)) < 0.2, 255, random.integers(0, 4, (2000, 30))).astype(np.float32) / 255
    case = from_arrays("logistic", pixels, pixels[:, :5].sum(axis=1) + random.logistic(size=2000) > 1)
    with case.as_the_solvers_see_it(1e-4, 0) as objective:
        assert not objective.scales.outlier_factors.any()
    assert case.fit(l2=1e-4).converged
