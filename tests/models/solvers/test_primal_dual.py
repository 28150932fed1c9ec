"""Hinges among many sparse terms."""

import numpy as np
import pytest
from models.cases import KINDS, Case, flat, interrupt, random_case
from models.references import assert_optimal
from scipy.sparse import csr_array
from sklearn.svm import LinearSVC

from tfx_linear.models import Design, Rows, Words
from tfx_linear.models.solvers import auto, plan, primal_dual
from tfx_linear.spec.errors import FitFailed


@pytest.mark.parametrize(("l2", "l1"), [(0.01, 0), (0, 0.01), (0.01, 0.005)], ids=["l2", "l1", "both"])
@pytest.mark.parametrize("kind", [kind for kind in KINDS if "hinge" in kind])
def test_every_loss_and_penalty(kind, l2, l1, methods_for_many_words):
    for seed in range(2):
        fit = assert_optimal(random_case(kind, seed, rows=80, words=10, weighted=bool(seed)), l2, l1)
        assert not fit.weights.coefficients[[8, 13]].any(), "terms that no row has"


def test_l1_gives_the_exact_zeros_that_newton_finds(monkeypatch):
    case = random_case("squared_hinge", words=30, signal=0.2)
    expected = case.fit(l1=0.03).weights.coefficients == 0
    monkeypatch.setattr(plan, "uses_primal_dual", lambda _: True)
    assert expected[14:].any() and np.array_equal(case.fit(l1=0.03).weights.coefficients == 0, expected)


@pytest.mark.parametrize("kind", ["hinge", "squared_hinge"])
def test_unscaled_duplicated_and_constant_columns(kind, methods_for_many_words):
    case = random_case(kind, rows=80, words=10)
    dense = case.rows.dense * [1e4, 1, 1, 0, 0] + [0, 1e4, 0, 7, 0]
    dense[:, 4] = dense[:, 2]
    assert_optimal(case.with_rows(dense=dense), 0.01)


def texts(rows, vocabulary):
    """With Zipf's law, so that a few words are in most rows and most words in a few."""
    random = np.random.default_rng(0)
    draws = (random.zipf(1.15, (rows, 25)) - 1) % vocabulary
    matrix = csr_array((np.ones(draws.size), (np.repeat(np.arange(rows), 25), draws.ravel())), (rows, vocabulary))
    matrix = csr_array((np.ones(matrix.nnz), matrix.indices.astype(np.int32), matrix.indptr.astype(np.int32)))
    scores = matrix @ random.normal(size=matrix.shape[1]) + random.logistic(size=rows)
    words = Words(matrix.indices, matrix.indptr.astype(np.int64))
    found = Rows(np.zeros((rows, 0)), np.zeros((rows, 0), np.int32), 1.0 * (scores > np.median(scores)), None, words)
    return Case("hinge", found, Design(0, matrix.shape[1])), matrix


def test_a_hinge_with_thousands_of_rows_on_its_margin():
    (case, matrix), l2 = texts(12_000, 6000), 1e-4
    fit, signs = case.fit(l2=l2), 2 * case.rows.label - 1
    peer = LinearSVC(loss="hinge", C=1 / l2 / 12_000, intercept_scaling=10, max_iter=10**5, random_state=0)
    weights = peer.fit(matrix, signs).coef_[0]
    shortfalls = 1 - signs * peer.decision_function(matrix)
    assert np.count_nonzero(np.abs(shortfalls) < 1e-3) > 4000
    assert fit.converged and fit.method == "primal-dual" and fit.iterations <= 25
    assert fit.objective == pytest.approx(np.maximum(shortfalls, 0).mean() + l2 / 2 * weights @ weights, rel=1e-4)


@pytest.mark.parametrize(
    ("kind", "shape", "l2", "l1"),
    [
        ("hinge", {"rows": 1500, "dense": 0, "levels": (), "words": 1100}, 1e-5, 0),
        ("hinge_of_three", {"rows": 700, "levels": (3, 3000), "weighted": True}, 1e-3, 0),
        ("hinge_of_three", {"rows": 200, "dense": 900, "words": 1100, "signal": 0.1}, 1e-2, 0),
        ("hinge", {"rows": 400, "levels": (4,), "words": 1100}, 0, 1e-3),
        ("squared_hinge", {"rows": 400, "levels": (4,), "words": 1100}, 1e-7, 0),
    ],
    ids=["words", "huge slot", "embedding", "l1", "hard margin"],
)
def test_it_is_chosen_for_kinks_among_many_sparse_terms(kind, shape, l2, l1, small_blocks):
    assert assert_optimal(random_case(kind, **shape), l2, l1).method == "primal-dual"


@pytest.mark.parametrize("agrees", [True, False])
@pytest.mark.parametrize(("kind", "l1"), [("hinge", 0), ("squared_hinge", 0), ("logistic", 1e-4)])
def test_one_huge_cell_costs_no_more_than_it_must(kind, l1, agrees):
    case = random_case(kind, rows=2000, words=1100)
    clean = case.fit(l2=1e-3, l1=l1).weights
    dense, label = case.rows.dense.copy(), case.rows.label.copy()
    dense[7, 0], label[7] = 1e8, (clean.coefficients[0, 0] > 0) == agrees
    case = case.with_rows(dense=dense, label=label)
    if not agrees:
        clean = case.with_rows(dense=dense * [0, 1, 1, 1, 1]).fit(l2=1e-3, l1=l1).weights
    fit = case.fit(l2=1e-3, l1=l1)
    assert fit.converged and fit.objective <= case.objective(clean, 1e-3, l1) * (1 + 1e-5)


@pytest.mark.parametrize("seed", range(3))
def test_one_huge_cell_does_not_hold_up_the_path(seed, monkeypatch):
    """Its first penalties leave a constant model, which is not to be taken for one that has run wild."""
    case, ends = random_case("squared_hinge", seed, rows=300, words=1100), []

    def noting_the_end(*arguments):
        for iterate in primal_dual.primal_dual_iterates(*arguments):
            yield iterate
        ends.append(iterate.converged)

    monkeypatch.setattr(auto, "primal_dual_iterates", noting_the_end)
    monkeypatch.setattr(primal_dual, "MAX_PASSES", 2000)
    case.rows.dense[7, 0] = 1e6
    assert case.fit(l2="auto").converged and len(ends) > 5 and all(ends)


def test_a_fit_that_runs_out_of_passes_says_so(monkeypatch):
    monkeypatch.setattr(primal_dual, "MAX_PASSES", 20)
    assert not random_case("hinge", words=1100).fit(l2=1e-5).converged


def test_separable_texts_without_a_penalty_are_refused():
    with pytest.raises(FitFailed, match="separable"):
        random_case("hinge", words=1100).fit(l2=0)


def test_streamed_duals_and_a_resumed_fit_take_the_same_steps(small_blocks, tmp_path):
    case, train = texts(6000, 1500)[0], {"checkpoint_every": 4}
    unbroken = case.fit(train, l2=1e-3)
    interrupt(case, 6, train={**train, "memory": "500KB"}, l2=1e-3, checkpoints=tmp_path, scratch=tmp_path / "spill")
    fit = case.fit({**train, "memory": "500KB"}, l2=1e-3, checkpoints=tmp_path)
    assert (tmp_path / "spill").exists() and fit.resumed_from == 4
    assert fit.iterations == unbroken.iterations
    np.testing.assert_allclose(flat(fit.weights), flat(unbroken.weights), atol=1e-10)
