"""Smooth losses whose Hessian is known only roughly."""

import numpy as np
import pytest
from models.cases import interrupt, random_case
from models.references import assert_optimal, reference_objective

from tfx_linear.models import PenaltyBlock, Words
from tfx_linear.models.solvers import plan, quasi_newton

SMOOTH = ["linear", "logistic", "softmax"]


def with_words(kind):
    """A named block changes nothing, but brings the reference that is quick under `l1`."""
    return random_case(kind, rows=400, levels=(4,), words=1100).with_penalties(PenaltyBlock(range(1)))


@pytest.mark.parametrize(("l2", "l1"), [(0.01, 0), (0, 0.01), (0.01, 0.005)], ids=["l2", "l1", "both"])
@pytest.mark.parametrize("kind", SMOOTH)
def test_every_loss_and_penalty(kind, l2, l1, methods_for_many_words):
    for seed in range(2):
        fit = assert_optimal(random_case(kind, seed, rows=80, words=10, weighted=bool(seed)), l2, l1)
        assert fit.method == "l-bfgs" and not fit.weights.coefficients[[8, 13]].any(), "terms that no row has"


@pytest.mark.parametrize("kind", SMOOTH)
def test_l1_gives_the_exact_zeros_that_newton_finds(kind, request):
    case = random_case(kind, words=30, signal=0.2)
    expected = case.fit(l1=0.03).weights.coefficients == 0
    request.getfixturevalue("methods_for_many_words")
    assert expected[14:].any() and np.array_equal(case.fit(l1=0.03).weights.coefficients == 0, expected)


@pytest.mark.parametrize(("kind", "l2", "l1"), [("linear", 0, 1e-3), ("logistic", 0, 1e-4), ("softmax", 1e-4, 0)])
def test_it_is_chosen_among_many_words(kind, l2, l1):
    assert assert_optimal(with_words(kind), l2, l1).method == "l-bfgs"


@pytest.mark.parametrize("kind", ["poisson", "gamma"])
def test_newton_certifies_a_loss_that_has_no_dual(kind, monkeypatch):
    fit = with_words(kind).fit(l2=1e-3, l1=1e-3)
    monkeypatch.setattr(plan, "uses_quasi_newton", lambda _, is_rough: False)
    assert fit.converged and fit.method == "conjugate gradients"
    assert fit.objective == pytest.approx(with_words(kind).fit(l2=1e-3, l1=1e-3).objective, rel=1e-5)


@pytest.mark.parametrize(("l2", "l1"), [(1e-4, 0), (0, 1e-3)])
def test_unscaled_columns_equal_words_and_a_word_in_every_row(l2, l1):
    case = with_words("logistic")
    has = case.matrix[:, 10:].astype(bool)
    has[:, 0], has[:, 1:40] = True, has[:, 41:80]
    owners, words = np.nonzero(has)
    text = Words((5 + words).astype(np.int32), np.searchsorted(owners, np.arange(401)))
    case = case.with_rows(words=text, dense=case.rows.dense * [1e4, 1, 1e-3, 0, 1])
    expected = assert_optimal(case, l2, l1).objective
    fit = case.with_rows(dense=case.rows.dense + [0, 1e4, 0, 7, 0]).fit(l2=l2, l1=l1)  # Too far off for the reference.
    assert fit.converged and fit.objective == pytest.approx(expected, rel=1e-5)


def test_newton_finishes_what_it_leaves(monkeypatch):
    monkeypatch.setattr(quasi_newton, "MAX_STEPS", 3)
    assert assert_optimal(with_words("logistic"), 0, 1e-3).method == "conjugate gradients"


def test_a_resumed_fit_reaches_the_optimum(tmp_path):
    case, train = with_words("logistic"), {"checkpoint_every": 4}
    interrupt(case, 6, train=train, l2=0, l1=1e-3, checkpoints=tmp_path)
    fit = case.fit(train, l2=0, l1=1e-3, checkpoints=tmp_path)
    assert fit.resumed_from == 4 and fit.converged
    assert fit.objective == pytest.approx(reference_objective(case, 0, 1e-3), rel=1e-5)
