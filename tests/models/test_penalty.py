"""A penalty with a block per term, on each method that can get one."""

import numpy as np
import pytest
from models.cases import KINDS, flat, interrupt, random_case
from models.references import assert_optimal, solve_with_blocks

from tfx_linear.models import Design, PenaltyBlock, family_of, row_scores


def differences(columns, order=2, **keys):
    steps = np.diff(np.eye(len(columns)), order, axis=0)
    return PenaltyBlock(columns, matrix=steps.T @ steps, **keys)


# Of 5 dense terms, and slots that start at 5 and at 9.
UNEVEN = (
    PenaltyBlock(range(1), 0, l1_weight=0),
    PenaltyBlock(range(1, 3), 30, l1_weight=4),
    PenaltyBlock(range(5, 7), 0.3, follows_l2=False, l1_weight=0.2),
)
SMOOTH = differences(range(5), 1, strength=10, l1_weight=0), differences(range(9, 14), strength=2, follows_l2=False)


@pytest.mark.parametrize(("l2", "l1"), [(0.01, 0), (0, 0.01), (0.01, 0.005)], ids=["l2", "l1", "both"])
@pytest.mark.parametrize("blocks", [UNEVEN, SMOOTH], ids=["uneven", "smooth"])
@pytest.mark.parametrize("kind", KINDS)
def test_small_problems(kind, blocks, l2, l1):
    case = random_case(kind, rows=60, weighted=True, signal=0.3).with_penalties(*blocks)
    assert assert_optimal(case, l2, l1).method == "cholesky"


@pytest.mark.parametrize("first", [UNEVEN[0], PenaltyBlock(range(1), 0.1)], ids=["one free", "none free"])
@pytest.mark.parametrize("kind", KINDS)
def test_the_methods_for_many_words(kind, first, methods_for_many_words):
    blocks = first, *UNEVEN[1:], PenaltyBlock(range(14, 19), 5, l1_weight=0)
    case = random_case(kind, rows=60, words=10, weighted=True, signal=0.3).with_penalties(*blocks)
    smooth = "l-bfgs" if first.strength else "cholesky"  # A free term leaves no duality gap, so Newton finishes.
    assert assert_optimal(case, 0.01, 0.005).method == ("primal-dual" if "hinge" in kind else smooth)


SLOTS = {"rows": 20_000, "levels": (3, 200), "signal": 0.3}
HUGE_SLOT = {"rows": 2000, "levels": (3, 4, 2600), "signal": 0.3}
WORDS = {"rows": 400, "words": 1100, "signal": 0.3}
WIDE = {"rows": 60, "dense": 1200, "levels": (), "signal": 0.1}
SAMPLED = {"rows": 4000, "dense": 700, "levels": (), "signal": 0.05}
ON_SLOT = *UNEVEN, differences(range(9, 210), strength=100)
ON_HUGE_SLOT = *SMOOTH, differences(range(20, 220), strength=100), differences(range(300, 400), 1)
ON_WORDS = *SMOOTH, differences(range(14, 114)), PenaltyBlock(range(5)), PenaltyBlock(range(9, 14))
ON_WORDS += (PenaltyBlock(range(14, 114), 0.1),)
ON_WIDE = (differences(range(100)),)
LARGE = {
    "normal equations": ("linear", SLOTS, ON_SLOT, 0, "cholesky"),
    "normal equations, l1": ("linear", SLOTS, ON_SLOT, 1e-4, "cholesky"),
    "Gram matrix, l1": ("logistic", SLOTS, ON_SLOT, 1e-4, "cholesky"),
    "Gram matrices": ("softmax", SLOTS, ON_SLOT, 0, "conjugate gradients"),
    "sampled rows": ("logistic", SAMPLED, (*UNEVEN, differences(range(10, 110))), 0, "conjugate gradients"),
    "huge slot": ("logistic", HUGE_SLOT, ON_HUGE_SLOT, 0, "conjugate gradients"),
    "huge slot, uneven": ("linear", HUGE_SLOT, UNEVEN, 0, "conjugate gradients"),
    "across dense terms and words": ("softmax", WORDS, (differences(range(60)),), 0, "conjugate gradients"),
    "words, uneven": ("squared_hinge", WORDS, UNEVEN, 1e-3, "primal-dual"),
    "words, a matrix and l1": ("logistic", WORDS, ON_WORDS, 1e-3, "conjugate gradients"),
    "words, a matrix and a hinge": ("hinge", WORDS, ON_WORDS, 0, "conjugate gradients"),
    "wide, uneven": ("squared_hinge", WIDE, UNEVEN, 0, "woodbury"),
    "wide, uneven, l1": ("linear", WIDE, UNEVEN, 0.05, "woodbury"),
    "wide, a matrix": ("linear", WIDE, ON_WIDE, 0.05, "cholesky"),
}


@pytest.mark.parametrize(("kind", "shape", "blocks", "l1", "method"), LARGE.values(), ids=LARGE)
def test_large_problems(kind, shape, blocks, l1, method):
    assert assert_optimal(random_case(kind, **shape).with_penalties(*blocks), 0.01, l1).method == method


