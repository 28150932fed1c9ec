"""Forward selection of curves and pairs by their marginal likelihood, in rounds with sweeps of backfitting between."""

from collections.abc import Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc

from tfx_linear.features.search.columns import Cut, SearchColumn
from tfx_linear.features.search.wishes import PairKey, Wishes
from tfx_linear.models.smoothing.backfitting import Backfit, Derivatives
from tfx_linear.models.smoothing.main_effects import MainEffects
from tfx_linear.models.smoothing.priors import GridAxis, PairPrior
from tfx_linear.models.smoothing.smoothers import CategorySmoother, CurveSmoother, LineSmoother, PairSmoother

CURVE_LEVELS = 256
CURVE_LEVELS_OF_CLASSES = 64  # Each class has its own weights, and fewer rows for them.
COARSE, FINE = 16, 64  # The levels of a pair's side.
PAIRED_COLUMNS = 48
MOST_PAIR_WEIGHTS = 1_000_000
_STRONG, _LEAST_EVIDENCE = 3.0, 1.0  # In nats: odds of 20 to 1, and of nearly 3 to 1.
_FIRST_PAIRS = 4  # Each round admits twice as many as the last.
_JOINT_STEPS, _SWEEPS, _LAST_SWEEPS = 2, 2, 6
_SCREENING_LEVEL = 0.05


class FoundCurve(NamedTuple):
    levels: int
    cut: Cut
    positions: np.ndarray
    smoother: CurveSmoother


class FoundPair(NamedTuple):
    levels: int
    cuts: list[Cut]
    axes: list[GridAxis]
    smoother: PairSmoother


