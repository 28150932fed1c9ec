import numpy as np
import pytest
import tensorflow as tf

from tfx_linear.models import row_losses
from tfx_linear.models.losses import LOSSES, RoundedHinge, loss_of
from tfx_linear.spec.keys import ModelSpec

STEP = 1e-6
ALL = {**LOSSES, "rounded_hinge": RoundedHinge(np.float64(0.7))}


@pytest.fixture
def point():
    random = np.random.default_rng(0)
    return np.eye(3)[random.integers(0, 3, 50)], 2 * random.normal(size=(50, 3)), random.normal(size=(50, 3))


def difference(function, target, score, change):
    return (function(target, score + STEP * change) - function(target, score - STEP * change)).numpy() / (2 * STEP)


@pytest.mark.parametrize("loss", ALL.values(), ids=ALL)
def test_slope_and_curvature_match_finite_differences(loss, point):
    target, score, change = map(tf.constant, point)
    expected_slope = difference(loss.value, target, score, change).sum(axis=1)
    np.testing.assert_allclose(np.sum(loss.slope(target, score) * change, axis=1), expected_slope, atol=1e-7)
    expected_change = difference(loss.slope, target, score, change)
    np.testing.assert_allclose(loss.slope_change(target, score, change), expected_change, atol=1e-7)
    first = difference(loss.slope, target, score, np.array([1.0, 0, 0]))[:, 0]
    np.testing.assert_allclose(loss.curvature(target, score)[:, 0], first, atol=1e-7)


@pytest.mark.parametrize("loss", ALL.values(), ids=ALL)
def test_huge_scores_stay_finite(loss, point):
    target, score = tf.constant(point[0]), tf.constant(point[1] * 1e6)
    assert all(np.isfinite(part(target, score)).all() for part in (loss.value, loss.slope, loss.curvature))


@pytest.mark.parametrize(
    ("keys", "outputs"),
    [
        ({"type": "linear"}, 1),
        ({"type": "logistic"}, 1),
        ({"type": "softmax"}, 3),
        ({"type": "svm"}, 1),
        ({"type": "svm"}, 3),
        ({"type": "svm", "loss": "squared_hinge"}, 3),
    ],
)
def test_row_losses_are_the_losses_that_are_minimised(keys, outputs, point):
    model, target, score = ModelSpec(**keys), point[0][:, :outputs], point[1][:, :outputs]
    label = target.argmax(axis=1) if outputs > 1 else target[:, 0]
    expected = np.sum(loss_of(model).value(tf.constant(target), tf.constant(score)), axis=1)
    np.testing.assert_allclose(row_losses(model, label, score), expected, atol=1e-12)
