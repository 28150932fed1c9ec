import numpy as np
import pytest
import tensorflow as tf

from tfx_linear.models.duals import DUALS


def rows_of_three_classes():
    random = np.random.default_rng(0)
    return tf.constant(np.eye(3)[random.integers(0, 3, 50)]), *tf.constant(2 * random.normal(size=(2, 50, 3)))


@pytest.mark.parametrize("kind", [kind for kind in DUALS if kind.has_margin])
def test_the_dual_of_a_hinge_settles_on_its_slope(kind):
    (target, score, _), dual = rows_of_three_classes(), DUALS[kind](kind())
    current, size = 0 * score, np.random.default_rng(1).uniform(1, 3, (50, 3))
    for _ in range(500):
        current = dual.step(target, current, score, size)
    np.testing.assert_allclose(dual.slope(target, current), kind().slope(target, score), atol=1e-12)


@pytest.mark.parametrize("kind", DUALS)
def test_a_tangent_touches_the_loss_and_stays_under_it(kind):
    (target, score, elsewhere), loss, dual = rows_of_three_classes(), kind(), DUALS[kind](kind())
    slope = loss.slope(target, score)
    np.testing.assert_allclose(dual.tangent(target, slope, score), loss.value(target, score), atol=1e-12)
    for other in (slope, 0 * slope, 0.5 * dual.moved(target, slope, 10 * elsewhere)):
        for place in (score, elsewhere, 100 * elsewhere):
            assert np.all(dual.tangent(target, other, place) <= loss.value(target, place) + 1e-12)
