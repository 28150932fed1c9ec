import numpy as np
import pytest

from tfx_linear.models.design.backends import products


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(
    ("count", "width", "outputs"), [(0, 300, 3), (7, 0, 2), (1000, 300, 3), (2345, 300, 3), (500, 784, 10), (90, 4, 9)]
)
def test_rows_in_tiles_and_those_left_over_give_the_plain_products(count, width, outputs, dtype, order):
    random = np.random.default_rng(0)
    # Small whole numbers, whose sums are exact in any order.
    rows, weights, values = (
        random.integers(-3, 4, shape).astype(dtype, order)
        for shape in [(count, width), (width, outputs), (count, outputs)]
    )
    np.testing.assert_array_equal(products.times(rows, weights), rows @ weights, strict=True)
    np.testing.assert_array_equal(products.transposed_times(rows, values), rows.T @ values, strict=True)
    np.testing.assert_array_equal(products.sums_of_squares(rows, values[:, 0]), values[:, 0] @ rows**2)
