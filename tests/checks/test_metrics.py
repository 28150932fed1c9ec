import operator
from functools import reduce

import numpy as np
import pytest
from scipy import optimize, special, stats
from sklearn import metrics

from tfx_linear.checks import verdict
from tfx_linear.checks.comparison import Comparison, Standing
from tfx_linear.checks.metrics import Mean, Tally
from tfx_linear.checks.ranking import Ranking
from tfx_linear.checks.trend import decline
from tfx_linear.models import family_of
from tfx_linear.serving.scorer import Predictions
from tfx_linear.spec import ModelSpec


def tally_in_parts(label, answers, weight):
    parts = np.array_split(np.arange(len(label)), 7)
    return reduce(operator.add, (Tally.of(label[rows], answers.take(rows), weight[rows]) for rows in parts))


def classified(classes, model_type, rows=600, seed=0):
    random = np.random.default_rng(seed)
    label = random.choice(classes, rows, p=special.softmax(-np.arange(classes)))
    scores = random.normal(size=(rows, classes)) + np.eye(classes)[label]
    scores = (scores * 8).round() / 8 if classes == 2 else scores  # Ties that are exact in any arithmetic.
    if model_type != "softmax" and classes == 2:
        scores = (scores[:, 1] - scores[:, 0])[:, None] * [-1, 1]
    family = family_of(ModelSpec(type=model_type))
    return label, Predictions(family, scores[:, -family.outputs(classes) :]), random.uniform(0, 3, rows)


@pytest.mark.parametrize(("classes", "model_type"), [(2, "logistic"), (2, "softmax"), (4, "softmax")])
def test_class_metrics_are_scikit_learns(classes, model_type):
    label, answers, weight = classified(classes, model_type)
    options = {"sample_weight": weight, "average": "binary" if classes == 2 else "macro"}
    ranked = answers.margin() if classes == 2 else answers.probabilities
    assert tally_in_parts(label, answers, weight).metrics() == pytest.approx(
        {
            "accuracy": metrics.accuracy_score(label, answers.prediction, sample_weight=weight),
            "log_loss": metrics.log_loss(label, answers.probabilities, sample_weight=weight),
            "auc": metrics.roc_auc_score(label, ranked, sample_weight=weight, multi_class="ovr"),
            "precision": metrics.precision_score(label, answers.prediction, **options),
            "recall": metrics.recall_score(label, answers.prediction, **options),
            "f1": metrics.f1_score(label, answers.prediction, **options),
        },
        rel=1e-6,
    )


def test_number_metrics_are_scikit_learns_also_far_from_zero():
    random = np.random.default_rng(0)
    label, weight = 1e9 + random.normal(size=500), random.uniform(0, 3, 500)
    guess = label + random.normal(size=500) / 2
    found = tally_in_parts(label, Predictions(family_of(ModelSpec(type="linear")), guess[:, None]), weight).metrics()
    assert found == pytest.approx(
        {
            "mse": metrics.mean_squared_error(label, guess, sample_weight=weight),
            "rmse": metrics.root_mean_squared_error(label, guess, sample_weight=weight),
            "mae": metrics.mean_absolute_error(label, guess, sample_weight=weight),
            "r2": metrics.r2_score(label, guess, sample_weight=weight),
        },
        rel=1e-6,
    )


def test_intervals_cover_the_truth_about_95_times_in_100():
    truth = Tally.of(*classified(2, "logistic", rows=400_000, seed=1000)).metrics()
    intervals = [Tally.of(*classified(2, "logistic", seed=seed)).intervals() for seed in range(400)]
    for name, value in truth.items():
        assert 0.91 <= np.mean([one[name][0] <= value <= one[name][1] for one in intervals]) <= 0.995, name


def test_a_pooled_ranking_keeps_the_auc_of_a_rare_class():
    random = np.random.default_rng(0)
    positive = random.random(100_000) < 0.002
    scores = random.normal(size=100_000) + positive
    parts = (Ranking.of(scores[i::10], positive[i::10], np.ones(10_000), capacity=2000) for i in range(10))
    ranking = reduce(operator.add, parts)
    assert len(ranking.scores) <= 2001
    assert ranking.auc() == pytest.approx(metrics.roc_auc_score(positive, scores), abs=1e-3)


@pytest.mark.parametrize(
    ("classes", "model"),
    [
        (2, {"type": "logistic"}),
        (3, {"type": "softmax"}),
        (2, {"type": "svm"}),
        (3, {"type": "svm"}),
        (3, {"type": "svm", "loss": "squared_hinge"}),
    ],
)
def test_the_constant_is_the_best_one(classes, model):
    model, class_weights = ModelSpec(**model), np.arange(1.0, classes + 1)
    label, answers, weight = classified(classes, model.type)

    def loss(constant):
        return np.average(
            family_of(model).row_losses(label, np.tile(constant, (600, 1))), weights=weight * class_weights[label]
        )

    best = optimize.minimize(loss, np.zeros(answers.own_scores().shape[1]), method="Powell", tol=1e-10).fun
    assert verdict.constant_loss(model, Tally.of(label, answers, weight), class_weights) == pytest.approx(best, 1e-5)


