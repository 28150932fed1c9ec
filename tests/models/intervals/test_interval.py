"""Calibration on rows whose scores are given, judged on new rows of the same kind."""

import numpy as np
import pytest
import tensorflow as tf
from scipy import stats

from tfx_linear.models import family_of
from tfx_linear.models.intervals.held_out import HeldOut
from tfx_linear.models.intervals.interval import PredictionInterval
from tfx_linear.spec import InputError, ModelSpec


def family(kind, level=0.9):
    return family_of(ModelSpec(type=kind, interval=level))


def calibrated(kind, score, label, weight=1, exposure=1, level=0.9):
    """As it is read back from its file."""
    rows = HeldOut(*np.broadcast_arrays(score, label, weight * 1.0, exposure * 1.0))
    stored = PredictionInterval.calibrated(rows, family(kind, level)).model_dump_json()
    interval = PredictionInterval.model_validate_json(stored)

    def ends(score, exposure=1):
        score, exposure = np.broadcast_arrays(np.array(score, float), np.array(exposure, float))
        return tuple(interval.bounds(family(kind), score[:, None], exposure).values())

    ends.interval = interval
    return ends


@pytest.mark.parametrize("kind", ["linear", "gamma"])
@pytest.mark.parametrize("level", [0.8, 0.95])
def test_each_tail_has_its_share_in_each_fifth_under_skewed_noise_that_grows(kind, level):
    random = np.random.default_rng(0)
    score = random.uniform(1, 4, 120_000)
    if kind == "linear":
        label = score + score * (random.exponential(size=len(score)) - 1)
    else:
        label = np.exp(score) * random.gamma(score**2, 1 / score**2)
    low, high = calibrated(kind, score[:20_000], label[:20_000], level=level)(score[20_000:])
    for fifth in np.array_split(np.argsort(score[20_000:]), 5):
        tails = [np.mean(outside[fifth]) for outside in (label[20_000:] < low, label[20_000:] > high)]
        assert tails == pytest.approx([(1 - level) / 2] * 2, abs=0.015)


@pytest.mark.parametrize("rows", [19, 30, 100])
def test_few_rows_reach_the_level_on_average(rows):
    random = np.random.default_rng(0)
    ends = [calibrated("linear", np.zeros(rows), random.normal(size=rows))([0]) for _ in range(300)]
    assert 0.89 < np.mean([stats.norm.cdf(high) - stats.norm.cdf(low) for low, high in ends]) < 0.9 + 1.2 / rows


def test_a_biased_prediction_stays_inside_and_the_level_holds():
    label = np.random.default_rng(0).normal(2, 1, 5000)
    (low,), (high,) = calibrated("linear", np.zeros(5000), label)([0])
    assert low == 0 and np.mean((low <= label) & (label <= high)) == pytest.approx(0.9, abs=0.002)


def test_weights_count_as_repeated_rows():
    random = np.random.default_rng(0)
    weight = random.choice([1, 9], 40_000)
    label = random.normal(size=len(weight)) * weight
    weighted = calibrated("linear", np.zeros(len(weight)), label, weight)([0])
    np.testing.assert_allclose(np.ravel(weighted), np.quantile(np.repeat(label, weight), [0.05, 0.95]), rtol=0.005)


def test_scores_with_few_values_get_their_own_widths_in_numpy_and_tensorflow():
    random = np.random.default_rng(0)
    score = random.choice([1.0, 10.0], 20_000, p=[0.8, 0.2])
    ends = calibrated("linear", score, score * random.normal(1, 1, len(score)))
    low, high = ends(scores := [-5, 1, 4, 10, 1e6])
    np.testing.assert_allclose(high - low, 3.29 * np.array([1, 1, 4, 10, 10]), rtol=0.05)
    served = ends.interval.served(family("linear"), tf.constant(np.c_[scores]))
    np.testing.assert_allclose([served["low"], served["high"]], [low, high])


def test_too_few_rows_are_refused_with_the_level_that_they_allow():
    with pytest.raises(InputError, match="0.9 needs 19 held-out training rows, and 18 could.* the level to 0.89,"):
        calibrated("linear", np.zeros(18), np.arange(18.0))
    with pytest.raises(InputError, match="50 could be held out, which their unequal weights make worth 1\\."):
        calibrated("linear", np.zeros(50), np.arange(50.0), np.array([1e4, *[1] * 49]))


@pytest.mark.parametrize(
    "counts",
    [
        stats.poisson,
        lambda mean: stats.nbinom(2, 2 / (2 + mean)),
        lambda mean: stats.nbinom(mean / 4, 1 / 5),
    ],
    ids=["poisson", "variance by the square", "five times the variance"],
)
def test_counts_get_their_own_quantiles_also_at_a_new_exposure(counts):
    random = np.random.default_rng(0)
    score, exposure = random.uniform(-1, 3, 30_000), random.uniform(0.1, 2, 30_000)
    ends = calibrated("poisson", score, counts(np.exp(score) * exposure).rvs(random_state=random), exposure=exposure)
    score, exposure = np.array([-4, 0, 2, 2, 3]), np.array([1, 1, 0.5, 2, 5])
    found = np.array(ends(score, exposure))
    assert (found == found.round()).all()
    np.testing.assert_allclose(found, counts(np.exp(score) * exposure).ppf([[0.05], [0.95]]), rtol=0.04, atol=1)


def test_counts_that_vary_less_than_poissons_get_narrower_intervals():
    label = np.random.default_rng(0).binomial(1000, 0.8, 5000)
    ends = calibrated("poisson", np.full(5000, np.log(800)), label)([np.log(800)])
    np.testing.assert_allclose(np.ravel(ends), stats.binom(1000, 0.8).ppf([0.05, 0.95]), atol=2)


@pytest.mark.parametrize("kind", ["tweedie", "poisson"])
def test_totals_start_at_zero_where_zeros_are_common_and_narrow_with_exposure(kind):
    random = np.random.default_rng(0)

    def totals(score, exposure):
        return random.gamma(2 * random.poisson(exposure * np.exp(score / 2) / 30), 15 * np.exp(score / 2))

    score, exposure = random.uniform(3, 8, 40_000), random.uniform(0.1, 4, 40_000)
    ends = calibrated(kind, score, totals(score, exposure), exposure=exposure)
    for one, years in [(3, 0.1), (5, 1), (7, 2), (8, 4)]:
        expected = np.quantile(totals(np.full(200_000, one), years), [0.05, 0.95])
        np.testing.assert_allclose(np.ravel(ends([one], years)), expected, rtol=0.1)
    # At five times the greatest exposure that it has seen, it errs on the wide side.
    (low,), (high,), far = *ends([7], 20), totals(np.full(200_000, 7), 20)
    assert 0.9 < np.mean((low <= far) & (far <= high)) < 0.99


@pytest.mark.parametrize("kind", ["poisson", "tweedie"])
def test_extreme_rows_end_well(kind):
    label = np.append(np.random.default_rng(0).poisson(2, 999), 1e6)
    low, high = calibrated(kind, np.full(1000, np.log(2)), label)([0.7, 0.7, 0.7, -1e4, 1e4], [1, 0, np.nan, 1, 1e9])
    assert low[0] == 0 and 4 <= high[0] <= 6
    np.testing.assert_allclose([low[1:4], high[1:4]], [[0, np.nan, 0]] * 2, atol=1e-9)
    assert 0 <= low[4] <= high[4] < np.inf
