"""How well scores rank the rows of a class above the others."""

from dataclasses import dataclass

import numpy as np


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
    more: np.ndarray | None = None  # [scores, any]: further sums over the same rows.

    @classmethod
    def of(cls, scores: np.ndarray, is_positive: np.ndarray, weight: np.ndarray, capacity: int = 100_000) -> "Ranking":
        return cls(scores, weight * is_positive, weight * ~is_positive, capacity).sorted()

    def __add__(self, other: "Ranking") -> "Ranking":
        positive, negative = np.r_[self.positive, other.positive], np.r_[self.negative, other.negative]
        more = None if self.more is None else np.r_[self.more, other.more]
        return Ranking(np.r_[self.scores, other.scores], positive, negative, self.capacity, more).sorted()

    def auc(self) -> float | None:
        pairs = self.positive.sum() * self.negative.sum()
        return float(self.positive @ (np.cumsum(self.negative) - self.negative / 2) / pairs) if pairs else None

    def ks(self) -> float | None:
        """The largest gap between the two classes' distributions of the score."""
        if not (self.positive.any() and self.negative.any()):
            return None
        positive, negative = (np.cumsum(side) / side.sum() for side in (self.positive, self.negative))
        return float(np.abs(negative - positive).max())

    def pooled(self, size: int) -> "Ranking":
        """About `size` pools, none with much of either class. Each stands at its lowest score."""
        rank = sum(np.cumsum(side) / (side.sum() or 1) for side in (self.positive, self.negative))
        return self._grouped(np.floor(rank * size / 2))

    def sorted(self) -> "Ranking":
        order = np.argsort(self.scores, kind="stable")
        more = None if self.more is None else self.more[order]
        ranking = Ranking(self.scores[order], self.positive[order], self.negative[order], self.capacity, more)
        ranking = ranking._grouped(ranking.scores)
        return ranking.pooled(self.capacity) if len(ranking.scores) > self.capacity else ranking

    def _grouped(self, groups: np.ndarray) -> "Ranking":
        starts = np.flatnonzero(np.r_[True, groups[1:] != groups[:-1]])
        positive, negative = np.add.reduceat(self.positive, starts), np.add.reduceat(self.negative, starts)
        more = None if self.more is None else np.add.reduceat(self.more, starts)
        return Ranking(self.scores[starts], positive, negative, self.capacity, more)


def auc_error(auc: float, positives: float, negatives: float) -> float:
    """Hanley and McNeil's standard error."""
    among_positives = (positives - 1) * (auc / (2 - auc) - auc**2)
    among_negatives = (negatives - 1) * (2 * auc**2 / (1 + auc) - auc**2)
    return float(np.sqrt(max(auc * (1 - auc) + among_positives + among_negatives, 0) / (positives * negatives)))
