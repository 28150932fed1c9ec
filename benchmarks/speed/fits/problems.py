"""The problems that both sides solve, and their objective."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from harness.work import Work
from inputs import features
from inputs.features import Arrays

POWERS = {"poisson": 1.0, "gamma": 2.0, "tweedie": 1.5}
FEATURES: dict[str, tuple[int, Callable[[int], Arrays]]] = {
    "mixed": (1_000_000, features.mixed),
    "mixed-linear": (1_000_000, partial(features.mixed, label="n0")),
    "300-columns": (50_000, partial(features.correlated, columns=300)),
    "texts": (40_000, features.texts),
    "prose": (40_000, features.prose),
    "mnist": (60_000, features.mnist),
    "26-classes": (20_000, partial(features.clusters, columns=16, classes=26)),
    "1000-classes": (10_000, partial(features.clusters, columns=10, classes=1000)),
    # Whole numbers of Keras's executions, in batches of 1 and of 128.
    "short": (20 * 1024, partial(features.correlated, columns=20)),
    "long": (128 * 1024, partial(features.correlated, columns=20)),
    "claim-sizes": (1_000_000, features.claim_sizes),
    **{f"claims-{model}": (1_000_000, partial(features.claims, model=model)) for model in POWERS},
}


@dataclass(frozen=True)
class Problem:
    features: str
    model: str
    goal: float  # The peer's time over ours.
    l2: float = 0
    l1: float = 0
    train: dict[str, Any] = field(default_factory=dict)  # For `sgd` and `adam`.

    @property
    def tolerance(self) -> float:
        """How far two objectives may be apart, as a share. Stochastic solvers take the rows in different orders."""
        return 0.05 if self.train else 1e-4 if self.model == "svm" else 1e-5

    def file(self, work: Work) -> Path:
        rows, make = FEATURES[self.features]
        folder = work.made(f"features-{self.features}", lambda to: np.savez(to / "rows.npz", **make(work.rows(rows))))
        return folder / "rows.npz"


def _stochastic(solver: str, rate: float, batch_size: int) -> Problem:
    rows, epochs = ("short", 1) if batch_size == 1 else ("long", 10)
    train = {"solver": solver, "learning_rate": rate, "batch_size": batch_size, "epochs": epochs}
    return Problem(rows, "logistic", 2, l2=1e-4, train=train)


MAIN_PROBLEMS = {
    "logistic": Problem("mixed", "logistic", 4, l2=1e-5),
    "linear": Problem("mixed-linear", "linear", 2, l2=1e-5),
    "l1-dense": Problem("300-columns", "logistic", 1.5, l1=1e-3),
    "l1-text": Problem("texts", "logistic", 1.5, l1=1e-4),
    "l1-prose": Problem("prose", "logistic", 1.5, l1=1e-4),
    "mnist-softmax": Problem("mnist", "softmax", 5, l2=1e-4),
    "softmax-26": Problem("26-classes", "softmax", 2, l2=1e-4),
    "softmax-1000": Problem("1000-classes", "softmax", 2, l2=1e-4),
    "mnist-hinge": Problem("mnist", "svm", 1.5, l2=1e-3),
    "text-hinge": Problem("texts", "svm", 1, l2=1e-5),
    "prose-hinge": Problem("prose", "svm", 1, l2=1e-4),
    **{f"sgd-{size}": _stochastic("sgd", 0.01, size) for size in (1, 128)},
    **{f"adam-{size}": _stochastic("adam", 0.001, size) for size in (1, 128)},
}
PROBLEMS = MAIN_PROBLEMS | {
    "l1-mixed": Problem("mixed", "logistic", 1.5, l1=1e-4),
    "poisson": Problem("claims-poisson", "poisson", 2, l2=1e-4),
    "poisson-l1": Problem("claims-poisson", "poisson", 2, l1=1e-4),
    "gamma": Problem("claims-gamma", "gamma", 2, l2=1e-2),
    "gamma-l1": Problem("claims-gamma", "gamma", 2, l1=1e-3),
    "gamma-large": Problem("claim-sizes", "gamma", 2, l2=1e-2),
    "gamma-large-l1": Problem("claim-sizes", "gamma", 2, l1=1e-3),
    "tweedie": Problem("claims-tweedie", "tweedie", 2, l2=1e-2),
    "tweedie-l1": Problem("claims-tweedie", "tweedie", 2, l1=1e-2),
}


def objective(problem: Problem, data: Arrays, coefficients: np.ndarray, intercept: np.ndarray) -> float:
    """In float64, from coefficients [terms, outputs], whoever found them."""
    dense, sparse = np.split(coefficients.astype(np.float64), [data["dense"].shape[1]])
    scores = data["dense"] @ dense + intercept + sum(sparse[slot] for slot in data["categories"].T)
    if "words" in data:
        scores += np.sum(sparse[data["words"]], axis=1, where=data["words"][..., None] >= 0)
    label = data["label"][:, None]
    is_class = label == (np.arange(scores.shape[1]) if scores.shape[1] > 1 else 1)
    if problem.model == "linear":
        losses = (scores - label) ** 2 / 2
    elif problem.model in POWERS:
        losses = half_deviances(label, np.exp(scores), POWERS[problem.model])
    elif problem.model == "logistic":
        losses = np.logaddexp(0, scores) - label * scores
    elif problem.model == "softmax":
        losses = np.logaddexp.reduce(scores, axis=1) - scores[is_class]
    else:
        losses = np.maximum(0, 1 - np.where(is_class, scores, -scores))
    loss = np.average(losses.reshape(len(label), -1).sum(axis=1), weights=data.get("weight"))
    weights = np.concatenate([dense, sparse])
    return float(loss + problem.l2 / 2 * np.sum(weights**2) + problem.l1 * np.sum(np.abs(weights)))


def half_deviances(label: np.ndarray, mean: np.ndarray, power: float) -> np.ndarray:
    if power == 1:
        return label * np.log(np.maximum(label, 1e-300) / mean) - label + mean
    if power == 2:
        return label / mean - np.log(label / mean) - 1
    low, high = 1 - power, 2 - power
    return label**high / (low * high) - label * mean**low / low + mean**high / high
