"""The metrics of counts and amounts, with the Lorenz curve and the deciles."""

import operator
from functools import reduce

import numpy as np
import pytest
from made_up_models import predictions
from sklearn import metrics

from tfx_linear.checks.evaluation.scoring import metric_sums

POWERS = {"poisson": 1, "tweedie": 1.5, "gamma": 2}


def scored(model, rows=3000, seed=0, scale=1):
    """The rate, its prediction, the weight and the exposure."""
    random = np.random.default_rng(seed)
    mean, weight = np.exp(random.normal(-1, 0.7, rows)), random.uniform(0.5, 2, rows)
    exposure = np.ones(rows) if model == "gamma" else random.uniform(0.1, 1, rows)
    total = random.gamma(2, mean / 2) if model == "gamma" else 1.0 * random.poisson(mean * exposure)
    total = random.gamma(2 * total, 0.5) if model == "tweedie" else total
    return scale * total / exposure, scale * mean, weight, exposure


def summed(model, rate, mean, weight, exposure, parts=7):
    answers, pieces = predictions(model, np.log(mean)), np.array_split(np.argsort(rate), parts)
    sums = (metric_sums(rate[i], answers.take(i), (weight * exposure)[i], exposure[i]) for i in pieces)
    return reduce(operator.add, sums)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("model", POWERS)
def test_the_metrics_are_scikit_learns_though_some_parts_are_all_zero(model):
    rate, mean, weight, exposure = rows = scored(model)
    both, order = weight * exposure, np.argsort(mean)
    options = {"sample_weight": both, "power": POWERS[model]}
    x, y = (np.r_[0, np.cumsum(one[order])] / one.sum() for one in (both, both * rate))
    assert summed(model, *rows).metrics() == pytest.approx(
        {
            "deviance": metrics.mean_tweedie_deviance(rate, mean, **options) * both.sum() / weight.sum(),
            "d2": metrics.d2_tweedie_score(rate, mean, **options),
            "gini": 1 - 2 * metrics.auc(x, y),
            "mae": metrics.mean_absolute_error(rate, mean, sample_weight=both),
            "rmse": metrics.root_mean_squared_error(rate, mean, sample_weight=both),
        }
    )


@pytest.mark.parametrize("model", POWERS)
def test_intervals_cover_the_truth_about_95_times_in_100(model):
    truth = summed(model, *scored(model, 400_000, seed=1000), parts=1).metrics()
    intervals = [summed(model, *scored(model, seed=seed), parts=2).intervals() for seed in range(300)]
    for name in ("deviance", "d2", "gini", "mae"):
        assert 0.9 <= np.mean([one[name][0] <= truth[name] <= one[name][1] for one in intervals]) <= 0.99, name


@pytest.mark.parametrize("model", POWERS)
def test_the_interval_of_d2_depends_neither_on_the_unit_nor_on_the_parts(model):
    whole = summed(model, *scored(model), parts=1).intervals()["d2"]
    assert summed(model, *scored(model, scale=1e9)).intervals()["d2"] == pytest.approx(whole)


def test_deciles_have_equal_exposure_and_errors_that_fit():
    rate, mean, weight, exposure = rows = scored("poisson", 50_000)
    lorenz, both = summed("poisson", *rows).lorenz, weight * exposure
    deciles, curve = lorenz.deciles(), lorenz.curve(400)
    assert [one.exposure for one in deciles] == pytest.approx([both.sum() / 10] * 10)
    assert np.mean([one.observed for one in deciles]) == pytest.approx(np.average(rate, weights=both))
    assert np.mean([one.predicted for one in deciles]) == pytest.approx(np.average(mean, weights=both))
    assert np.all(np.diff([one.predicted for one in deciles]) > 0)
    assert 0.4 < np.std([(one.observed - one.predicted) / one.error for one in deciles]) < 1.7
    assert 1 - 2 * metrics.auc(curve["exposure"], curve["label"]) == pytest.approx(lorenz.gini(), abs=1e-4)


@pytest.mark.filterwarnings("error")
def test_a_constant_ranks_nothing_and_rows_without_claims_have_no_d2():
    rate, mean, weight, exposure = scored("poisson")
    flat = summed("poisson", rate, np.full(3000, 0.4), weight, exposure)
    assert flat.metrics()["gini"] == pytest.approx(0) and np.ptp([one.observed for one in flat.lorenz.deciles()]) < 1e-9
    empty = summed("poisson", 0 * rate, mean, weight, exposure)
    assert empty.metrics().keys() == empty.intervals().keys() == {"deviance", "mae", "rmse"}
    assert empty.lorenz.curve(400) == {}
