import numpy as np
import pytest
from models.fit_cases import KINDS, flat, from_arrays, random_case

from tfx_linear.models import folds, row_losses, row_scores
from tfx_linear.spec.keys import ModelSpec


@pytest.mark.parametrize("kind", KINDS)
def test_the_best_l2_is_refitted_on_all_rows(kind):
    case = random_case(kind)
    fit = case.fit(l2="auto")
    path = [entry["l2"] for entry in fit.penalty_path]
    assert path == sorted(path, reverse=True)
    losses = {entry["l2"]: entry["held_out_loss"] for entry in fit.penalty_path}
    assert min(losses.values()) >= losses[fit.l2] * (1 - 5e-4)
    assert all(loss > losses[fit.l2] for l2, loss in losses.items() if l2 >= 10 * fit.l2)
    assert fit.converged and fit.objective == pytest.approx(case.fit(l2=fit.l2).objective, rel=1e-6)


def test_noise_gets_a_large_penalty_and_a_clean_signal_a_small_one():
    assert random_case("linear", dense=60, signal=0).fit(l2="auto").l2 >= 1
    assert random_case("linear", signal=1000).fit(l2="auto").l2 <= 1e-4


def held_out_loss(case, l2, held):
    scores = row_scores(case.part(held).rows, case.part(~held).fit(l2=l2).weights)
    return row_losses(case.model(), case.rows.label[held], scores)


def test_the_path_is_five_fold_cross_validation():
    case = random_case("linear")
    fit, fold = case.fit(l2="auto", seed=3), np.floor(5 * folds.ranks(case.rows, 3))
    losses = np.concatenate([held_out_loss(case, fit.l2, fold == number) for number in range(5)])
    assert min(entry["held_out_loss"] for entry in fit.penalty_path) == pytest.approx(losses.mean())


def test_with_times_the_latest_rows_are_held_out():
    times = np.random.default_rng(0).permutation(200) + 1.7e9
    case = random_case("linear").with_rows(time=times)
    entry = case.fit(l2="auto").penalty_path[2]
    latest = [held_out_loss(case, entry["l2"], times >= 1.7e9 + first).mean() for first in (159, 160)]
    assert entry["held_out_loss"] in map(pytest.approx, latest)


def test_hinges_of_many_classes_are_judged_as_log_odds_at_their_best_scale():
    case = random_case("hinge_of_three", rows=1000).with_rows(time=np.arange(1000.0))
    fit, held = case.fit(l2="auto"), np.arange(1000) >= 800
    scores = row_scores(case.part(held).rows, case.part(~held).fit(l2=fit.l2).weights)
    softmax, label = ModelSpec(type="softmax"), case.rows.label[held]
    least = min(row_losses(softmax, label, scale * scores).mean() for scale in np.geomspace(0.5, 50, 200))
    # The path's fits are rough.
    assert min(entry["held_out_loss"] for entry in fit.penalty_path) == pytest.approx(least, rel=0.05)


def test_a_group_is_held_out_together():
    """Copies of a row in other folds would reward learning the noise by heart."""
    random = np.random.default_rng(0)
    copies = from_arrays("linear", np.tile(random.normal(size=(30, 40)), (10, 1)), np.tile(random.normal(size=30), 10))
    assert copies.fit(l2="auto").l2 < 1e-3
    assert copies.with_rows(group=np.tile(np.arange(30, dtype=np.uint64), 10)).fit(l2="auto").l2 >= 0.1


def test_few_distinct_rows_still_fall_evenly_into_folds():
    ranks = folds.ranks(from_arrays("logistic", np.zeros((5000, 1)), np.arange(5000) % 2).rows, 0)
    np.testing.assert_allclose(np.bincount((5 * ranks).astype(int)), 1000, rtol=0.1)


def test_test_rows_have_no_say():
    case = random_case("logistic")
    assert case.fit(l2="auto").penalty_path == case.fit(l2="auto", test=random_case("logistic", 1).rows).penalty_path


def test_one_group_leaves_nothing_to_hold_out():
    fit = random_case("logistic").with_rows(group=np.zeros(200, np.uint64)).fit(l2="auto")
    assert (fit.l2, fit.penalty_path, fit.converged) == (1 / 200, [], True)


def test_the_path_of_a_hinge_ends_at_the_hard_margin():
    case = random_case("hinge", levels=())
    case = case.with_rows(dense=case.rows.dense + 8 * case.rows.label[:, None] * [1, 0, 0, 0, 0])
    last = case.fit(l2="auto").penalty_path[-1]["l2"]
    assert last >= 1e-4, "the lowest that it would try is 1e-6"
    np.testing.assert_allclose(flat(case.fit(l2=last / 100).weights), flat(case.fit(l2=last).weights), atol=1e-3)
