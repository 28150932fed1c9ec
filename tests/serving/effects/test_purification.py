import numpy as np
import pytest

from tfx_linear.serving.effects.purification import margins


@pytest.mark.parametrize("closeness", [1e3, 2, 0.3])
def test_what_is_left_has_no_mean_at_any_level_even_where_the_columns_go_together(closeness):
    random = np.random.default_rng(0)
    a = random.integers(0, 64, 20_000)
    b = np.clip(a + random.normal(0, closeness, len(a)), 0, 63).round().astype(int)
    codes, counts = np.unique(np.c_[a, b], axis=0, return_counts=True)
    shares, values = counts / len(a), random.normal(size=(len(codes), 3)) * [1, 1e6, 0]
    values -= shares @ values
    first, second = margins(codes, [65, 65], values, shares)
    left = (values - first[codes[:, 0]] - second[codes[:, 1]]) / [1, 1e6, 1]
    for code in codes.T:
        for output in left.T:
            np.testing.assert_allclose(np.bincount(code, shares * output), 0, atol=1e-11)
    assert not first[64].any() and not first[:, 2].any()


def test_a_copy_of_a_column_gets_half():
    values = np.array([[-3.0], [1.0]])
    found = margins(np.array([[0, 0], [1, 1]]), [2, 2], values, np.array([0.25, 0.75]))
    np.testing.assert_allclose(found, [values / 2, values / 2])
