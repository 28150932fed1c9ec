"""What the search found, as terms with their penalties, and as weights for the Trainer to start from."""

import numpy as np

from tfx_linear.features.encoding import Encoding
from tfx_linear.features.search.sample import SearchSample
from tfx_linear.features.search.selection import Selection
from tfx_linear.features.terms.curve import Curve
from tfx_linear.features.terms.number import Number
from tfx_linear.features.terms.pair import Pair
from tfx_linear.features.terms.slot import Slot
from tfx_linear.models import Family
from tfx_linear.models.rows import Weights
from tfx_linear.models.smoothing.main_effects import MainEffects
from tfx_linear.models.smoothing.stand_in import StandIn


class SearchOutcome:
    def __init__(self, found: Selection, sample: SearchSample, family: Family, total_weight: float) -> None:
        self._found, self._straight, self._share = found, sample.encoding, sample.share
        stand_in = StandIn.of(family, len(sample.encoding.layout.classes))
        self._to_outputs, self._learns_l2 = stand_in.to_outputs, family.model.l2 == "auto"
        self._has_errors = stand_in.family is family and len(stand_in.to_outputs) == 1
        self._dispersion = stand_in.stiffness * found.fit.at.dispersion / total_weight

    def terms_and_weights(self) -> tuple[Encoding, Weights]:
        slots, curves, pairs = self._slots(), self._curves(), self._pairs()
        more = {kind: [term for term, _ in its] for kind, its in (("curve", curves), ("pair", pairs)) if its}
        changes = {"numbers": self._numbers(), "slots": [term for term, _ in slots], "more": self._straight.more | more}
        encoding, lines = self._straight.model_copy(update=changes), self._found.lines
        dense, spans = lines.as_given()[lines.used], {id(term): span for term, span in encoding.spans()}
        weights = np.zeros((encoding.dense_count + encoding.sparse_count, dense.shape[1]))
        intercept, weights[: len(dense) - 1] = dense[0], dense[1:]
        for term, its in (*slots, *curves, *pairs):
            mean = np.dot(term.shares, its) if isinstance(term, Curve) else 0
            weights[spans[id(term)]][: len(its)], intercept = its - mean, intercept + mean
        return encoding, Weights(weights @ self._to_outputs, intercept @ self._to_outputs)

    def _l2(self, variance: float) -> float | None:
        return self._dispersion / variance if self._learns_l2 else None

    def _numbers(self) -> list[Number]:
        lines, changes = self._straight.lines, dict[str, dict]()
        is_used, variances = self._found.lines.used[1:], self._found.lines.variances
        flags = iter(variances[len(lines) :])
        for number, is_line, variance in zip(lines, is_used, variances, strict=False):
            own = {"l2": self._l2(variance), "flag_l2": self._l2(next(flags)) if number.missing else None}
            changes[number.column] = own if is_line else {"is_line": False}
        return [number.model_copy(update=changes.get(number.column)) for number in self._straight.numbers]

    def _slots(self) -> list[tuple[Slot, np.ndarray]]:
        return [
            (slot.model_copy(update={"l2": self._l2(smoother.variance)}), smoother.weights)
            for slot, smoother in zip(self._straight.slots, self._found.slots, strict=True)
            if smoother in self._found.fit.smoothers
        ]

    def _curves(self) -> list[tuple[Slot, np.ndarray]]:
        found, directions = self._found, {number.column: number.direction for number in self._straight.numbers}
        errors = [np.empty(0)] * len(found.curves)
        if self._has_errors:
            together = MainEffects(found.fit, found.lines, self._share)
            errors = together.standard_errors([one.smoother for one in found.curves.values()])
        curves: list[tuple[Slot, np.ndarray]] = []
        for (levels, cut, positions, smoother), its_errors in zip(found.curves.values(), errors, strict=True):
            curve = Curve(
                factors=[cut.factor],
                direction=directions[cut.factor.column],
                levels=levels,
                dispersion=self._dispersion,
                variances=smoother.variances.tolist(),
                shares=cut.shares.tolist(),
                positions=positions.tolist(),
                errors=its_errors.tolist(),
            )
            curves.append((curve, smoother.weights))
        return curves

    def _pairs(self) -> list[tuple[Slot, np.ndarray]]:
        pairs: list[tuple[Slot, np.ndarray]] = []
        for levels, cuts, axes, smoother in self._found.pairs.values():
            factors, variances = [cut.factor for cut in cuts], smoother.variances.tolist()
            pair = Pair(factors=factors, levels=levels, dispersion=self._dispersion, variances=variances, axes=axes)
            pairs.append((pair, smoother.weights))
        return pairs
