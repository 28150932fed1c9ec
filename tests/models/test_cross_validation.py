import numpy as np
import pytest
from models.cases import GROUP_SIZES, KINDS, flat, from_arrays, grouped, random_case

from tfx_linear.models import family_of, row_scores
from tfx_linear.models.design import folds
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
    return family_of(case.model()).row_losses(case.rows.label[held], scores)


def test_the_path_is_five_fold_cross_validation():
    case = random_case("linear")
    fit, fold = case.fit(l2="auto", seed=3), np.argsort(np.argsort(folds.positions(case.rows, 3))) // 40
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
    least = min(family_of(softmax).row_losses(label, scale * scores).mean() for scale in np.geomspace(0.5, 50, 200))
    # The path's fits are rough.
    assert min(entry["held_out_loss"] for entry in fit.penalty_path) == pytest.approx(least, rel=0.05)


def test_a_group_is_held_out_together():
    """Copies of a row in other folds would reward learning the noise by heart."""
    random = np.random.default_rng(0)
    copies = from_arrays("linear", np.tile(random.normal(size=(30, 40)), (10, 1)), np.tile(random.normal(size=30), 10))
    assert copies.fit(l2="auto").l2 < 1e-3
    assert copies.with_rows(group=np.tile(np.arange(30, dtype=np.uint64), 10)).fit(l2="auto").l2 >= 0.1


def test_test_rows_have_no_say():
    case = random_case("logistic")
    assert case.fit(l2="auto").penalty_path == case.fit(l2="auto", test=random_case("logistic", 1).rows).penalty_path


@pytest.mark.parametrize("name", ["eight", "a tiny one", "a huge one"])
def test_few_or_unequal_groups_choose_as_well_as_single_rows(name):
    case = random_case("linear", rows=33_000, dense=20, levels=(), signal=0.2)
    train, test = grouped(case.part(slice(32_000)), GROUP_SIZES[name]), case.part(slice(32_000, None))
    least = test.objective(train.with_rows(group=None).fit(l2="auto").weights, 0)
    fit = train.fit(l2="auto")
    assert fit.penalty_path and not fit.notices
    assert test.objective(fit.weights, 0) <= 1.003 * least


def test_a_fifth_that_has_all_of_a_class_gives_way_to_the_next():
    case = random_case("logistic", rows=20_000, levels=()).with_rows(group=np.arange(20_000))
    assert case.with_rows(label=1.0 * (folds.positions(case.rows, 0) < 0.01)).fit(l2="auto").penalty_path


@pytest.mark.parametrize("early", [1, 170, 999])
def test_two_times_are_enough_however_the_rows_share_them(early):
    assert random_case("linear", rows=1000).with_rows(time=1.0 * (np.arange(1000) >= early)).fit(l2="auto").penalty_path


@pytest.mark.parametrize(("field", "by_class"), [("group", False), ("time", False), ("group", True)])
def test_where_nothing_can_be_held_out_the_fit_says_so(field, by_class):
    case = random_case("logistic")
    fit = case.with_rows(**{field: case.rows.label * by_class}).fit(l2="auto")
    assert (fit.l2, fit.penalty_path, fit.converged) == (1 / 200, [], True)
    (notice,) = fit.notices
    assert notice.startswith("model.l2: auto could hold out no rows, and took 1 / rows = 0.005.") and field in notice
    assert not case.with_rows(**{field: np.zeros(200)}).fit(l2=0.1).notices


def test_the_path_of_a_hinge_ends_at_the_hard_margin():
    case = random_case("hinge", levels=())
    case = case.with_rows(dense=case.rows.dense + 8 * case.rows.label[:, None] * [1, 0, 0, 0, 0])
    last = case.fit(l2="auto").penalty_path[-1]["l2"]
    assert last >= 1e-4, "the lowest that it would try is 1e-6"
    np.testing.assert_allclose(flat(case.fit(l2=last / 100).weights), flat(case.fit(l2=last).weights), atol=1e-3)
