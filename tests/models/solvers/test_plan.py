"""The methods that large fits get. Each must leave the optimum where it is."""

import numpy as np
import pytest
from models.cases import from_arrays, random_case
from models.references import assert_optimal, reference_objective

from tfx_linear.models.solvers import plan


@pytest.mark.parametrize(("l2", "l1"), [(1e-4, 0), (1e-3, 1e-3)])
@pytest.mark.parametrize("dense", [0, 3, 40])
def test_a_penalised_linear_fit_is_solved_from_the_normal_equations(dense, l2, l1, small_blocks):
    case = random_case("linear", rows=20_000, dense=dense, levels=(7, 200), weighted=True)
    fit = case.fit(l2=l2, l1=l1)
    assert fit.method == "cholesky" and fit.converged
    assert fit.objective == pytest.approx(case.objective(fit.weights, l2, l1), rel=1e-10)
    assert fit.objective == pytest.approx(reference_objective(case, l2, l1), rel=1e-7)


def test_a_nearly_perfect_linear_fit_goes_back_to_the_rows(small_blocks):
    random = np.random.default_rng(0)
    dense = random.normal(size=(50_000, 100))
    case = from_arrays("linear", dense, 1e4 * dense[:, 0] + 1e-3 * random.normal(size=50_000))
    fit = case.fit(l2=1e-16)
    assert fit.converged
    assert fit.objective == pytest.approx(case.objective(fit.weights, 1e-16), rel=1e-7)
    assert fit.objective == pytest.approx(reference_objective(case, 1e-16), rel=1e-5)


@pytest.mark.parametrize("kind", ["logistic", "softmax"])
@pytest.mark.parametrize("order", ["shuffled", "by label", "by category"])
def test_a_start_on_some_blocks_leaves_the_optimum(kind, order, small_blocks):
    case = random_case(kind, rows=100_000, levels=(3, 30), signal=0.5)
    key = {"shuffled": np.zeros(100_000), "by label": case.rows.label, "by category": case.rows.categories[:, 1]}
    case = case.part(np.argsort(key[order], kind="stable"))
    fit = case.fit(l2=1e-4)
    assert fit.converged and fit.objective == pytest.approx(reference_objective(case, 1e-4), rel=1e-6)
    if order == "shuffled":
        with case.as_the_solvers_see_it(1e-4, 0) as objective:
            assert plan.subsample(objective).data.rows <= 25_000
        assert fit.iterations <= 3


@pytest.mark.parametrize("words", [0, 50])
def test_short_slots_precondition_a_fit_that_has_a_huge_one(words, small_blocks):
    case = random_case("logistic", rows=30_000, levels=(3, 5, 20_000, 40, 8, 100), words=words, signal=0.3)
    fit = case.fit(l2=1e-3)
    assert fit.converged and fit.method == "l-bfgs"


@pytest.mark.parametrize(
    ("kind", "l2", "l1"), [("hinge_of_three", 0.01, 0), ("squared_hinge", 1e-4, 0), ("linear", 1e-3, 0.05)]
)
@pytest.mark.parametrize(("dense", "levels"), [(2600, (3, 4)), (1200, ())])
def test_more_dense_terms_than_rows_are_solved_at_the_size_of_the_rows(kind, l2, l1, dense, levels, small_blocks):
    case = random_case(kind, rows=60, dense=dense, levels=levels, weighted=True, signal=0.1)
    assert assert_optimal(case, l2, l1).method == "woodbury"


def test_a_hinge_with_l1_on_a_wide_table():
    assert_optimal(random_case("hinge", rows=200, dense=300, signal=0.1), 0, 1e-3)


def test_the_terms_of_a_slot_add_up_to_zero():
    coefficients = random_case("logistic", rows=30_000, levels=(3, 300)).fit(l2=1e-7).weights.coefficients
    assert coefficients[5:9].sum() == pytest.approx(0, abs=1e-12) == coefficients[9:].sum()


@pytest.mark.parametrize("kind", ["logistic", "poisson"])
def test_the_rough_fits_of_a_lasso_rank_penalties_as_newtons_do(kind, small_blocks, monkeypatch):
    case = random_case(kind, rows=30_000, dense=10, levels=(7, 200), signal=0.3)
    fit = case.fit(l2="auto", l1=1e-4)
    monkeypatch.setattr(plan, "uses_quasi_newton", lambda _, is_rough: False)
    by_newton = case.fit(l2="auto", l1=1e-4)
    losses, expected = ({step["l2"]: step["held_out_loss"] for step in one.penalty_path} for one in (fit, by_newton))
    assert len(common := losses.keys() & expected.keys()) >= 5
    assert [losses[l2] for l2 in common] == pytest.approx([expected[l2] for l2 in common], rel=2e-3)
    assert fit.converged and expected[fit.l2] == pytest.approx(expected[by_newton.l2], rel=5e-4)