def compare(excess, live=0.5):
    ones = np.ones(len(excess))
    return Comparison.of(Mean.of(live * ones, ones), Mean.of(excess, ones), True, 0.69, True)


@pytest.mark.parametrize("seed", range(20))
def test_the_comparison_is_a_one_sided_paired_t_test(seed):
    excess = np.random.default_rng(seed).normal(0.08, 0.3, 40)
    assert compare(excess).is_worse == (stats.ttest_1samp(excess, 0, alternative="greater").pvalue < 0.05)


def test_a_trifle_is_a_tie_and_few_rows_are_said_to_be_few():
    noise = np.random.default_rng(0).normal(0, 0.01, 100_000)
    assert "ties" in str(compare(noise + 0.004))
    assert "worse" in str(compare(noise + 0.006))
    assert "better" in str(compare(noise - 0.006))
    assert "too few" in str(compare(noise[:10]))
    assert not compare(np.array([5.0])).is_worse


def test_a_requirement_is_a_floor_or_a_ceiling():
    found = {"accuracy": 0.8, "log_loss": 0.4}
    assert verdict.missed_requirements({"accuracy": 0.8, "log_loss": 0.4}, found) == []
    assert verdict.missed_requirements({"accuracy": 0.9, "log_loss": 0.3}, found) == [
        "evaluate.require.accuracy: must be at least 0.9, and is 0.8",
        "evaluate.require.log_loss: must be at most 0.3, and is 0.4",
    ]


@pytest.mark.parametrize("scale", [1e-100, 1, 1e100])
@pytest.mark.parametrize("tail", [0.1, 1.5])
def test_the_interval_of_r2_is_about_a_bootstraps(tail, scale):
    random = np.random.default_rng(0)
    guess = np.sort(random.lognormal(0, tail, 3000))
    label, weight = guess * random.lognormal(0, tail / 4, 3000), random.uniform(1, 2, 3000)
    draws = random.integers(0, 3000, (400, 3000))
    low, high = np.quantile(
        [metrics.r2_score(label[rows], guess[rows], sample_weight=weight[rows]) for rows in draws], [0.025, 0.975]
    )
    answers = Predictions(family_of(ModelSpec(type="linear")), guess[:, None] * scale)
    with np.errstate(over="ignore", invalid="ignore"):  # In the error of the squared error, which R² does not use.
        found = tally_in_parts(label * scale, answers, weight).intervals()["r2"]
    assert found == pytest.approx((low, high), abs=(high - low) / 3)


def objection(excess, rows, score, width=0.05):
    candidate, intervals = Standing(rows, {"auc": score}), {"auc": (score - width, score + width)}
    return compare(excess).objection(candidate, intervals, Standing(4000, {"auc": 0.85}))


def test_without_evidence_the_live_model_stays_unless_data_and_score_are_as_they_were():
    few = np.random.default_rng(0).normal(0, 0.2, 12)
    assert objection(few, 4000, 0.84) is None
    assert "learned from 48 rows, where the live one had 4,000" in objection(few, 48, 0.9)
    assert "learned from 48 rows" in objection(few - 0.3, 48, 0.9)
    assert "auc is 0.600, and the live one had 0.850" in objection(few, 4000, 0.6)
    assert "trained on all the test rows" in objection(few[:0], 4000, 0.6)


def test_a_model_of_fewer_rows_passes_once_it_is_shown_to_be_as_good():
    noise = np.random.default_rng(0).normal(0, 0.1, 5000)
    assert objection(noise, 1000, 0.85) is None
    assert "does not show" in objection(noise[:60], 1000, 0.85)


def sinking(scores):
    *earlier, last = scores
    runs = [(run, {"auc": score}) for run, score in enumerate(earlier, 1)]
    return decline({"auc": last}, {"auc": (last - 0.02, last + 0.02)}, {"auc": 0.5}, runs)


def test_a_slow_decline_is_named_and_noise_is_not():
    nights = np.linspace(0.91, 0.62, 25)
    assert "auc has fallen from 0.898 in run 2 to 0.620" in sinking(nights)
    assert [bool(sinking(nights[:count])) for count in (1, 3, 8)] == [False, False, True]
    assert sinking([0.85, 0.84, 0.95, 0.85, 0.86, 0.83]) is None
