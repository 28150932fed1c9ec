"""Sums over scored rows that Beam can add in any order, and the metrics that follow from them."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

import numpy as np

from tfx_linear.checks.ranking import Ranking, auc_error
from tfx_linear.checks.sums import Sums
from tfx_linear.serving.scorer import Predictions

Z_95 = 1.959964
LESS_IS_BETTER = ("log_loss", "mse", "rmse", "mae")

Interval = tuple[float, float]


def score_name(names: Collection[str]) -> str | None:
    """The metric that can be set beside one from other rows."""
    return next((name for name in ("auc", "r2", "accuracy") if name in names), None)


def chance_gap(score: float, interval: Interval) -> float:
    """How far above this score one from other rows may lie by chance. Both are uncertain, by about as much."""
    return float(np.sqrt(2) * (interval[1] - score))


@dataclass(frozen=True)
class Mean:
    """A weighted mean with its standard error."""

    rows: int = 0
    weight: float = 0
    value: float = 0
    squares: float = 0  # sum(w * (x - mean)^2)
    # sum(w^2), sum(w^2 * (x - mean)) and sum(w^2 * (x - mean)^2)
    noise: tuple[float, float, float] = (0, 0, 0)

    @classmethod
    def of(cls, values: np.ndarray, weight: np.ndarray) -> "Mean":
        total = weight.sum()
        if not total:
            return cls()
        mean = weight @ values / total
        gap = values - mean
        noise = (weight @ weight, weight**2 @ gap, weight**2 @ gap**2)
        return cls(int(np.count_nonzero(weight)), total, mean, weight @ gap**2, noise)

    def __add__(self, other: "Mean") -> "Mean":
        weight = self.weight + other.weight
        if not weight:
            return self
        mean = self.value + (other.value - self.value) * other.weight / weight
        squares, *noise = self._about(mean) + other._about(mean)
        return Mean(self.rows + other.rows, weight, mean, squares, (noise[0], noise[1], noise[2]))

    @property
    def effective_rows(self) -> float:
        return self.weight**2 / self.noise[0]

    @property
    def error(self) -> float:
        return float(np.sqrt(max(self.noise[2], 0) * self.rows / max(self.rows - 1, 1)) / self.weight)

    def interval(self) -> Interval:
        """For a mean of values that are never negative."""
        return max(self.value - Z_95 * self.error, 0), self.value + Z_95 * self.error

    def _about(self, mean: float) -> np.ndarray:
        shift, (zeroth, first, second) = self.value - mean, self.noise
        moved = [zeroth, first + shift * zeroth, second + 2 * shift * first + shift**2 * zeroth]
        return np.array([self.squares + self.weight * shift**2, *moved])


@dataclass(frozen=True)
class Unexplained:
    """What the error of 1 - R² needs. Its numerator and denominator rise together with each large label."""

    centre: float
    size: float  # Of the labels' distances from the centre, whose fourth powers could overflow.
    products: np.ndarray  # sum(w^2 * v * v'), where v = (1, u, u^2, e^2), u = (y - centre) / size, e = error / size

    @classmethod
    def of(cls, label: np.ndarray, error: np.ndarray, weight: np.ndarray) -> "Unexplained":
        centre = float(label.mean())
        size = max(np.abs(label - centre).max(), np.abs(error).max()) or 1e-150
        distance = (label - centre) / size
        terms = np.stack([np.ones(len(label)), distance, distance**2, (error / size) ** 2]) * weight
        return cls(centre, size, terms @ terms.T)

    def __add__(self, other: "Unexplained") -> "Unexplained":
        size = max(self.size, other.size, abs(other.centre - self.centre))
        return Unexplained(self.centre, size, self._about(self.centre, size) + other._about(self.centre, size))

    def relative_error(self, label: Mean, mse: float) -> float:
        """By the delta method, of log(mse / variance): a row adds e^2 / mse - (y - mean)^2 / variance."""
        variance = label.squares / label.weight
        slope = np.array([0, 0, -1, variance / mse])
        return float(np.sqrt(max(slope @ self._about(label.value, variance**0.5) @ slope, 0)) / label.weight)

    def _about(self, centre: float, size: float) -> np.ndarray:
        shift, scale = (self.centre - centre) / size, self.size / size
        change = np.diag([1, scale, scale**2, scale**2])
        change[1:3, 0], change[2, 1] = (shift, shift**2), 2 * shift * scale
        return change @ self.products @ change.T


@dataclass(frozen=True)
class Tally:
    means: dict[str, Mean]
    confusion: np.ndarray = field(default_factory=lambda: np.zeros((0, 0)))  # Weights, [true, predicted].
    rankings: dict[int, Ranking] = field(default_factory=dict)  # By class. Of two, the positive one alone.
    unexplained: Unexplained | None = None

    @classmethod
    def of(cls, label: np.ndarray, answers: Predictions, weight: np.ndarray, capacity: int = 200_000) -> "Tally":
        count = answers.scores.shape[1]
        if count == 1:
            error = answers.prediction - label
            values = {"mse": error**2, "mae": np.abs(error), "label": label}
            unexplained = Unexplained.of(label, error, weight)
            return cls({name: Mean.of(value, weight) for name, value in values.items()}, unexplained=unexplained)
        means = {"accuracy": Mean.of(1.0 * (answers.prediction == label), weight)}
        scores = answers.scores
        if answers.family.has_probabilities:
            scores = answers.log_probabilities()
            means["log_loss"] = Mean.of(-scores[np.arange(len(label)), label], weight)
        confusion = np.bincount(label * count + answers.prediction, weight, count**2).reshape(count, count)
        if count == 2:
            return cls(means, confusion, {1: Ranking.of(answers.margin(), label == 1, weight, capacity)})
        size = max(capacity // count, 1000)
        return cls(means, confusion, {k: Ranking.of(scores[:, k], label == k, weight, size) for k in range(count)})

    def __add__(self, other: "Tally") -> "Tally":
        means, rankings = Sums(self.means) + Sums(other.means), Sums(self.rankings) + Sums(other.rankings)
        unexplained = self.unexplained + other.unexplained if self.unexplained and other.unexplained else None
        return Tally(means, self.confusion + other.confusion, rankings, unexplained)

    @property
    def rows(self) -> int:
        return next(iter(self.means.values())).rows

    def metrics(self) -> dict[str, float]:
        """Of many classes, `auc`, `precision`, `recall` and `f1` are plain means over the classes that occur."""
        if not self.rows:
            return {}
        found = {name: mean.value for name, mean in self.means.items() if name != "label"}
        if "mse" in found:
            variance = self.means["label"].squares / self.means["label"].weight
            found |= {"rmse": found["mse"] ** 0.5} | ({"r2": 1 - found["mse"] / variance} if variance else {})
        elif self.confusion.size:
            aucs = [auc for ranking in self.rankings.values() if (auc := ranking.auc()) is not None]
            found |= {"auc": float(np.mean(aucs))} if aucs else {}
            hits, predicted, actual = self._counts()
            ratios = {"precision": predicted, "recall": actual, "f1": (predicted + actual) / 2}
            found |= {name: np.mean(hits / np.where(whole > 0, whole, 1)) for name, whole in ratios.items()}
        return {name: float(value) for name, value in found.items()}

    def intervals(self) -> dict[str, Interval]:
        """95%, for the metrics that have a closed form."""
        metrics = self.metrics()
        found = {name: mean.interval() for name, mean in self.means.items() if name in LESS_IS_BETTER and metrics}
        if "mse" in found:
            low, high = found["mse"]
            found["rmse"] = low**0.5, high**0.5
            if "r2" in metrics and self.unexplained:
                error = self.unexplained.relative_error(self.means["label"], metrics["mse"]) if metrics["mse"] else 0
                factor = np.exp(Z_95 * error)
                found["r2"] = 1 - (1 - metrics["r2"]) * factor, 1 - (1 - metrics["r2"]) / factor
        elif metrics:
            found["accuracy"] = wilson(metrics["accuracy"], self.means["accuracy"].effective_rows)
            found |= self._two_class_intervals(metrics) if len(self.confusion) == 2 else {}
        return {name: (float(low), float(high)) for name, (low, high) in found.items()}

    def _counts(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        predicted, actual = self.confusion.sum(axis=0), self.confusion.sum(axis=1)
        counted = np.array([False, True]) if len(actual) == 2 else predicted + actual > 0
        return np.diag(self.confusion)[counted], predicted[counted], actual[counted]

    def _two_class_intervals(self, metrics: Mapping[str, float]) -> dict[str, Interval]:
        rows = self.means["accuracy"].effective_rows
        hits, predicted, actual = (float(count[0]) * rows / self.confusion.sum() for count in self._counts())
        found = {name: wilson(metrics[name], n) for name, n in (("precision", predicted), ("recall", actual)) if n}
        if either := predicted + actual - hits:
            low, high = wilson(hits / either, either)  # F1 rises with the Jaccard index, which is a proportion.
            found["f1"] = 2 * low / (1 + low), 2 * high / (1 + high)
        if "auc" in metrics:
            margin = Z_95 * auc_error(metrics["auc"], actual, rows - actual)
            found["auc"] = max(metrics["auc"] - margin, 0), min(metrics["auc"] + margin, 1)
        return found


def wilson(share: float, rows: float) -> Interval:
    pull = Z_95**2 / rows
    centre, margin = share + pull / 2, np.sqrt(pull * max(share * (1 - share), 0) + pull**2 / 4)
    return max((centre - margin) / (1 + pull), 0), min((centre + margin) / (1 + pull), 1)
