import numpy as np
import pytest

from tfx_linear.data.hashing import hash_integers
from tfx_linear.models import Rows, Weights, family_of
from tfx_linear.models.smoothing.trial import gain_of_curves
from tfx_linear.spec import ModelSpec


def gain(bend, rows, seed):
    random = np.random.default_rng(seed)
    dense = random.normal(size=(rows, 4))
    label = dense[:, 0] + bend * np.abs(dense[:, 2]) + random.normal(size=rows)
    intercept, *slopes = np.linalg.lstsq(np.c_[np.ones(rows), dense], label)[0]
    sample = Rows(dense, np.zeros((rows, 0), np.int32), label, group=hash_integers(np.arange(rows, dtype=np.uint64)))
    return gain_of_curves(family_of(ModelSpec(type="linear")), sample, Weights(np.c_[slopes], np.array([intercept])), 4)


@pytest.mark.parametrize(("bend", "rows"), [(1, 800), (0.5, 5000)])
def test_a_bend_is_named_with_most_of_its_gain(bend, rows):
    whole = 1 - 1 / (1 + bend**2 * (1 - 2 / np.pi))
    for seed in range(5):
        share, column = gain(bend, rows, seed)
        assert column == 2
        assert 0.4 * whole < share < 1.3 * whole


@pytest.mark.parametrize("rows", [100, 300, 5000])
def test_straight_lines_get_no_advice(rows):
    assert [gain(0, rows, seed) for seed in range(30)] == [None] * 30
