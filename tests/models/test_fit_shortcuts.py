"""The ways in which a large fit saves passes. Each must leave the optimum where it is."""

import numpy as np
import pytest
from models.fit_cases import flat, from_arrays, random_case
from models.fit_references import assert_optimal, reference_objective

from tfx_linear.models import curvature
from tfx_linear.models.blocks import aligned_copy, make_block


@pytest.mark.parametrize(("l2", "l1"), [(1e-4, 0), (1e-3, 1e-3)])
@pytest.mark.parametrize("dense", [0, 3, 40])
def test_a_penalised_linear_fit_takes_one_pass(dense, l2, l1, passes):
    case = random_case("linear", rows=20_000, dense=dense, levels=(7, 200), weighted=True)
    fit = case.fit(l2=l2, l1=l1)
    assert passes == {("grams", 1): 1} and fit.converged
    assert fit.objective == pytest.approx(case.objective(fit.weights, l2, l1), rel=1e-10)
    assert fit.objective == pytest.approx(reference_objective(case, l2, l1), rel=1e-7)


def test_a_nearly_perfect_linear_fit_goes_back_to_the_rows(passes):
    random = np.random.default_rng(0)
    dense = random.normal(size=(50_000, 100))
    case = from_arrays("linear", dense, 1e4 * dense[:, 0] + 1e-3 * random.normal(size=50_000))
    fit = case.fit(l2=1e-16)
    assert passes["evaluate", 1] and fit.converged
    assert fit.objective == pytest.approx(case.objective(fit.weights, 1e-16), rel=1e-7)
    assert fit.objective == pytest.approx(reference_objective(case, 1e-16), rel=1e-5)


@pytest.mark.parametrize("kind", ["logistic", "softmax"])
@pytest.mark.parametrize("order", ["shuffled", "by label", "by category"])
def test_a_rehearsal_on_some_blocks_leaves_the_optimum(kind, order, passes):
    case = random_case(kind, rows=100_000, levels=(3, 30), signal=0.5)
    key = {"shuffled": np.zeros(100_000), "by label": case.rows.label, "by category": case.rows.categories[:, 1]}
    case = case.part(np.argsort(key[order], kind="stable"))
    fit = case.fit(l2=1e-4)
    assert fit.converged and fit.objective == pytest.approx(reference_objective(case, 1e-4), rel=1e-6)
    if order == "shuffled":
        assert passes["evaluate", 8] and fit.iterations <= 3


@pytest.mark.parametrize("words", [0, 50])
def test_short_slots_precondition_a_fit_that_has_a_huge_one(words, passes):
    case = random_case("logistic", rows=30_000, levels=(3, 5, 20_000, 40, 8, 100), words=words, signal=0.3)
    fit = case.fit(l2=1e-3)
    assert fit.converged and passes["hessian_times", 1] <= 25


@pytest.mark.parametrize(
    ("kind", "l2", "l1"), [("hinge_of_three", 0.01, 0), ("squared_hinge", 1e-4, 0), ("linear", 1e-3, 0.05)]
)
@pytest.mark.parametrize(("dense", "levels"), [(2600, (3, 4)), (1200, ())])
def test_more_dense_terms_than_rows_are_solved_at_the_size_of_the_rows(kind, l2, l1, dense, levels, passes):
    assert_optimal(random_case(kind, rows=60, dense=dense, levels=levels, weighted=True, signal=0.1), l2, l1)
    assert passes["band_size", 1] and not passes["grams", 1]


def test_a_hinge_with_l1_on_a_wide_table_takes_few_factorisations(monkeypatch):
    sizes, cholesky = [], curvature._cholesky
    monkeypatch.setattr(
        curvature, "_cholesky", lambda matrix, *rest: sizes.append(len(matrix)) or cholesky(matrix, *rest)
    )
    assert_optimal(random_case("hinge", rows=200, dense=300, signal=0.1), 0, 1e-3)
    assert 0 < len(sizes) < 8000


def test_the_terms_of_a_slot_add_up_to_zero():
    coefficients = random_case("logistic", rows=30_000, levels=(3, 300)).fit(l2=1e-7).weights.coefficients
    assert coefficients[5:9].sum() == pytest.approx(0, abs=1e-12) == coefficients[9:].sum()


def test_aligned_rows_are_used_in_place_and_left_unchanged():
    case = random_case("logistic")
    aligned = case.with_rows(dense=aligned_copy(case.rows.dense))
    assert make_block(aligned.rows, np.zeros(5), 0, None, "int32").dense is aligned.rows.dense
    assert np.array_equal(flat(aligned.fit().weights), flat(case.fit().weights))
    assert np.array_equal(aligned.rows.dense, case.rows.dense)


def test_pixels_that_are_mostly_faint_are_not_taken_for_outliers(passes):
    random = np.random.default_rng(0)
    pixels = np.where(random.random((2000, 30)) < 0.2, 255, random.integers(0, 4, (2000, 30))).astype(np.float32) / 255
    fit = from_arrays("logistic", pixels, pixels[:, :5].sum(axis=1) + random.logistic(size=2000) > 1).fit(l2=1e-4)
    assert fit.converged and passes["evaluate", 1] <= fit.iterations + 2
