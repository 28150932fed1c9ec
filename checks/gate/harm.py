"""The harm test: how far new rows are from what the live model expects, and what learning from them would cost.

Both are measured on the model's reference rows, in units of its loss there, or of its edge over a constant where
that is smaller. A classifier's loss seldom doubles, but its edge is soon gone.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import entr

from tfx_linear.checks.gate.labelled import Labelled
from tfx_linear.checks.gate.refit import LogOdds, StandardUnits, refit
from tfx_linear.checks.metrics.mean import Mean
from tfx_linear.models.families.regression import Regression
from tfx_linear.serving.model import Model
from tfx_linear.spec.model_types import MODEL_TYPES

CERTAINTY = 3  # Standard errors.
CHANCE = 0.25  # Of the usual correlation.
LOST, FEWEST_EXPECTED = 0.2, 60  # A share of the rows that a class should have, and their least number.
LEAST_EDGE = 0.1  # Of the loss.
LEAST_LOSS = {False: 1e-3, True: 0.05}  # Of a constant's, for numbers and for classes.
MOST_PARTS = 20


@dataclass(frozen=True)
class _Seen:
    scores: np.ndarray  # [rows, outputs]
    parts: np.ndarray  # Of the scores, measured from the average reference row.
    unlearned: np.ndarray
    target: np.ndarray  # [rows, outputs]
    weight: np.ndarray  # Adds up to 1.


class HarmTest:
    """Scores are first calibrated on the reference rows, which makes log odds of an SVM's and undoes class weights."""

    def __init__(self, reference: Labelled, model: Model) -> None:
        family, intercept, label = model.family, model.weights.intercept, reference.label
        self._family, self._columns, self._centre = family, reference.columns, reference.parts.mean(axis=0)
        self._scale, self._offset = 1.0, intercept + self._centre.sum(axis=0)
        self._units: LogOdds | StandardUnits = LogOdds()
        if isinstance(family, Regression):
            error = label - family.mean(reference.parts.sum(axis=1)[:, 0] + intercept)
            spread = np.sqrt(error.var() + LEAST_LOSS[False] * label.var())
            self._units = units = StandardUnits(family, label.mean(), spread)
            self._scale, self._offset = 1 / units.size, (self._offset - units.origin[0]) / units.size
        self._exposure = reference.exposure
        self._calibrate(self._see(reference))
        self._old = old = self._see(reference)
        self._loss = self._mean_loss(old, old.scores)
        mean = old.weight @ old.target
        if isinstance(family, Regression):
            best = (family.link(units.centre + units.spread * mean) - units.origin) / units.size
            constant = self._mean_loss(old, np.full_like(old.scores, best)).value
        else:
            constant = entr(mean if len(mean) > 1 else np.r_[mean, 1 - mean]).sum()
        loss = max(self._loss.value, LEAST_LOSS[family.has_classes] * constant)
        self._unit = min(loss, max(constant - loss, LEAST_EDGE * loss))

    @property
    def squared_error(self) -> float:
        """On the reference rows: of the labels as written, in their units, or Brier's score over all classes."""
        old = self._old
        errors = ((self._units.mean(old.scores) - old.target) ** 2).sum(axis=1) * self._exposure**2
        error = float(np.average(errors, weights=old.weight / self._exposure))
        return error * self._units.spread**2 * (2 if self._family.has_classes and old.target.shape[1] == 1 else 1)

    def loss_ratio(self, rows: Labelled) -> float:
        new = self._see(rows)
        return self._mean_loss(new, new.scores).value / max(self._loss.value, self._unit)

    def jump(self, rows: Labelled, certainty: float = CERTAINTY) -> float:
        """A lower bound on how much more the model loses on these rows than on the reference rows."""
        new = self._see(rows)
        loss = self._mean_loss(new, new.scores)
        growth, variance = self._growth(new), max(self._loss.squares, self._unit**2 / 4)
        error = np.sqrt(
            variance / self._loss.effective_rows + max(variance / loss.effective_rows, (loss.error / growth) ** 2)
        )
        return float((loss.value / growth - self._loss.value - certainty * error) / self._unit)

    def is_at_chance(self, rows: Labelled) -> bool:
        """Whether the predictions have stopped going with the labels, which no drift in their level explains."""
        new, old = self._see(rows), self._old
        (now, spread), (before, usual_spread) = self._correlation(new), self._correlation(old)
        # Within one file the model may have little to go on, as when it mostly knows the season.
        expected = before * min(spread / usual_spread, 1) if usual_spread else 0
        error = np.sqrt(new.weight @ new.weight + (1 - before**2) ** 2 * old.weight @ old.weight)
        if MODEL_TYPES[self._family.model.type].has_deviance:
            error = max(error, np.hypot(self._correlation_error(old), self._correlation_error(new)))
        has_risen = self._mean_loss(new, new.scores).value / self._growth(new) > self._loss.value
        return bool(has_risen and spread and now < expected * CHANCE and expected - now > CERTAINTY * error)

    def has_lost_class(self, rows: Labelled) -> bool:
        """Whether a class has all but gone from the labels. The loss falls with it, so it is no jump."""
        if not self._family.has_classes:
            return False
        new = self._see(rows)
        expected, found = (new.weight @ one for one in (self._units.mean(new.scores), new.target))
        if len(expected) == 1:
            expected, found = np.r_[expected, 1 - expected], np.r_[found, 1 - found]
        return bool(np.any((found < LOST * expected) & (expected > FEWEST_EXPECTED * new.weight @ new.weight)))

    def harm(self, rows: Labelled, share: float) -> float:
        """What the model would lose on the reference rows, if it were refitted with this share of the new ones.

        Its own predictions stand for the reference labels, so that their noise plays no part.
        """
        old, new = self._old, self._see(rows)
        expected, leading = self._units.mean(old.scores), self._leading_parts(new)
        parts = np.concatenate([old.parts, new.parts])
        parts = np.concatenate([parts[:, leading], np.delete(parts, leading, 1).sum(1, keepdims=True)], axis=1)
        added = new.unlearned.shape[1] - old.unlearned.shape[1]
        terms = np.c_[np.ones(len(parts)), np.concatenate([np.pad(old.unlearned, [(0, 0), (0, added)]), new.unlearned])]
        terms, count = terms[:, terms.any(axis=0)], len(expected)
        scores, target = np.concatenate([old.scores, new.scores]), np.concatenate([expected, new.target])
        weight = np.r_[(1 - share) * old.weight, share * new.weight]
        shift, _, _ = refit(scores, parts, terms, target, weight, self._units, ridge=1 / count)
        after = self._units.losses(old.scores + shift[:count], expected)
        before = self._units.losses(old.scores, expected)
        return float(old.weight @ (after - before) / self._unit)

    def shares(self, rows: Labelled) -> dict[str, float]:
        """By leading column: the share of the rise in loss that goes when old and new rows are scored without it."""
        old, new = self._old, self._see(rows)

        def rise(without: str | None) -> float:
            its = [without in columns for columns in self._columns]
            after, before = (self._mean_loss(one, one.scores - one.parts[:, its].sum(axis=1)) for one in (new, old))
            return after.value - before.value

        names = dict.fromkeys(name for part in self._leading_parts(new) for name in self._columns[part])
        whole = rise(None)
        return {name: 1 - rise(name) / whole for name in names}

    def _calibrate(self, seen: _Seen) -> None:
        parts, ones = seen.parts.sum(axis=1, keepdims=True), np.ones((len(seen.weight), 1))
        _, [factor], [offset] = refit(seen.scores, parts, ones, seen.target, seen.weight, self._units, 1 / len(ones))
        self._scale, self._offset = self._scale * (1 + factor), self._offset + offset

    def _see(self, rows: Labelled) -> _Seen:
        parts, outputs = (rows.parts - self._centre) * self._scale, len(self._offset)
        target = (self._family.target(rows.label, outputs) - self._units.centre) / self._units.spread
        return _Seen(parts.sum(axis=1) + self._offset, parts, rows.unlearned, target, rows.weight / rows.weight.sum())

    def _mean_loss(self, seen: _Seen, scores: np.ndarray) -> Mean:
        return Mean.of(self._units.losses(scores, seen.target), seen.weight)

    def _correlation(self, seen: _Seen) -> tuple[float, float]:
        """Of predictions and labels, and the predictions' spread. No spread where all labels are alike."""
        means, target = (one - seen.weight @ one for one in (self._units.mean(seen.scores), seen.target))
        spread, size = (np.sqrt(seen.weight @ (one**2).sum(axis=1)) for one in (means, target))
        if min(spread, size) < 1e-9:
            return 0, 0
        return seen.weight @ (means * target).sum(axis=1) / (spread * size), spread

    def _correlation_error(self, seen: _Seen) -> float:
        """From each row's part in it, because one large claim can make or break a correlation."""
        means, target = (one[:, 0] - seen.weight @ one for one in (self._units.mean(seen.scores), seen.target))
        size = np.sqrt((seen.weight @ means**2) * (seen.weight @ target**2))
        return Mean.of(means * target, seen.weight).error / size if size else 0

    def _growth(self, new: _Seen) -> float:
        """Where labels and predictions have both grown, as in a real shift, errors may grow with them."""
        if self._family.has_classes:
            return 1
        old, ratios = self._old, []
        for now, before in ((new.target, old.target), (self._units.mean(new.scores), self._units.mean(old.scores))):
            usual = Mean.of(before[:, 0], old.weight)
            ratios.append(new.weight @ (now[:, 0] - usual.value) ** 2 / max(usual.squares, self._unit))
        return max(min(ratios), 1)

    def _leading_parts(self, new: _Seen) -> np.ndarray:
        sizes = sum(np.einsum("n,npo,npo->p", one.weight, one.parts, one.parts) for one in (self._old, new))
        return np.argsort(-sizes)[: min(MOST_PARTS, len(self._old.weight) // 5)]
