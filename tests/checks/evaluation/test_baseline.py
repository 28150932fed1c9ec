import numpy as np
import pytest
from made_up_models import keys_of

from tfx_linear.checks.evaluation.baseline import learned_ids, measure, obstacle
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


def ids(*values):
    return np.array(values, np.uint64)


def test_under_a_split_by_group_the_group_of_a_learned_row_counts_as_learned():
    test = [keys_of(3)._replace(row=ids(2, 3, 4), group=ids(20, 30, 40))]
    found, by_group = learned_ids({}, ids(9, 2), lambda: None, test)
    assert (sorted(found), by_group) == ([2, 9, 20], True)


@pytest.mark.parametrize("data", [{"test_path": "test.csv"}, {"split": {"time": "day"}}])
def test_under_a_given_split_a_row_that_was_also_tested_on_is_fresh(data):
    found, by_group = learned_ids(data, ids(9, 2, 5), lambda: ids(7, 5), [])
    assert (sorted(found), by_group) == ([2, 9], False)
    assert sorted(learned_ids(data, ids(9, 2, 5), lambda: None, [])[0]) == [2, 5, 9]
