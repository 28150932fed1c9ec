import operator
from functools import reduce

import numpy as np
import pytest
from made_up_models import counts_model, predictions
from scipy import optimize, special
from sklearn import metrics

from tfx_linear.checks.evaluation.scoring import metric_sums
from tfx_linear.checks.metrics.catalog import METRICS
from tfx_linear.checks.metrics.null_loss import NullLoss
from tfx_linear.checks.metrics.ranking import Ranking
from tfx_linear.models import family_of
from tfx_linear.spec import ModelSpec
from tfx_linear.spec.model_types import MODEL_TYPES


def sums_in_parts(label, answers, weight):
    parts = np.array_split(np.arange(len(label)), 7)
    return reduce(operator.add, (metric_sums(label[rows], answers.take(rows), weight[rows]) for rows in parts))


def classified(classes, model_type, rows=600, seed=0):
    random = np.random.default_rng(seed)
    label = random.choice(classes, rows, p=special.softmax(-np.arange(classes)))
    scores = random.normal(size=(rows, classes)) + np.eye(classes)[label]
    scores = (scores * 8).round() / 8 if classes == 2 else scores  # Ties that are exact in any arithmetic.
    if model_type != "softmax" and classes == 2:
        scores = scores[:, 1] - scores[:, 0]
    return label, predictions(model_type, scores), random.uniform(0, 3, rows)


@pytest.mark.parametrize(("classes", "model_type"), [(2, "logistic"), (2, "softmax"), (4, "softmax")])
def test_class_metrics_are_scikit_learns(classes, model_type):
    label, answers, weight = classified(classes, model_type)
    options = {"sample_weight": weight, "average": "binary" if classes == 2 else "macro"}
    ranked = answers.margin() if classes == 2 else answers.probabilities
    assert sums_in_parts(label, answers, weight).metrics() == pytest.approx(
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
    found = sums_in_parts(label, predictions("linear", guess), weight).metrics()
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
    truth = metric_sums(*classified(2, "logistic", rows=400_000, seed=1000)).metrics()
    intervals = [metric_sums(*classified(2, "logistic", seed=seed)).intervals() for seed in range(400)]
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

    best = optimize.minimize(loss, np.zeros(answers.raw_scores.shape[1]), method="Powell", tol=1e-10).fun
    found = null_loss_in_parts(model, classes, label, weight * class_weights[label])
    assert found == pytest.approx(best, 1e-5)


def null_loss_in_parts(model, classes, label, weight):
    parts = np.array_split(np.arange(len(label)), 7)
    return reduce(operator.add, (NullLoss.of(family_of(model), classes, label[i], weight[i]) for i in parts)).value


def test_the_constants_squared_error_is_half_the_variance_also_far_from_zero():
    random = np.random.default_rng(0)
    noise, weight = np.sort(random.normal(size=500)), random.uniform(0, 3, 500)
    found = null_loss_in_parts(ModelSpec(type="linear"), 0, 1e9 + noise, weight)
    assert found == pytest.approx(np.cov(noise, aweights=weight, bias=True) / 2, rel=1e-6)


@pytest.mark.filterwarnings("error")
def test_the_constant_of_a_log_link_has_the_null_deviance_though_some_parts_are_all_zero(monkeypatch):
    random = np.random.default_rng(0)
    label, weight = np.sort(1.0 * random.poisson(0.8, 700)), random.uniform(0, 3, 700)
    weight[400:500] = 0
    mean = np.full(700, np.average(label, weights=weight))
    found = null_loss_in_parts(counts_model(monkeypatch), 0, label, weight)
    assert found == pytest.approx(metrics.mean_poisson_deviance(label, mean, sample_weight=weight) / 2, rel=1e-12)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("model_type", "classes", "label"), [("linear", 0, 0.1), ("logistic", 2, 1), ("svm", 3, 0)])
def test_the_constant_of_equal_labels_has_no_loss_at_all(model_type, classes, label):
    weight = np.random.default_rng(0).uniform(0, 3, 100)
    assert null_loss_in_parts(ModelSpec(type=model_type), classes, np.full(100, label), weight) == 0


@pytest.mark.parametrize("name", MODEL_TYPES)
def test_each_metric_of_a_model_type_is_measured_and_described(name):
    kind, family = MODEL_TYPES[name], family_of(ModelSpec(type=name))
    label = np.array([0, 1, 1]) if family.has_classes else np.array([1.0, 2.0, 4.0])
    found = metric_sums(label, predictions(name, np.ones((3, family.outputs(2)))), np.ones(3)).metrics()
    assert set(kind.metrics) <= found.keys() & METRICS.keys()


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
    answers = predictions("linear", guess * scale)
    with np.errstate(over="ignore", invalid="ignore"):  # In the error of the squared error, which R² does not use.
        found = sums_in_parts(label * scale, answers, weight).intervals()["r2"]
    assert found == pytest.approx((low, high), abs=(high - low) / 3)
