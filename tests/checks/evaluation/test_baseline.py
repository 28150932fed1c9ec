import numpy as np
import pytest
from made_up_models import keys_of

from tfx_linear.checks.evaluation.baseline import learned_ids, measure, obstacle
from tfx_linear.data.ids import Ids
from tfx_linear.data.schema.layout import Column, Layout, Origin
from tfx_linear.spec import ModelSpec


def layout(classes="ab", **more):
    return Layout(**{"features": [], "label": Column(name="y", type="category"), "classes": list(classes), **more})


@pytest.mark.parametrize(
    ("candidate", "cause"),
    [
        (layout(label=Column(name="z", type="category")), 'that predicts "y" and this predicts "z"'),
        (layout(origin=Origin(split_by="customer")), "split by another column"),
        (layout(""), "one predicts a number"),
        (layout("ax"), "their classes differ: a, b against a, x"),
        (layout(features=[Column(name="image", type="image", shape=[2, 2])]), "images of different shapes"),
    ],
)
def test_what_keeps_two_models_from_being_compared_is_named(candidate, cause):
    assert cause in obstacle(layout(), candidate)


def test_other_features_and_one_more_class_are_no_obstacle():
    assert obstacle(layout(), layout("BAc", features=[Column(name="age", type="number")])) is None


@pytest.mark.parametrize(
    ("before", "now", "its_layout", "expected"),
    [
        ({"type": "softmax"}, {"type": "softmax", "l2": 3}, layout("CBA"), "loss"),
        ({"type": "softmax"}, {"type": "softmax"}, layout("ab"), "weighted error"),
        ({"type": "softmax"}, {"type": "softmax"}, layout("abcd"), "weighted error"),
        ({"type": "softmax"}, {"type": "softmax"}, layout("abc", weight="w"), "weighted error"),
        ({"type": "softmax"}, {"type": "softmax", "class_weight": "balanced"}, layout("abc"), "weighted error"),
        ({"type": "svm"}, {"type": "svm", "loss": "squared_hinge"}, layout("abc"), "weighted error"),
        ({"type": "svm"}, {"type": "svm"}, layout("abc"), "weighted error"),
        (*[{"type": "svm", "loss": "squared_hinge"}] * 2, layout("abc"), "loss"),
    ],
)
def test_losses_are_compared_only_where_they_mean_the_same(before, now, its_layout, expected):
    assert measure(ModelSpec(**before), layout("abc"), ModelSpec(**now), its_layout) == expected


@pytest.fixture
def ids(tmp_path):
    return lambda *values: Ids.write([np.array(values, np.uint64)], tmp_path / str(values))


def learned(*arguments):
    found, by_group = learned_ids(*arguments)
    return sorted(np.concatenate(list(found))), by_group


def test_under_a_split_by_group_the_group_of_a_learned_row_counts_as_learned(ids):
    test = [keys_of(3)._replace(row=np.uint64([2, 3, 4]), group=np.uint64([20, 30, 40]))]
    assert learned({}, ids(9, 2), lambda: None, test) == ([2, 9, 20], True)


@pytest.mark.parametrize("data", [{"test_path": "test.csv"}, {"split": {"time": "day"}}])
def test_under_a_given_split_a_row_that_was_also_tested_on_is_fresh(ids, data):
    assert learned(data, ids(9, 2, 5), lambda: ids(7, 5), []) == ([2, 9], False)
    assert learned(data, ids(9, 2, 5), lambda: None, []) == ([2, 5, 9], False)
