from dataclasses import replace

import numpy as np
import pytest
from models.cases import flat, random_case

from tfx_linear.models import family_of, row_scores
from tfx_linear.models.design.folds import positions
from tfx_linear.models.intervals.held_out import HeldOut
from tfx_linear.models.intervals.interval import PredictionInterval

ADAM = {"solver": "adam", "steps": 30, "batch_size": "all"}


def held_out(case, fit):
    return HeldOut.of([(case.rows, np.ones(len(case.rows)))], fit.fold_fits, 0)


@pytest.mark.parametrize(
    ("kind", "keys"),
    [
        ("gamma", {"l2": "auto"}),
        ("poisson", {"l2": 0, "errors": "robust", "inference": True, "clustered": True}),
        ("tweedie", {"train": ADAM}),
    ],
)
def test_the_served_weights_are_those_without_the_key(kind, keys):
    case = random_case(kind, groups=40)
    plain, fit = case.fit(**keys), case.fit(**keys, interval=0.9)
    np.testing.assert_allclose(flat(fit.weights), flat(plain.weights), rtol=1e-9, atol=1e-12)
    assert (fit.l2, fit.notices, len(fit.fold_fits), plain.fold_fits) == (plain.l2, plain.notices, 5, [])
    if fit.inference:
        np.testing.assert_allclose(fit.inference.covariance, plain.inference.covariance, atol=1e-12)


@pytest.mark.parametrize("train", [None, ADAM])
def test_a_fold_is_fitted_as_its_other_groups_alone_would_be(train):
    case = random_case("gamma", groups=10, weighted=False)
    fit, position = case.fit(train, interval=0.9), positions(case.rows, 0)
    assert sorted(held_out(case, fit).label) == sorted(case.rows.label)
    fold = fit.fold_fits[1]
    is_held = (fold.start <= position) & (position < fold.stop)
    assert len(set(case.rows.group[is_held])) == 2 and is_held.sum() == 40
    np.testing.assert_allclose(flat(fold.weights), flat(case.part(~is_held).fit(train).weights), atol=1e-4)


def test_under_a_time_split_only_the_latest_rows_are_held_out():
    case = random_case("gamma").with_rows(time=np.arange(200.0))
    np.testing.assert_array_equal(held_out(case, case.fit(interval=0.9)).label, case.rows.label[160:])


def test_one_group_leaves_nothing_to_hold_out():
    case = random_case("gamma", groups=1)
    assert not len(held_out(case, case.fit(interval=0.9)).label)


@pytest.mark.parametrize("l2", [0, 1e-4])
def test_a_table_wider_than_long_is_not_given_the_residuals_of_its_own_rows(l2):
    whole = random_case("linear", rows=3300, dense=400, signal=0.1)
    case, test = whole.part(slice(300)), whole.part(slice(300, None)).rows
    fit, family = case.fit(l2=l2, interval=0.9), family_of(case.model(interval=0.9))
    assert np.std(row_scores(case.rows, fit.weights)[:, 0] - case.rows.label) < 0.01
    ends = PredictionInterval.calibrated(held_out(case, fit), family).served(family, row_scores(test, fit.weights))
    assert np.mean((ends["low"] <= test.label) & (test.label <= ends["high"])) > 0.75


def test_held_out_rows_get_their_totals_and_weights_back():
    case = random_case("poisson", weighted=True, groups=50)
    exposure, fits = np.linspace(0.5, 2, 200), case.fit(interval=0.9).fold_fits
    rates = replace(case.rows, label=case.rows.label / exposure, weight=case.rows.weight * exposure)
    found, plain = HeldOut.of([(rates, exposure)], fits, 0), HeldOut.of([(case.rows, np.ones(200))], fits, 0)
    np.testing.assert_allclose(found[:3], plain[:3])
