import numpy as np
import pytest

from tfx_linear.features.search.knots import knots, steps


def test_few_values_get_a_level_each_under_their_own_names():
    values = np.sort(np.repeat([0.1, 0.2, 0.3, 25, 26], 7))
    factor = steps("a", "a", values, knots(values, 256), is_date=False, incomplete=True)
    assert factor.levels == ["0.1", "0.2", "0.3", "25", "26", ""]
    assert factor.edges == [0.15, 0.25, 13, 25.5]


@pytest.mark.parametrize("code", [-999, 0, 99999])
def test_a_common_value_stands_alone(code):
    values = np.sort(np.r_[np.random.default_rng(0).normal(size=10_000), [code] * 100])
    levels = np.searchsorted(edges := knots(values, 256), values, side="right")
    assert set(values[levels == levels[values == code][0]]) == {code}
    assert 200 < len(edges) < 270


@pytest.mark.parametrize("size", [1e-300, 1e-9, 1, 1e15, 1e150])
def test_edges_rise_and_part_neighbours_at_any_scale(size):
    values = np.sort(np.r_[np.random.default_rng(0).normal(size=50), 1, np.nextafter(1, 2)] * size)
    distinct = np.unique(values)
    assert np.searchsorted(knots(values, 256), distinct, side="right").tolist() == list(range(len(distinct)))


def test_float32_moves_no_value_across_an_edge():
    values = np.arange(1, 200) / 10
    edges = knots(values, 256)
    np.testing.assert_array_equal(*(np.searchsorted(edges, one) for one in (values, values.astype(np.float32))))
