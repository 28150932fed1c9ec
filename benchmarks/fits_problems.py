"""The benchmark's problems and their objective. NumPy alone, so that both sides can import it."""

import gzip
import runpy
from dataclasses import dataclass
from pathlib import Path

import numpy as np

MNIST = Path(__file__).resolve().parents[1] / "data" / "bundled" / "mnist"
TABLE_ROWS = 1_000_000


@dataclass(frozen=True)
class Problem:
    model: str
    l2: float
    tolerance: float
    goal: float  # The peer's time over ours.


PROBLEMS = {
    "mnist-softmax": Problem("softmax", 1e-4, 1e-5, 2.5),
    "table-logistic": Problem("logistic", 1e-5, 1e-5, 1.5),
    "table-linear": Problem("linear", 1e-5, 1e-5, 1.0),
    "mnist-svm": Problem("svm", 1e-3, 1e-4, 1.0),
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
    counts = codes.max(axis=0) + 1
    return {
        "dense": np.ascontiguousarray((numbers - numbers.mean(axis=0)) / numbers.std(axis=0)),
        "categories": np.ascontiguousarray(codes + np.cumsum(counts) - counts, np.int32),
        "label": target,
    }


def features(name: str, baseline: Path) -> dict[str, np.ndarray]:
    return mnist() if name.startswith("mnist") else table(baseline, "n0" if name == "table-linear" else "y")


def objective(problem: Problem, data: dict[str, np.ndarray], coefficients: np.ndarray, intercept: np.ndarray) -> float:
    """In float64, from coefficients [terms, outputs], whoever found them."""
    dense, sparse = np.split(coefficients.astype(np.float64), [data["dense"].shape[1]])
    scores = data["dense"] @ dense + intercept + sum(sparse[slot] for slot in data["categories"].T)
    label = data["label"][:, None]
    is_class = label == np.arange(scores.shape[1])
    if problem.model == "linear":
        losses = (scores - label) ** 2 / 2
    elif problem.model == "logistic":
        losses = np.logaddexp(0, scores) - label * scores
    elif problem.model == "softmax":
        losses = np.logaddexp.reduce(scores, axis=1) - scores[is_class]
    else:
        losses = np.maximum(0, 1 - np.where(is_class, scores, -scores))
    return float(losses.sum() / len(label) + problem.l2 / 2 * (np.sum(dense**2) + np.sum(sparse**2)))
