"""For a model of images: its weights as pictures, and its worst mistakes."""

import numpy as np

from tfx_linear.pipeline.report.drawing.pictures import data_uri, diverging, tinted
from tfx_linear.pipeline.report.drawing.plot import BLUE, INK, ORANGE
from tfx_linear.pipeline.report.facts import Facts
from tfx_linear.pipeline.report.panels import Gallery, PageSection

MOST_CLASSES = 30
MOST_MISTAKES = 20


def section(facts: Facts) -> PageSection:
    shape = next(column.shape for column in facts.layout.features if column.type == "image")
    galleries = (_weights(facts, shape), _mistakes(facts, shape))
    return PageSection("Images", [gallery for gallery in galleries if gallery.pictures])


def _weights(facts: Facts, shape: list[int]) -> Gallery:
    names = facts.outputs
    weights = facts.influence.weights.coefficients[facts.influence.pixels]
    if facts.family.loss.coupled:
        weights = weights - weights.mean(axis=1, keepdims=True)  # What all classes share moves no probability.
    weights = weights[:, :MOST_CLASSES]
    strongest = np.quantile(np.abs(weights), 0.995) or 1
    pictures = []
    for name, column in zip(names, np.clip(weights.T / strongest, -1, 1), strict=False):
        pictures.append((data_uri(diverging(_plane(column, shape), ORANGE, BLUE)), name or facts.label))
    note = "Ink on a blue pixel raises the score, and ink on an orange one lowers it."
    note += " The kernel's part of the score is not shown." * bool(facts.model.encoding.kernel)
    note += f" These are the first {MOST_CLASSES} of {len(names):,} classes." * (len(names) > MOST_CLASSES)
    return Gallery("Weights by class" if facts.classes else "Weights", note, pictures)


def _mistakes(facts: Facts, shape: list[int]) -> Gallery:
    sample = facts.evaluation.samples.get("mistakes", {})
    rows = zip(*(sample.get(key, []) for key in ("image", "label", "prediction")), strict=True)
    names = facts.classes
    pictures = [
        (data_uri(tinted(INK, _plane(np.array(image) / 255, shape))), f"{names[label]} as {names[prediction]}")
        for image, label, prediction in rows
        if label != prediction
    ]
    note = "The test images with the highest loss: the true class, and what the model took it as."
    return Gallery("Worst mistakes", note, pictures[:MOST_MISTAKES])


def _plane(values: np.ndarray, shape: list[int]) -> np.ndarray:
    """[height, width], with any channels averaged."""
    height, width = shape[:2] if len(shape) > 1 else (1, len(values))
    return values.reshape(height, width, -1).mean(axis=2)
