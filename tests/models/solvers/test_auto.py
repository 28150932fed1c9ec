"""`solver: auto` against other solvers of the same objective."""

import numpy as np
import pytest
from models.cases import KINDS, flat, from_arrays, random_case
from models.references import assert_optimal
from scipy.special import expit, softmax

from tfx_linear.models import Weights, row_scores
from tfx_linear.spec.errors import FitFailed

PENALTIES = {"l2": (0.01, 0), "l1": (0, 0.01), "both": (0.01, 0.005)}


@pytest.mark.parametrize("penalty", PENALTIES.values(), ids=PENALTIES)
@pytest.mark.parametrize("kind", KINDS)
def test_every_loss_and_penalty(kind, penalty):
    for seed in range(2):
        fit = assert_optimal(random_case(kind, seed, rows=80, weighted=bool(seed)), *penalty)
        assert not fit.weights.coefficients[[8, 13]].any(), "terms that no row has"


@pytest.mark.parametrize("kind", KINDS)
def test_unscaled_duplicated_and_constant_columns(kind):
    case = random_case(kind, rows=80)
    dense = case.rows.dense * [1e4, 1, 1, 0, 1] + [0, 1e4, 0, 7.3, 0]
    dense[:, 4] = dense[:, 2]
    fit = assert_optimal(case.with_rows(dense=dense), 0.01)
    assert not fit.weights.coefficients[3].any()


@pytest.mark.parametrize("kind", KINDS)
def test_more_columns_than_rows(kind):
    case = random_case(kind, rows=20, dense=40, levels=())
    assert_optimal(case, 0.01)
    assert np.count_nonzero(assert_optimal(case, 0, 0.05).weights.coefficients, axis=0).max() <= 20


@pytest.mark.parametrize("kind", ["logistic", "softmax", "hinge", "squared_hinge"])
def test_a_class_of_one_in_a_thousand(kind):
    case = random_case(kind, rows=3000)
    label = np.minimum(case.rows.label, len(case.classes) - 2)
    label[np.argsort(case.rows.dense[:, :3].sum(axis=1))[[-1, -3, -20]]] = len(case.classes) - 1
    assert_optimal(case.with_rows(label=label), 1e-4)


@pytest.mark.parametrize("kind", KINDS)
def test_l1_gives_exact_zeros(kind):
    case = random_case(kind, rows=400)
    noise = np.random.default_rng(1).normal(size=400) * 0.01
    coefficients = (
        case.with_rows(dense=np.column_stack([case.rows.dense[:, :4], noise])).fit(l2=0, l1=0.02).weights.coefficients
    )
    assert coefficients[:4].any() and not coefficients[4].any()


LARGE = {
    "slots": {"rows": 9000, "dense": 3, "levels": (40, 3, 400)},
    "wide": {"rows": 6000, "dense": 700, "levels": (), "signal": 0.05},
    "words": {"rows": 3000, "dense": 0, "levels": (5,), "words": 2600},
    "huge_slot": {"rows": 20_000, "dense": 2, "levels": (100_000, 4)},
}


def gradient(case, weights, l2):
    """Of the smooth part, for all terms after the intercept's."""
    rows, scores = case.rows, row_scores(case.rows, weights)
    if case.kind == "softmax":
        slopes = softmax(scores, axis=1) - np.eye(3)[rows.label.astype(int)]
    else:
        slopes = (expit(scores) if case.kind == "logistic" else scores) - rows.label[:, None]
    sparse = np.zeros((case.terms.sparse, scores.shape[1]))
    np.add.at(sparse, rows.categories, slopes[:, None])
    if rows.words:
        np.add.at(sparse, rows.words.indices, np.repeat(slopes, np.diff(rows.words.row_splits), axis=0))
    return np.vstack([rows.dense.T @ slopes, sparse]) / len(rows) + l2 * weights.coefficients, slopes.mean(axis=0)


@pytest.mark.parametrize(
    ("kind", "shape", "l1"),
    [
        ("linear", "slots", 0),
        ("logistic", "slots", 1e-3),
        ("softmax", "slots", 0),
        ("softmax", "wide", 0),
        ("logistic", "words", 0),
        ("softmax", "words", 5e-4),
        ("linear", "huge_slot", 0),
        ("logistic", "huge_slot", 0),
    ],
)
def test_large_problems_are_within_the_bound_that_strong_convexity_gives(kind, shape, l1):
    case, l2 = random_case(kind, **LARGE[shape]), 0.01
    fit = case.with_rows(dense=case.rows.dense.astype(np.float32)).fit(l2=l2, l1=l1, chunk_rows=2500)
    slopes, intercept_slopes = gradient(case, fit.weights, l2)
    signs = np.sign(fit.weights.coefficients)
    shortest = np.where(signs == 0, np.maximum(np.abs(slopes) - l1, 0), slopes + l1 * signs)
    assert fit.converged
    assert (np.sum(shortest**2) + np.sum(intercept_slopes**2)) / (2 * l2) <= 1e-5 * fit.objective


def test_a_hinge_on_words():
    assert_optimal(random_case("hinge", rows=400, dense=0, levels=(), words=2600), 0.01)


def test_an_optimum_of_zero():
    dense = np.random.default_rng(0).normal(size=(100, 2))
    fit = from_arrays("linear", dense, dense @ [0.3, 7] + 2).fit(l2=0)
    assert fit.converged and fit.objective < 1e-20
    np.testing.assert_allclose(flat(fit.weights)[:, 0], [2, 0.3, 7], atol=1e-10)


def test_a_tiny_label_is_not_taken_for_an_optimum_of_zero():
    case = random_case("linear")
    tiny = case.with_rows(label=case.rows.label * 1e-9).fit()
    np.testing.assert_allclose(flat(tiny.weights) * 1e9, flat(case.fit().weights), atol=1e-8)


def test_no_terms_at_all():
    fit = from_arrays("logistic", np.zeros((4, 0)), [0, 0, 0, 1]).fit(l2="auto")
    assert fit.converged and fit.weights.intercept == pytest.approx([np.log(1 / 3)])


@pytest.mark.parametrize("kind", [kind for kind in KINDS if kind != "linear"])
def test_separable_data_without_a_penalty_names_the_cause(kind):
    case = random_case(kind)
    dense = case.rows.dense.copy()
    dense[:, 0] += 20 * (case.rows.label == 1)
    with pytest.raises(FitFailed, match='^model.l2: is 0, and the data is separable.*"bee"'):
        case.with_rows(dense=dense).fit(l2=0)


@pytest.mark.parametrize("kind", KINDS)
def test_a_start_changes_the_time_and_not_the_optimum(kind):
    case = random_case(kind)
    cold = case.fit()
    far = np.random.default_rng(0).normal(size=cold.weights.coefficients.shape)
    for size in (0.05, 1e4):
        warm = case.fit(start=Weights(cold.weights.coefficients + size * far, cold.weights.intercept))
        assert warm.objective == pytest.approx(cold.objective, rel=1e-6)
        assert not warm.weights.coefficients[[8, 13]].any()
    assert case.fit(start=cold.weights).curve[0]["objective"] == pytest.approx(cold.objective)
