import numpy as np
import pytest
import tensorflow as tf

from tfx_linear.models.duals import DUALS


@pytest.mark.parametrize("kind", DUALS)
def test_a_dual_settles_on_the_slope_and_its_tangent_stays_under_the_loss(kind):
    random, loss, dual = np.random.default_rng(0), kind(), DUALS[kind](kind())
    target, size = tf.constant(np.eye(3)[random.integers(0, 3, 50)]), random.uniform(1, 3, (50, 3))
    score, elsewhere = tf.constant(2 * random.normal(size=(2, 50, 3)))
    current = dual.start(1e6 * elsewhere)  # An outlier's score.
    for _ in range(500):
        current = dual.step(target, current, score, size)
    slope = dual.slope(target, current)
    np.testing.assert_allclose(slope, loss.slope(target, score), atol=1e-12)
    np.testing.assert_allclose(dual.tangent(target, slope, score), loss.value(target, score), atol=1e-12)
    for other in (slope, 0 * slope, 0.5 * dual.moved(target, slope, 10 * elsewhere)):
        for place in (score, elsewhere, 100 * elsewhere):
            assert np.all(dual.tangent(target, other, place) <= loss.value(target, place) + 1e-12)