def test_a_start_on_some_blocks_of_rows(small_blocks):
    assert_optimal(random_case("logistic", rows=50_000, signal=0.5).with_penalties(*SMOOTH), 0.01)


@pytest.mark.parametrize("levels", [(3, 40), (3, 2600)], ids=["in the Gram matrix", "beyond it"])
def test_a_vast_penalty_on_second_differences_leaves_the_best_straight_line(levels):
    case = random_case("linear", rows=3000, levels=levels, signal=0.1)
    place = (case.rows.categories[:, 1] - 4.0) * (case.rows.categories[:, 1] < 44)
    case = case.with_rows(label=case.rows.label + place).with_penalties(differences(range(9, 49), strength=1e7))
    fit, others = case.fit(l2=0.01), np.r_[:9, 49 : case.terms.count]
    lines = case.matrix[:, 9:49] @ np.vander(np.arange(40), 2)
    matrix = np.column_stack([np.ones(3000), lines, case.matrix[:, others]])
    ridge = np.diag(np.r_[0, 1e-12, 1e-12, np.full(len(others), 0.01)])
    slope = np.linalg.solve(matrix.T @ matrix / 3000 + ridge, matrix.T @ case.rows.label / 3000)[1]
    assert fit.converged
    np.testing.assert_allclose(np.diff(fit.weights.coefficients[9:49, 0]), slope, rtol=1e-3)


def test_a_level_that_no_row_has_follows_its_neighbours():
    coefficients = random_case("logistic").with_penalties(differences(range(9, 14))).fit().weights.coefficients[:, 0]
    assert coefficients[13] == pytest.approx(2 * coefficients[12] - coefficients[11]) and coefficients[8] == 0


@pytest.mark.parametrize("blocks", [UNEVEN, SMOOTH], ids=["uneven", "smooth"])
def test_sgd_obeys_the_blocks(blocks):
    case = random_case("linear").with_penalties(*blocks)
    fit = case.fit({"solver": "sgd", "batch_size": "all", "learning_rate": 0.05, "steps": 1500}, l2=0.1, l1=0.05)
    assert fit.converged
    np.testing.assert_allclose(flat(fit.weights), flat(solve_with_blocks(case, 0.1, 0.05)), atol=1e-3)


def test_auto_scales_the_blocks_that_follow_l2_and_no_others():
    case, held = random_case("linear").with_penalties(*SMOOTH).with_rows(time=np.arange(200.0)), np.arange(200) >= 160
    fit = case.fit(l2="auto")
    for entry in fit.penalty_path:
        scores = row_scores(case.part(held).rows, solve_with_blocks(case.part(~held), entry["l2"], 0))
        losses = family_of(case.model()).row_losses(case.rows.label[held], scores)
        assert entry["held_out_loss"] == pytest.approx(losses.mean(), rel=1e-3)
    assert len(fit.penalty_path) > 3 and fit.objective == pytest.approx(assert_optimal(case, fit.l2).objective)


@pytest.mark.parametrize("strength", [1e-8, 1e8])
def test_auto_makes_up_for_a_strength_that_all_terms_share(strength):
    case = random_case("linear", levels=())
    fit, plain = case.with_penalties(PenaltyBlock(range(5), strength)).fit(l2="auto"), case.fit(l2="auto")
    assert fit.l2 * strength == pytest.approx(plain.l2)


def test_a_penalty_that_does_not_follow_l2_rules_out_standard_errors():
    case = random_case("linear")
    assert "own penalty" in case.with_penalties(*SMOOTH).fit(l2=0, inference=True).no_inference_reason
    assert case.with_penalties(SMOOTH[0]).fit(l2=0, inference=True).inference


@pytest.mark.parametrize(("order", "resumed_from"), [(1, 60), (2, 0)])
def test_a_checkpoint_serves_the_same_blocks_only(order, resumed_from, tmp_path):
    case, train = random_case("logistic"), {"solver": "adam", "steps": 100, "log_every": 10, "checkpoint_every": 20}
    interrupt(case.with_penalties(differences(range(5), 1)), 70, train=train, checkpoints=tmp_path)
    assert (
        case.with_penalties(differences(range(5), order)).fit(train, checkpoints=tmp_path).resumed_from == resumed_from
    )


@pytest.mark.parametrize(
    "blocks",
    [
        [{"columns": range(2), "strength": -1}],
        [{"columns": range(2), "l1_weight": np.nan}],
        [{"columns": range(2), "matrix": np.eye(3)}],
        [{"columns": range(2), "matrix": np.array([[1.0, 1], [0, 1]])}],
        [{"columns": range(2), "matrix": np.array([[1.0, 2], [2, 1]])}],
        [{"columns": range(3, 6)}],
        [{"columns": range(0, 4, 2)}],
        [{"columns": range(3)}, {"columns": range(2, 4)}],
    ],
)
def test_blocks_that_make_no_convex_penalty_of_the_columns_are_refused(blocks):
    with pytest.raises(ValueError, match="penalt"):
        Design(2, 3, tuple(PenaltyBlock(**keys) for keys in blocks))
