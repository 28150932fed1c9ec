import numpy as np
import pytest

from tfx_linear.checks.metrics.regression import RegressionSums
from tfx_linear.data.examples import RowKeys
from tfx_linear.pipeline.experiments.folds import FoldPlan
from tfx_linear.pipeline.experiments.yardstick import jackknife_margin, without_each
from tfx_linear.spec import InputError


def keys_of(groups, time=None):
    return RowKeys(np.arange(len(groups), dtype=np.uint64), np.asarray(groups, np.uint64), time)


def test_folds_are_even_and_keep_groups_whole():
    keys = keys_of(np.random.default_rng(0).integers(0, 500, 5000))
    plan = FoldPlan.of(keys, 4, seed=0)
    for parts in (plan.fold_of(keys), plan.block_of(keys)):
        assert len({*zip(keys.group, parts, strict=True)}) == 500
    assert np.bincount(plan.fold_of(keys)) == pytest.approx([1250] * 4, abs=25)
    assert np.array_equal(plan.is_learned(2, keys), ~plan.is_scored(2, keys))
    assert not np.array_equal(FoldPlan.of(keys, 4, seed=1).fold_of(keys), plan.fold_of(keys))


@pytest.mark.parametrize("seed", range(5))
def test_a_huge_group_leaves_no_fold_empty(seed):
    keys = keys_of([0] * 1000 + [1, 2, 3, 4])
    assert sorted(np.bincount(FoldPlan.of(keys, 5, seed).fold_of(keys))) == [1, 1, 1, 1, 1000]
    with pytest.raises(InputError, match="only 5 groups"):
        FoldPlan.of(keys, 6, seed)


def test_a_period_is_scored_by_all_earlier_rows_and_no_later_one():
    time = np.random.default_rng(0).permutation(np.repeat(np.arange(12.0), 10))
    plan = FoldPlan.of(keys := keys_of(np.arange(120), time), 3, seed=0)
    for period, start in enumerate((3, 6, 9)):
        assert {*time[plan.is_scored(period, keys)]} == {start, start + 1, start + 2}
        assert {*time[plan.is_learned(period, keys)]} == {*range(start)}


def test_the_interval_holds_the_true_difference_where_rows_go_together():
    """Two predictions with the same expected error, which each group of 20 rows shares."""
    random, groups, covered = np.random.default_rng(0), np.repeat(np.arange(60), 20), 0
    block_of = FoldPlan.of(keys := keys_of(groups), 5, seed=0).block_of(keys)
    for _ in range(100):
        errors = random.normal(size=(2, 60))[:, groups]
        first, second = (
            without_each(
                [RegressionSums.of(its := error[block_of == at], 0 * its, 0 * its + 1) for at in range(30)], "mse"
            )
            for error in errors
        )
        covered += abs(np.mean(errors[0] ** 2 - errors[1] ** 2)) <= jackknife_margin(first - second)
    assert 89 <= covered <= 99