class Selection:
    def __init__(
        self,
        fit: Backfit,
        lines: LineSmoother,
        slots: list[CategorySmoother],
        own: dict[SearchColumn, np.ndarray | CategorySmoother],
        wishes: Wishes,
    ) -> None:
        """`fit` has the straight-line model. `own` is each column's term in it, or its places among the lines."""
        self.fit, self.lines, self.slots, self._own, self.wishes = fit, lines, slots, own, wishes
        self.curves: dict[SearchColumn, FoundCurve] = {}
        self.pairs: dict[PairKey, FoundPair] = {}
        self._outputs = fit.scores.shape[1]
        self._curve_levels = CURVE_LEVELS if self._outputs == 1 else CURVE_LEVELS_OF_CLASSES
        self._axes: dict[tuple[SearchColumn, int], GridAxis] = {}

    def run(self) -> None:
        for _ in range(2):  # A second look, for the curves that the first ones hid.
            if not self._add_curves():
                break
            self._settle(_SWEEPS)
        wishes = self.wishes
        for key in wishes.listed_pairs:
            self._add_pair(key, -np.inf)
        sizes = {column: self._effect(column).var(axis=0).sum() for column in wishes.paired}
        chosen = sorted(sizes, key=lambda column: -sizes[column])[:PAIRED_COLUMNS]
        candidates = list(combinations([column for column in wishes.paired if column in chosen], 2))
        for key in wishes.earlier_pairs:
            if len(self.pairs) < wishes.most_pairs and set(key) <= sizes.keys():
                self._add_pair(key, 0)
        if self.pairs:
            self._settle(_SWEEPS)
        room = _FIRST_PAIRS
        while self._add_pairs(candidates, min(room, wishes.most_pairs - len(self.pairs))):
            self._settle(_SWEEPS)
            room *= 2
        self._drop_curves()
        if self.pairs:
            self._add_curves()  # The noise is less by now.
        if self.curves or self.pairs:
            self._settle(_LAST_SWEEPS)

    def _settle(self, sweeps: int) -> None:
        for _ in range(_JOINT_STEPS):
            MainEffects(self.fit, self.lines).step()
            self.fit.sweep(1)
        self.fit.sweep(sweeps)

    def _add_curves(self) -> bool:
        levels, before = self._curve_levels, len(self.curves)
        cuts = {column: column.cut(levels) for column in self.wishes.curves if column not in self.curves}
        cuts = {column: cut for column, cut in cuts.items() if cut.ordered > 2}
        chances = {column: self._screen(cut) for column, cut in cuts.items()}
        for column in sorted(cuts, key=lambda column: chances[column]):
            is_due = column in self.wishes.earlier_curves or isinstance(self._own[column], CategorySmoother)
            if is_due or chances[column][0] < _SCREENING_LEVEL:
                self._add_curve(column, cuts[column])
        return len(self.curves) > before

    def _drop_curves(self) -> None:
        """Those that only stood in for what later terms now explain."""
        for column, (*_, curve) in list(self.curves.items()):
            own, effect = self._own[column], self._effect(column)
            if isinstance(own, np.ndarray) and not self._is_better(column, curve, effect):
                del self.curves[column]
                self.fit.smoothers.remove(curve)
                self.fit.shift(self.lines.restore(own, effect) - effect)

    def _is_better(self, column: SearchColumn, curve: CurveSmoother, effect: np.ndarray) -> bool:
        """Than the column's plain term, and also where noisy rows count for less. Else a tail in which the labels vary
        much would pass for a bend. `effect` is the column's part of the scores."""
        own, others, at = self._own[column], len(self.curves.keys() - {column}), self.fit.at
        # A straight line is easier to read and extrapolates, so a new curve needs more than a pair.
        bar = 0 if column in self.wishes.earlier_curves else _bar(len(self.wishes.curves), others) + _LEAST_EVIDENCE

        def beats(trial: CurveSmoother, at: Derivatives) -> bool:
            plain = self.lines.evidence(own, at.without(effect)) if isinstance(own, np.ndarray) else own.evidence(at)
            return self.fit.in_nats(trial.evidence - plain) > bar

        if not beats(curve, at) or at.is_known:
            return beats(curve, at)
        evened, trial = at.divided(curve.noise(at)[curve.codes]), curve.restarted()
        trial.propose(evened.without(effect)._replace(is_known=True))
        return beats(trial, evened)

    def _screen(self, cut: Cut) -> tuple[float, float]:
        """A chi-squared test that the slopes differ by level, or by eighths of the levels, which spares most columns a
        curve's fit: its p-value, and its statistic negated."""
        gradient, information = self.fit.at.by_level(cut.codes, cut.ordered)
        tests = []
        for starts in (np.arange(cut.ordered), np.unique(np.arange(8) * cut.ordered // 8)):
            sums, sizes = np.add.reduceat(gradient, starts), np.add.reduceat(information, starts)
            statistic = np.sum(sums**2 / (sizes + 1e-300))
            tests.append((chdtrc((len(starts) - 2) * self._outputs, statistic), -statistic))
        return min(tests)

    def _add_curve(self, column: SearchColumn, cut: Cut) -> None:
        """In place of the column's straight line, or of a date's independent hours, if the evidence favours it."""
        own, effect, positions = self._own[column], self._effect(column), cut.means(column.values[:, None])[:, 0]
        earlier, without = self.wishes.earlier_curves.get(column), self.fit.at.without(effect)
        curve = CurveSmoother(cut.codes, cut.shares, positions, self._outputs, earlier)
        curve.propose(without)
        if not self._is_better(column, curve, effect):
            return
        if isinstance(own, CategorySmoother):
            curve.weights = own.weights[:-1]
            self.fit.smoothers.remove(own)
        else:
            # It starts as the line, so that the scores hardly move.
            every = cut._replace(ordered=len(cut.shares))
            curve.weights = every.means(effect)
            self.lines.drop(own)
            self.fit.shift(curve.effect(curve.weights) - effect)
        self.curves[column] = FoundCurve(self._curve_levels, cut, positions, curve)
        self.fit.add(curve)

    def _add_pairs(self, candidates: Sequence[PairKey], room: int) -> bool:
        before, taken = len(self.pairs), set(map(frozenset, self.pairs))
        left = [key for key in candidates if room > 0 and frozenset(key) not in taken]
        evidence = {key: self._tested(key, COARSE)[0] for key in left}
        for key in sorted(left, key=lambda key: -evidence[key]):
            if evidence[key] < _LEAST_EVIDENCE or len(self.pairs) >= before + room:
                break
            # One that has lost most of its evidence to this round's earlier pairs waits for the next round.
            self._add_pair(key, max(_bar(len(candidates), len(self.pairs)), evidence[key] / 4))
        return len(self.pairs) > before

    def _add_pair(self, key: PairKey, bar: float) -> None:
        """On the coarse grid, unless the fine one is clearly better."""
        earlier = self.wishes.earlier_pairs.get(key)
        (evidence, pair), (fine_evidence, fine) = self._tested(key, COARSE), self._tested(key, FINE)
        lead = _LEAST_EVIDENCE if not earlier else _STRONG if earlier.levels == COARSE else -_STRONG
        if fine_evidence > evidence + lead:
            evidence, pair = fine_evidence, fine
        size = sum(one.smoother.weights.size for one in (*self.pairs.values(), pair))
        if evidence > bar and (size <= MOST_PAIR_WEIGHTS or bar == -np.inf):
            if earlier:
                pair.smoother.variances = np.array(earlier.variances)
            self.pairs[key] = pair
            self.fit.add(pair.smoother)

    def _tested(self, key: PairKey, levels: int) -> tuple[float, FoundPair]:
        cuts, axes = [column.cut(levels) for column in key], [self._axis(column, levels) for column in key]
        (left, right), (height, width) = (cut.codes for cut in cuts), (len(cut.shares) for cut in cuts)
        cells = np.where((left < height) & (right < width), left * np.int32(width) + right, height * width)
        smoother = PairSmoother(cells, PairPrior(*axes), self._outputs)
        return self.fit.in_nats(smoother.test(self.fit.at)), FoundPair(levels, cuts, axes, smoother)

    def _axis(self, column: SearchColumn, levels: int) -> GridAxis:
        if (column, levels) not in self._axes:
            cut = column.cut(levels)
            effect = cut.means(self._effect(column)) if cut.ordered else np.zeros((1, 1))
            self._axes[column, levels] = GridAxis.following(cut.shares, effect)
        return self._axes[column, levels]

    def _effect(self, column: SearchColumn) -> np.ndarray:
        own = self.curves[column].smoother if column in self.curves else self._own[column]
        return self.lines.part(own) if isinstance(own, np.ndarray) else own.effect(own.weights)


def _bar(candidates: int, chosen: int) -> float:
    """The evidence to beat: prior odds of those left to those chosen (Scott and Berger 2010), and a margin that falls.

    So noise seldom gets a first term, while a table that has shown many also gets the weaker ones.
    """
    return max(_STRONG / (1 + chosen / 2) + np.log(max(candidates - chosen, 1) / (chosen + 1)), _LEAST_EVIDENCE)
