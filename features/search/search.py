"""From the straight-line terms and a sample of rows to the terms that the Trainer fits, each with its own penalty."""

import numpy as np
from threadpoolctl import threadpool_limits

from tfx_linear.features.encoding import Encoding
from tfx_linear.features.search.columns import SearchColumn
from tfx_linear.features.search.outcome import SearchOutcome
from tfx_linear.features.search.sample import SearchSample
from tfx_linear.features.search.selection import Selection
from tfx_linear.features.search.wishes import Wishes
from tfx_linear.models import Family
from tfx_linear.models.rows import Weights
from tfx_linear.models.smoothing.backfitting import Backfit
from tfx_linear.models.smoothing.smoothers import CategorySmoother, LineSmoother
from tfx_linear.models.smoothing.stand_in import StandIn
from tfx_linear.spec import FeaturesSpec

_FIRST_SWEEPS = 12
_INFLATIONS = (1, 4, 16, 64, 256)
_CLEAR = 2  # Standard errors.
_DEPENDENT = 1.25  # The design effect from which groups of rows no longer count as independent rows.


class Search:
    def __init__(self, sample: SearchSample, features: FeaturesSpec, family: Family, live: Encoding | None) -> None:
        self._sample, self._family, rows, classes = sample, family, sample.rows, sample.encoding.layout.classes
        self._stand_in, self._features, self._live = StandIn.of(family, len(classes)), features, live
        self._columns = sample.columns()
        self._target = self._stand_in.family.target(rows.label, len(self._stand_in.to_outputs))
        self._weight = np.ones(len(rows)) if rows.weight is None else rows.weight
        if classes:
            label = rows.label.astype(np.intp)
            totals = np.bincount(label, self._weight, len(classes))
            self._weight = self._weight * family.class_weights(classes, totals)[label]
        self._total_weight = self._weight.sum() / sample.share  # The objective's loss is a mean over all rows.

    def run(self) -> tuple[Encoding, Weights | None]:
        """With weights to start from. Where the rows show no curve and no pair, the terms stay as they were."""
        with threadpool_limits(1, "blas"):  # The matrices are small, and one thread adds in a fixed order.
            found = self._best()
            if not found or not (found.curves or found.pairs):
                return self._sample.encoding, None
            return SearchOutcome(found, self._sample, self._family, self._total_weight).terms_and_weights()

    def _best(self) -> Selection | None:
        if not self._can_fit(self._weight):
            return None
        found = self._straight(self._columns, self._weight, 1)
        if self._rows_go_together(found.fit.at.slope):
            inflation, is_better = self._best_inflation()
            if not (is_better or found.wishes.listed_pairs):
                return None
            found = found if inflation == 1 else self._straight(self._columns, self._weight, inflation)
        found.run()
        return found

    def _can_fit(self, weight: np.ndarray) -> bool:
        return bool(weight.any() and np.ptp(self._sample.rows.label[weight > 0]))

    def _straight(
        self, columns: dict[SearchColumn, np.ndarray | int], weight: np.ndarray, inflation: float
    ) -> Selection:
        (family, _, stiffness), rows, l2 = self._stand_in, self._sample.rows, self._family.model.l2
        constant = family.start(np.average(self._target, axis=0, weights=weight))
        ridge = None if l2 == "auto" else l2 * self._total_weight / stiffness
        fit, lines = (
            Backfit(family.loss, self._target, weight, constant, inflation),
            LineSmoother(rows.dense, constant, ridge),
        )
        slots = [
            CategorySmoother(codes, slot.width, len(constant), ridge)
            for slot, codes in zip(self._sample.encoding.slots, rows.categories.T, strict=True)
        ]
        fit.smoothers += [lines, *slots]
        fit.sweep(_FIRST_SWEEPS)
        own = {column: slots[at] if isinstance(at, int) else at for column, at in columns.items()}
        return Selection(fit, lines, slots, own, Wishes.of(self._features, list(columns), self._live))

    def _rows_go_together(self, slope: np.ndarray) -> bool:
        """Rows in time are taken to. For groups, the test is the variance of their summed slopes."""
        if self._sample.rows.time is not None:
            return True
        variance = sum(np.sum(self._sample.by_unit(column) ** 2) for column in slope.T)
        return bool(variance > _DEPENDENT * np.sum(slope**2))

    def _best_inflation(self) -> tuple[float, bool]:
        """The marginal likelihood takes rows as independent, and would learn by heart what they share. So the
        dispersion is raised for as long as that helps on held-out rows. With it, whether they clearly beat lines."""
        held_out = self._weight * self._sample.held_out()
        if not held_out.any() or not self._can_fit(self._weight - held_out):
            return 1, False
        columns, straight, bent = self._sample.columns(fitted=self._weight > held_out), [], list[np.ndarray]()
        for inflation in _INFLATIONS:
            found = self._straight(columns, self._weight - held_out, inflation)
            straight.append(held_out * found.fit.row_losses())
            found.run()
            bent.append(held_out * found.fit.row_losses())
            best, best_straight = min(bent, key=np.sum), min(straight, key=np.sum)
            if not (found.curves or found.pairs) or best.sum() < min(bent[-1].sum(), best_straight.sum()):
                break
        gains = self._sample.by_unit(best_straight - best, held_out > 0)
        is_clear = gains.sum() > _CLEAR * gains.std() * len(gains) ** 0.5 > 0
        return _INFLATIONS[int(np.argmin(list(map(np.sum, bent))))], bool(is_clear)
