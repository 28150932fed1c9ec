"""How well scores rank the rows of a class above the others."""

from dataclasses import dataclass

import numpy as np

from tfx_linear.serving.card import Skill


@dataclass(frozen=True)
class Ranking:
    """The weight of positive and negative rows at each score, in rising order.

    It is exact up to `capacity` distinct scores. Beyond, neighbours are pooled, which moves the AUC by about
    1 / capacity at most.
    """

    scores: np.ndarray
    positive: np.ndarray
    negative: np.ndarray
    capacity: int

    @classmethod
    def of(cls, scores: np.ndarray, is_positive: np.ndarray, weight: np.ndarray, capacity: int = 100_000) -> "Ranking":
        return cls(scores, weight * is_positive, weight * ~is_positive, capacity)._sorted()

    def __add__(self, other: "Ranking") -> "Ranking":
        return Ranking(
            np.concatenate([self.scores, other.scores]),
            np.concatenate([self.positive, other.positive]),
            np.concatenate([self.negative, other.negative]),
            self.capacity,
        )._sorted()

    def auc(self) -> float | None:
        pairs = self.positive.sum() * self.negative.sum()
        return float(self.positive @ (np.cumsum(self.negative) - self.negative / 2) / pairs) if pairs else None

    def pooled(self, size: int) -> "Ranking":
        """About `size` pools, none with much of either class. Each stands at its lowest score."""
        rank = sum(np.cumsum(side) / (side.sum() or 1) for side in (self.positive, self.negative))
        return self._grouped(np.floor(rank * size / 2))

    def _sorted(self) -> "Ranking":
        order = np.argsort(self.scores, kind="stable")
        ranking = Ranking(self.scores[order], self.positive[order], self.negative[order], self.capacity)
        ranking = ranking._grouped(ranking.scores)
        return ranking.pooled(self.capacity) if len(ranking.scores) > self.capacity else ranking

    def _grouped(self, groups: np.ndarray) -> "Ranking":
        starts = np.flatnonzero(np.r_[True, groups[1:] != groups[:-1]])
        positive, negative = np.add.reduceat(self.positive, starts), np.add.reduceat(self.negative, starts)
        return Ranking(self.scores[starts], positive, negative, self.capacity)


def auc_error(auc: float, positives: float, negatives: float) -> float:
    """Hanley and McNeil's standard error."""
    among_positives = (positives - 1) * (auc / (2 - auc) - auc**2)
    among_negatives = (negatives - 1) * (2 * auc**2 / (1 + auc) - auc**2)
    return float(np.sqrt(max(auc * (1 - auc) + among_positives + among_negatives, 0) / (positives * negatives)))


@dataclass(frozen=True)
class Separation:
    """An AUC for any model: the mean over the classes present, or for numbers, of lying above the median."""

    auc: float
    pairs: float  # The number of independent comparisons that it rests on.
    spread: float

    @classmethod
    def of(cls, label: np.ndarray, scores: np.ndarray) -> "Separation | None":
        """`scores` is [rows, classes], or [rows, 1] for numbers. None where all labels are alike."""
        if scores.shape[1] == 1:
            above = label > np.median(label)
            sides = [(scores[:, 0], above if above.any() else label == label.max())]
        else:
            classes = [1] if scores.shape[1] == 2 else np.unique(label)
            sides = [(scores[:, index] - scores.mean(axis=1), label == index) for index in classes]
        sides = [(score, side) for score, side in sides if 0 < side.sum() < len(side)]
        if not sides:
            return None
        smaller = [min(side.sum(), (~side).sum()) for _, side in sides]
        aucs = np.array([Ranking.of(score, side, np.ones(len(side))).auc() for score, side in sides])
        spread = np.average([score.std() for score, _ in sides], weights=smaller)
        return cls(float(np.average(aucs, weights=smaller)), min(sum(smaller), len(label) / 2), float(spread))

    def error(self, auc: float) -> float:
        """An upper bound on the standard error, if the true AUC is `auc`."""
        return float(np.sqrt(max(auc * (1 - auc), 0.05) / self.pairs))

    def as_skill(self) -> Skill:
        return Skill(auc=self.auc - self.error(self.auc), spread=self.spread)
