"""From the straight-line terms and a sample of rows to the terms that the Trainer fits, each with its own penalty."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from threadpoolctl import threadpool_limits

from tfx_linear.data.examples import RowKeys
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


class Caution(NamedTuple):
    """The marginal likelihood takes rows as independent, and would learn by heart what a group or a day shares."""

    inflation: float = 1  # Of the dispersion.
    straight: frozenset[str] = frozenset()  # The numbers and trends that keep their lines, and join no chosen pair.


def search(
    batches: Iterable[tuple[pa.RecordBatch, RowKeys]],
    straight: Encoding,
    features: FeaturesSpec,
    family: Family,
    seed: int,
    live: Encoding | None,
) -> tuple[Encoding, Weights | None]:
    """With weights to start from. Where the rows show no curve and no pair, the terms stay as they were."""
    sample = SearchSample.of(batches, straight, family.outputs(len(straight.layout.classes)), seed)
    with threadpool_limits(1, "blas"):  # The matrices are small, and one thread adds in a fixed order.
        encoding, start = Search(sample, features, family, live).run()
    return encoding.model_copy(update={"was_searched": True}), start


class Search:
    def __init__(self, sample: SearchSample, features: FeaturesSpec, family: Family, live: Encoding | None) -> None:
        self._sample, self._family, rows, classes = sample, family, sample.rows, sample.encoding.layout.classes
        self._stand_in, self._features, self._live = StandIn.of(family, len(classes)), features, live
        self._target = self._stand_in.family.target(rows.label, len(self._stand_in.to_outputs))
        self._weight = rows.weight_or_ones
        if classes:
            label = rows.label.astype(np.intp)
            totals = np.bincount(label, self._weight, len(classes))
            self._weight = self._weight * family.class_weights(classes, totals)[label]
        self._total_weight = self._weight.sum() / sample.share  # The objective's loss is a mean over all rows.

    def run(self) -> tuple[Encoding, Weights | None]:
        found = self._best()
        if not found or not (found.curves or found.pairs):
            return self._sample.encoding, None
        return SearchOutcome(found, self._sample, self._family, self._total_weight).terms_and_weights()

    def _best(self) -> Selection | None:
        if not self._can_fit(self._weight):
            return None
        found = self._straight(self._sample.columns(), self._weight, Caution())
        if self._rows_go_together(found.fit.at.slope):
            caution = self._tried_on_held_out_rows() or (Caution() if found.wishes.listed_pairs else None)
            if caution is None:
                return None
            found = found if caution == Caution() else self._straight(self._sample.columns(), self._weight, caution)
        found.run()
        return found

    def _can_fit(self, weight: np.ndarray) -> bool:
        return bool(weight.any() and np.ptp(self._sample.rows.label[weight > 0]))

    def _straight(
        self, columns: dict[SearchColumn, np.ndarray | int], weight: np.ndarray, caution: Caution
    ) -> Selection:
        (family, _, stiffness), rows, l2 = self._stand_in, self._sample.rows, self._family.model.l2
        constant = family.start(np.average(self._target, axis=0, weights=weight))
        ridge = None if l2 == "auto" else l2 * self._total_weight / stiffness
        fit = Backfit(family.loss, self._target, weight, constant, caution.inflation)
        lines = LineSmoother(rows.dense, constant, ridge)
        slots = [
            CategorySmoother(codes, slot.width, len(constant), ridge)
            for slot, codes in zip(self._sample.encoding.slots, rows.categories.T, strict=True)
        ]
        fit.smoothers += [lines, *slots]
        fit.sweep(_FIRST_SWEEPS)
        own = {column: slots[at] if isinstance(at, int) else at for column, at in columns.items()}
        return Selection(
            fit, lines, slots, own, Wishes.of(self._features, list(columns), self._live).less(caution.straight)
        )

    def _rows_go_together(self, slope: np.ndarray) -> bool:
        """Rows in time are taken to. For groups, the test is the variance of their summed slopes."""
        if self._sample.rows.time is not None:
            return True
        variance = sum(np.sum(self._sample.by_unit(column) ** 2) for column in slope.T)
        return bool(variance > _DEPENDENT * np.sum(slope**2))

    def _tried_on_held_out_rows(self) -> Caution | None:
        """None unless curves and pairs clearly beat straight lines there. Columns that move on with time get them only
        if that is clearly better again, since a curve stops where the training rows do."""
        sample, held_out = self._sample, self._weight * self._sample.held_out()
        if not held_out.any() or not self._can_fit(self._weight - held_out):
            return None
        columns, best, chosen = sample.columns(fitted=self._weight > held_out), None, None
        for straight in dict.fromkeys([sample.moving(held_out > 0), frozenset[str]()]):
            plain, losses, caution = self._with_best_inflation(columns, held_out, straight)
            best = plain if best is None else best
            gains = sample.by_unit(best - losses, held_out > 0)
            if gains.sum() > _CLEAR * gains.std() * len(gains) ** 0.5 > 0:
                best, chosen = losses, caution
        return chosen

    def _with_best_inflation(
        self, columns: dict[SearchColumn, np.ndarray | int], held_out: np.ndarray, straight: frozenset[str]
    ) -> tuple[np.ndarray, np.ndarray, Caution]:
        """It is raised for as long as that helps. With the held-out losses of straight lines, and of the search."""
        plain, bent = [], dict[Caution, np.ndarray]()
        for caution in (Caution(inflation, straight) for inflation in _INFLATIONS):
            found = self._straight(columns, self._weight - held_out, caution)
            plain.append(held_out * found.fit.row_losses())
            found.run()
            bent[caution] = held_out * found.fit.row_losses()
            best = min(bent, key=lambda one: bent[one].sum())
            if not (found.curves or found.pairs) or (best != caution and bent[best].sum() < min(map(np.sum, plain))):
                break
        return min(plain, key=np.sum), bent[best], best
