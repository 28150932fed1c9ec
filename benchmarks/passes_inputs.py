"""Seeded inputs of a pass. NumPy alone, so that the machine that replays a pass can draw them anew."""

from typing import NamedTuple

import numpy as np

WORDS_PER_ROW = 8


class Shape(NamedTuple):
    rows: int
    dense: int
    slots: tuple[int, ...] = ()  # The levels of each.
    words: int = 0
    dense_type: str = "float64"


def block(shape: Shape, classes: int, seed: int) -> list[np.ndarray]:
    """The fields of a `RowBlock`."""
    random, rows, starts = np.random.default_rng(seed), shape.rows, np.cumsum([0, *shape.slots])
    terms = random.integers(starts[:-1], starts[1:], (rows, len(shape.slots)))
    if shape.words:
        steps = random.integers(1, shape.words // WORDS_PER_ROW, (rows, WORDS_PER_ROW))
        terms = np.hstack([terms, np.where(random.random(steps.shape) < 0.5, starts[-1] + steps.cumsum(1), -1)])
    label = random.integers(0, classes, (rows, 1)) * 1.0 if classes else random.gamma(2, size=(rows, 1))
    dense = random.normal(size=(rows, shape.dense)).astype(shape.dense_type)
    row_splits = np.append(0, np.count_nonzero(terms >= 0, axis=1).cumsum())
    return [dense, terms[terms >= 0], row_splits, label, *random.random((2, rows, 1))]


def arguments(keys: list[str], shape: Shape, classes: int, outputs: int, seed: int) -> list[np.ndarray]:
    """Those of these names, and then the settings."""
    random, width = np.random.default_rng([seed, 1]), 1 + shape.dense + sum(shape.slots) + shape.words
    spread = (1 + shape.dense + len(shape.slots)) ** -0.5
    values = {
        **{key: spread * random.normal(size=(width, outputs)) for key in ("weights", "direction")},
        **{key: random.random(outputs) for key in ("least_mobility", "reach", "balance")},
        "outlier_factors": random.random((shape.dense, 1)),
        "chosen": random.permutation(shape.rows)[:10],
        "share": 0.5,
        "fresh": 0.0,
        "blend": [1.5, -0.75, 0.25],
        "interval": [0.2, 0.6],
    }
    settings = [0.2, 0.4, 0, 1 / shape.rows, 0.5, *(1 + random.random(classes))]
    return [*(np.asarray(values[key]) for key in keys), np.array(settings)]


def duals(shape: Shape, outputs: int, seed: int) -> list[np.ndarray]:
    return list(np.random.default_rng([seed, 2]).uniform(0.1, 0.9, (3, shape.rows, outputs)))
