"""Data on which the Hessian hides the gain that is left."""

from dataclasses import replace

import numpy as np
import pytest
from models.fit_cases import KINDS, random_case

from tfx_linear.models import Weights, intake
from tfx_linear.models.bulk import find_bulk, landmarks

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
def small_blocks(monkeypatch):
    monkeypatch.setattr(intake, "BLOCK_BYTES", 150_000)


@pytest.mark.parametrize("pattern", WITH_HUGE_VALUES)
@pytest.mark.parametrize("kind", ["logistic", "hinge", "squared_hinge"])
def test_huge_values_cost_nothing_however_many_and_wherever_they_are(kind, pattern, small_blocks):
    assert_huge_values_cost_nothing(kind, pattern)


def test_huge_values_cost_nothing_on_disk(small_blocks):
    assert_huge_values_cost_nothing("logistic", "a code at first", {"memory": "1MB"}, dense=30)


def test_huge_values_cost_nothing_among_words(small_blocks):
    assert_huge_values_cost_nothing("hinge", "a code at first", words=1100)


@pytest.mark.parametrize(
    ("values", "centre", "spread"),
    [([7], 7, 0), ([0, 1], 0, 1), ([0.3, 0.1 + 0.2, 0.5], 0.3, 0.2), ([-1e8] * 5000 + [3, 5], 3, 2)],
    ids=["constant", "flag", "equal but for rounding", "rare"],
)
def test_the_bulk_of_a_column_with_few_values(values, centre, spread):
    bulk = find_bulk(landmarks(np.array(values, np.float64)[:, None]))
    assert (bulk.centres[0], bulk.spreads[0]) == pytest.approx((centre, spread))


@pytest.mark.parametrize("kind", ["logistic", "hinge", "squared_hinge"])
def test_one_huge_cell_that_contradicts_the_rest_holds_its_column_at_zero(kind):
    case = random_case(kind, rows=2000)
    dense, label = case.rows.dense.copy(), case.rows.label.copy()
    dense[7, 0], label[7] = 1e9, case.fit().weights.coefficients[0, 0] < 0
    fit = case.with_rows(dense=dense, label=label).fit(l2=1e-4)
    others = np.arange(2000) != 7
    without = case.with_rows(dense=dense * [0, 1, 1, 1, 1]).part(others).fit(l2=1e-4 * 2000 / 1999)
    assert fit.converged and fit.objective == pytest.approx(without.objective * 1999 / 2000, rel=tolerance(kind))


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
