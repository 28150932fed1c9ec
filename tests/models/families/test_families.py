"""Every entry of `MODEL_TYPES` is picked up here."""

import numpy as np
import pytest
import tensorflow as tf

from tfx_linear.models import family_of
from tfx_linear.models.families.losses import RoundedHinge
from tfx_linear.spec.keys import ModelSpec
from tfx_linear.spec.model_types import MODEL_TYPES

STEP = 1e-6
FAMILIES = {name: family_of(ModelSpec(type=name)) for name in MODEL_TYPES}
FAMILIES["squared_hinge"] = family_of(ModelSpec(type="svm", loss="squared_hinge"))
LOSSES = {name: family.loss for name, family in FAMILIES.items()} | {"rounded_hinge": RoundedHinge(np.float64(0.7))}


@pytest.fixture
def point():
    random = np.random.default_rng(0)
    return np.eye(3)[random.integers(0, 3, 50)], 2 * random.normal(size=(50, 3)), random.normal(size=(50, 3))


def difference(function, target, score, change):
    return (function(target, score + STEP * change) - function(target, score - STEP * change)) / (2 * STEP)


@pytest.mark.parametrize("loss", LOSSES.values(), ids=LOSSES)
def test_slope_and_curvature_match_finite_differences(loss, point):
    target, score, change = point
    expected_slope = difference(loss.value, target, score, change).sum(axis=1)
    np.testing.assert_allclose(np.sum(loss.slope(target, score) * change, axis=1), expected_slope, atol=1e-7)
    expected_change = difference(loss.slope, target, score, change)
    np.testing.assert_allclose(loss.slope_change(target, score, change), expected_change, atol=1e-7)
    first = difference(loss.slope, target, score, np.array([1.0, 0, 0]))[:, 0]
    np.testing.assert_allclose(loss.curvature(target, score)[:, 0], first, atol=1e-7)


@pytest.mark.parametrize("size", [1, 1e6])
@pytest.mark.parametrize("loss", LOSSES.values(), ids=LOSSES)
def test_arrays_and_tensors_give_the_same_finite_values(loss, point, size):
    target, score = point[0], point[1] * size
    for part in (loss.value, loss.slope, loss.curvature):
        values = part(target, score)
        assert np.isfinite(values).all()
        np.testing.assert_allclose(part(tf.constant(target), tf.constant(score)), values, rtol=1e-12, atol=1e-15)


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("family", FAMILIES.values(), ids=FAMILIES)
def test_the_link_of_the_mean_is_the_best_constant(family, classes):
    random = np.random.default_rng(1)
    label = random.choice(classes, 200, p=[[0.3, 0.7], [0.1, 0.3, 0.6]][classes - 2]).astype(float)
    outputs = family.outputs(classes if family.has_classes else 0)
    best = family.link(family.target(label, outputs).mean(axis=0))

    def loss(constant):
        return family.row_losses(label, np.tile(constant, (len(label), 1))).mean()

    assert all(loss(best) <= loss(best + step) + 1e-12 for step in 0.01 * random.normal(size=(20, outputs)))


@pytest.mark.parametrize("family", FAMILIES.values(), ids=FAMILIES)
def test_arrays_and_tensors_get_the_same_answers(family, point):
    for classes in (2, 3) if family.has_classes else (0,):
        scores = point[1][:, : family.outputs(classes)]
        served, ours = family.answers(tf.constant(scores)), family.answers(scores)
        assert served.keys() == ours.keys()
        for name, values in ours.items():
            np.testing.assert_allclose(served[name], values, rtol=1e-12)
