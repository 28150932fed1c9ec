"""The benchmark's problems and their objective. NumPy alone, so that both sides can import it."""

import csv
import gzip
import os
import runpy
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

MNIST = Path(__file__).resolve().parents[1] / "data" / "bundled" / "mnist"
TABLE_ROWS = 1_000_000
TEXTS, VOCABULARY, DRAWS = 40_000, 20_000, 25
POWERS = {"poisson": 1.0, "gamma": 2.0, "tweedie": 1.5}
REFERENCE_DATA = "TFX_LINEAR_REFERENCE_DATA"


@dataclass(frozen=True)
class Problem:
    model: str
    l2: float
    tolerance: float
    classes: int
    goal: float = 0  # The peer's time over ours.
    l1: float = 0


PROBLEMS = {
    "mnist-softmax": Problem("softmax", 1e-4, 1e-5, 10, 2.5),
    "table-logistic": Problem("logistic", 1e-5, 1e-5, 2, 1.5),
    "table-linear": Problem("linear", 1e-5, 1e-5, 0, 1.0),
    "mnist-svm": Problem("svm", 1e-3, 1e-4, 10, 1.0),
    "text-svm": Problem("svm", 1e-5, 1e-4, 2),
    "claims-poisson": Problem("poisson", 1e-4, 1e-5, 0, 2.0),
    "claims-poisson-l1": Problem("poisson", 0, 1e-5, 0, 2.0, l1=1e-4),
    "claims-gamma": Problem("gamma", 1e-2, 1e-5, 0, 2.0),
    "claims-gamma-l1": Problem("gamma", 0, 1e-5, 0, 2.0, l1=1e-3),
    "claims-tweedie": Problem("tweedie", 1e-2, 1e-5, 0, 2.0),
    "claims-tweedie-l1": Problem("tweedie", 0, 1e-5, 0, 2.0, l1=1e-2),
}


def mnist() -> dict[str, np.ndarray]:
    def read(name: str, header: int) -> np.ndarray:
        return np.frombuffer(gzip.decompress((MNIST / name).read_bytes()), np.uint8, offset=header)

    pixels = read("train-images-idx3-ubyte.gz", 16).reshape(-1, 784) / np.float32(255)
    label = read("train-labels-idx1-ubyte.gz", 8).astype(np.float64)
    return {"dense": pixels, "categories": np.zeros((len(label), 0), np.int32), "label": label}


def table(baseline: Path, label: str) -> dict[str, np.ndarray]:
    """Standardised numbers, and categories as sparse terms. Every other column is a feature."""
    frame = runpy.run_path(str(baseline / "make_table.py"))["make_table"](TABLE_ROWS)
    target = frame.pop(label).to_numpy(np.float64)
    numbers = frame.select_dtypes("number").to_numpy(np.float64)
    codes = np.column_stack([frame[name].factorize()[0] for name in frame.select_dtypes(exclude="number")])
    return encoded(numbers, codes) | {"label": target}


def encoded(numbers: np.ndarray, codes: np.ndarray) -> dict[str, np.ndarray]:
    counts = codes.max(axis=0) + 1
    return {
        "dense": np.ascontiguousarray((numbers - numbers.mean(axis=0)) / numbers.std(axis=0)),
        "categories": np.ascontiguousarray(codes + np.cumsum(counts) - counts, np.int32),
    }


def claims(model: str) -> dict[str, np.ndarray]:
    """The training rows of freMTPL2, with the rating factors of Wüthrich and Merz's first GLM."""
    columns = _training_columns("fremtpl2_sev" if model == "gamma" else "fremtpl2_freq")

    def number(name: str) -> np.ndarray:
        return np.array(columns[name], np.float64)

    ages = np.digitize(number("VehAge"), [1, 11]), np.digitize(number("DrivAge"), [21, 26, 31, 41, 51, 71])
    factors = [
        *(columns[name] for name in ("Area", "VehBrand", "VehGas", "Region")),
        number("VehPower").clip(max=9),
        *ages,
    ]
    codes = np.column_stack([np.unique(factor, return_inverse=True)[1] for factor in factors])
    terms = encoded(np.column_stack([number("BonusMalus").clip(max=150), np.log(number("Density"))]), codes)
    if model == "gamma":
        return terms | {"label": number("ClaimAmount")}
    total, exposure = number("ClaimNb" if model == "poisson" else "ClaimTotal"), number("Exposure")
    return terms | {"label": total / exposure, "weight": exposure}


@cache
def _training_columns(name: str) -> dict[str, tuple[str, ...]]:
    with gzip.open(Path(os.environ[REFERENCE_DATA], "tables", f"{name}.csv.gz"), "rt") as file:
        header = next(rows := csv.reader(file))
        side = header.index("set")
        return dict(zip(header, zip(*(row for row in rows if row[side] == "train"), strict=True), strict=True))


def texts() -> dict[str, np.ndarray]:
    """Words drawn by Zipf's law, each with a random weight. A row's repeated words are -1."""
    random = np.random.default_rng(0)
    words = np.sort((random.zipf(1.15, (TEXTS, DRAWS)) - 1) % VOCABULARY, axis=1).astype(np.int32)
    words[np.diff(words, axis=1, prepend=-1) == 0] = -1
    scores = np.sum(random.normal(size=VOCABULARY)[words], axis=1, where=words >= 0)
    label = scores + random.logistic(size=TEXTS) > np.median(scores)
    nothing = np.zeros((TEXTS, 0))
    return {"dense": nothing, "categories": nothing.astype(np.int32), "words": words, "label": label * 1.0}


def word_lists(words: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """All words in a row, and where each text's start."""
    return words[words >= 0], np.append(0, np.cumsum(np.count_nonzero(words >= 0, axis=1)))


def features(name: str, baseline: Path) -> dict[str, np.ndarray]:
    if name.startswith("text"):
        return texts()
    if name.startswith("claims"):
        return claims(PROBLEMS[name].model)
    return mnist() if name.startswith("mnist") else table(baseline, "n0" if name == "table-linear" else "y")


def objective(problem: Problem, data: dict[str, np.ndarray], coefficients: np.ndarray, intercept: np.ndarray) -> float:
    """In float64, from coefficients [terms, outputs], whoever found them."""
    dense, sparse = np.split(coefficients.astype(np.float64), [data["dense"].shape[1]])
    scores = data["dense"] @ dense + intercept + sum(sparse[slot] for slot in data["categories"].T)
    if "words" in data:
        scores += np.sum(sparse[data["words"]], axis=1, where=data["words"][..., None] >= 0)
    label = data["label"][:, None]
    is_class = label == (np.arange(scores.shape[1]) if problem.classes > 2 else 1)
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
