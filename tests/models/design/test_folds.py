import numpy as np
import pytest
from models.cases import GROUP_SIZES, from_arrays, grouped, random_case

from tfx_linear.models.design import folds
from tfx_linear.models.design.blocks import take


def test_few_distinct_rows_still_fall_evenly_into_folds():
    positions = folds.positions(from_arrays("logistic", np.zeros((5000, 1)), np.arange(5000) % 2).rows, 0)
    np.testing.assert_allclose(np.bincount((5 * positions).astype(int)), 1000, rtol=0.1)


def folds_of(parts, seed):
    return folds.cut([folds.summary(rows, folds.positions(rows, seed)) for rows in parts])


@pytest.mark.parametrize("sizes", GROUP_SIZES.values(), ids=GROUP_SIZES)
def test_no_fold_of_groups_is_empty_or_depends_on_who_has_a_row(sizes):
    rows = grouped(random_case("linear", rows=sum(sizes)), sizes).rows
    for seed in range(12):
        found, position = folds_of([rows], seed), folds.positions(rows, seed)
        held = [np.count_nonzero((position >= low) & (position < high)) for low, high in found.intervals]
        assert len(held) == min(5, len(sizes)) and min(held) > 0 and sum(held) == len(rows)
        assert found.wanted == (1 if max(sizes) == 4 else 5)
        assert abs(held[0] - len(rows) / 5) <= max(*sizes, 50)
        for mask in (np.arange(len(rows)) < 7, rows.group % 3 == 0):
            assert folds_of([take(rows, mask), take(rows, ~mask)], seed) == found
