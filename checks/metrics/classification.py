"""The metrics of a predicted class. Of many, `auc`, `precision`, `recall` and `f1` are means over those that occur."""

from dataclasses import dataclass

import numpy as np

from tfx_linear.checks.metrics.mean import Z_95, Interval, Mean, wilson
from tfx_linear.checks.metrics.ranking import Ranking, auc_error
from tfx_linear.checks.metrics.sums import MetricSums, Sums
from tfx_linear.serving.predictions import Predictions


@dataclass(frozen=True)
class ClassificationSums(MetricSums):
    confusion: np.ndarray  # Weights, [true, predicted].
    rankings: Sums  # By class. Of two, the positive one alone.

    @classmethod
    def of(cls, label: np.ndarray, answers: Predictions, weight: np.ndarray, capacity: int) -> "ClassificationSums":
        family, count = answers.family, answers.scores.shape[1]
        means = Sums(accuracy=Mean.of(1.0 * (answers.prediction == label), weight))
        if family.has_probabilities:
            means["log_loss"] = Mean.of(family.row_losses(label, answers.raw_scores), weight)
        confusion = np.bincount(label * count + answers.prediction, weight, count**2).reshape(count, count)
        if count == 2:
            return cls(means, confusion, Sums({1: Ranking.of(answers.margin(), label == 1, weight, capacity)}))
        scores = answers.log_probabilities() if family.has_probabilities else answers.scores
        rankings = (Ranking.of(scores[:, k], label == k, weight, max(capacity // count, 1000)) for k in range(count))
        return cls(means, confusion, Sums(enumerate(rankings)))

    def constant_metrics(self) -> dict[str, float]:
        """Of predicting the commonest class, and each with its share."""
        shares = self.confusion.sum(axis=1) / self.confusion.sum()
        return {"accuracy": shares.max(), "log_loss": -shares[shares > 0] @ np.log(shares[shares > 0]), "auc": 0.5}

    def intervals(self) -> dict[str, Interval]:
        rows = self.means["accuracy"].effective_rows
        found = super().intervals() | {"accuracy": wilson(self.means["accuracy"].value, rows)}
        if len(self.confusion) > 2:
            return found
        hits, predicted, actual = (float(count[0]) * rows / self.confusion.sum() for count in self._counts())
        found |= {name: wilson(hits / n, n) for name, n in (("precision", predicted), ("recall", actual)) if n}
        if either := predicted + actual - hits:
            low, high = wilson(hits / either, either)  # F1 rises with the Jaccard index, which is a proportion.
            found["f1"] = 2 * low / (1 + low), 2 * high / (1 + high)
        if (auc := self.rankings[1].auc()) is not None:
            margin = Z_95 * auc_error(auc, actual, rows - actual)
            found["auc"] = max(auc - margin, 0), min(auc + margin, 1)
        return found

    def _derived(self) -> dict[str, float]:
        aucs = [auc for ranking in self.rankings.values() if (auc := ranking.auc()) is not None]
        hits, predicted, actual = self._counts()
        wholes = {"precision": predicted, "recall": actual, "f1": (predicted + actual) / 2}
        found = {"auc": np.mean(aucs)} if aucs else {}
        return found | {name: np.mean(hits / np.where(whole > 0, whole, 1)) for name, whole in wholes.items()}

    def _counts(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        predicted, actual = self.confusion.sum(axis=0), self.confusion.sum(axis=1)
        counted = np.array([False, True]) if len(actual) == 2 else predicted + actual > 0
        return np.diag(self.confusion)[counted], predicted[counted], actual[counted]
