"""The judgement of new rows, which `run` and `predict` share."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tfx_linear.checks.gate.columns import FEWEST_ROWS, broken_columns, has_moved
from tfx_linear.checks.gate.exposure import changed_exposure
from tfx_linear.checks.gate.harm import FEWEST_EXPECTED, LOST, HarmTest
from tfx_linear.checks.gate.labelled import Labelled, labelled
from tfx_linear.checks.gate.new_leaks import new_tellers
from tfx_linear.checks.gate.reference import Reference
from tfx_linear.data.names import quoted, shorten
from tfx_linear.data.schema.layout import Layout
from tfx_linear.features.encoding import Encoding, learn_encoding
from tfx_linear.features.summary import Summary, summarise
from tfx_linear.serving.model import Model
from tfx_linear.spec import FeaturesSpec
from tfx_linear.spec.model_types import MODEL_TYPES

# Of the weight in the refit. A fault that goes on fills the window, so a long window must not hide its first file.
NEW_SHARE = 0.25
LEAST_JUMP = 0.5
LEAST_HARM = 0.03
HEADROOM = 2  # Over the largest jump of an earlier file.
JUMPS_KEPT = 30
FEWEST_REFERENCE_ROWS = 20

_LEAK = (
    "column {} has begun to give the label away: alone, it tells {} far better than the whole live model did."
    " If it is filled in afterwards, list it under features.ignore."
)


@dataclass(frozen=True)
class Judgement:
    faults: list[str] = field(default_factory=list)
    jump: float | None = None  # To remember. It is cut at its limit, so that an accepted fault does not blind the gate.
    notices: list[str] = field(default_factory=list)
    spoils_scores: bool = False  # A feature is at fault, so the rows would be scored wrongly too.


def describe(summary: Summary, layout: Layout) -> Encoding:
    """With every value, also those that a model would leave out as personal."""
    return learn_encoding(summary, layout, FeaturesSpec(use=[column.name for column in layout.features] or None))


@dataclass(frozen=True)
class Gate:
    live: Model
    layout: Layout  # Of the new rows.
    reference: Reference | None
    jumps: Sequence[float] = ()  # Of the files that came before.
    # Of a file that has passed since the live model's. By default that model's own latest.
    describe_latest: Callable[[], Encoding] | None = None

    def judge_columns(self, new: Encoding) -> list[str]:
        """A column may fit the latest file in place of the training rows. So an accepted change is the new normal."""
        live, is_skewed = self.live.encoding, self._is_skewed
        faults = broken_columns(new, [live], is_skewed)
        return broken_columns(new, [live, self._latest], is_skewed) if faults and self._latest else faults

    def judge_exposure(self, batch: pa.RecordBatch) -> list[str]:
        """Against the reference rows, and the latest file's among them. The batch need not have labels."""
        name = self.layout.exposure
        if not name or not self.reference or not _is_same_task(self.layout, self.live.encoding.layout):
            return []
        rows = labelled(batch, self.layout, self.live) if self.layout.label.name in batch.schema.names else None
        normals = [self.reference.test, *([] if rows else self.reference.files[-1:])]
        faults = [changed_exposure(batch[name], old[name], rows, self.live) for old in normals]
        return list(filter(None, faults[:1])) if all(faults) else []

    def judge_rows(self, batch: pa.RecordBatch, share: float = NEW_SHARE) -> Judgement:
        """By their labels. `share` is their weight in the refit, which is less where they are no fair sample."""
        if not self.reference or not _is_same_task(self.layout, self.live.encoding.layout):
            return Judgement()
        if faults := self.judge_exposure(batch):
            return Judgement(faults, spoils_scores=True)
        reference = self.reference.filled_like(batch)
        old = labelled(reference.test, self.layout, self.live)
        # Where events are rare, they are the evidence, and a model calibrated on a handful would mislead.
        evidence = np.count_nonzero(old.label) if self._is_skewed else len(old)
        if evidence < FEWEST_REFERENCE_ROWS or old.label.min() == old.label.max():
            return Judgement()
        test, rows = HarmTest(old, self.live), labelled(batch, self.layout, self.live)
        if len(rows) < FEWEST_ROWS:
            return Judgement()
        if leaks := list(new_tellers(rows, old, self.live.encoding.layout, test.squared_error)):
            return Judgement([_LEAK.format(quoted(name), quoted(self.layout.label.name)) for name in leaks])
        jump, limit = test.jump(rows), max([LEAST_JUMP, *(HEADROOM * earlier for earlier in self.jumps)])
        if jump > limit:
            known = (labelled(file, self.layout, self.live) for file in reference.files)
            limit = max([limit, *(HEADROOM * test.jump(one, certainty=1) for one in known if len(one) >= FEWEST_ROWS)])
        is_at_chance = test.is_at_chance(rows)
        found = Judgement()
        if (
            jump > limit
            or is_at_chance
            or test.has_lost_class(rows)
            or (self._is_skewed and _has_lost_events(rows, old))
        ):
            found = self._explain(test, rows, old.batch, reference, NEW_SHARE if is_at_chance else share)
        return replace(found, jump=min(jump, limit))

    def _explain(self, test: HarmTest, rows: Labelled, old: pa.RecordBatch, kept: Reference, share: float) -> Judgement:
        """The column to name is one that has changed, and without which the rise in loss is gone."""
        batch, label = rows.batch, self.layout.label.name
        shares = test.shares(rows) if test.jump(rows, certainty=0) > 0 else {}
        suspects = [name for name in sorted(shares, key=lambda name: -shares[name]) if shares[name] > 1 / 3]
        column = next((name for name in suspects if has_moved(batch[name], old[name])), None)
        is_constant = column is not None and len(pc.unique(batch[column])) == 1
        # Whether it varied within each of the known files.
        varied = [len(pc.unique(file[column])) > 1 for file in kept.files if is_constant and len(file) >= FEWEST_ROWS]
        if varied and not any(varied):  # It belongs to the file, as its day or month does, and moves on with it.
            return Judgement()
        # A column that is stuck at its mean bends no weight, and still takes its part out of every score.
        is_harmful = test.harm(rows, share) > LEAST_HARM or (varied and all(varied))
        cost = f"The live model's loss on these rows is {test.loss_ratio(rows):,.1f} times that on its own test rows"
        if not is_harmful:
            change = f"column {quoted(column)} has changed: {_change(batch[column], old[column])}" if column else ""
            return Judgement(notices=[f"{change}. {cost}, but learning from them does no harm"] * bool(change))
        cost += ", and learning from them would harm it."
        if column:
            fault = f"column {quoted(column)} no longer fits the label: {_change(batch[column], old[column])}. {cost}"
            return Judgement([fault], spoils_scores=True)
        has_label_moved, change = has_moved(batch[label], old[label]), _change(batch[label], old[label])
        others = quoted(suspects[0]) if suspects and shares[suspects[0]] > 0.75 else None
        if test.is_at_chance(rows) or (not has_label_moved and (others or self.layout.classes)):
            fault = f"no longer follows {others or 'the other columns'}{f': {change}' * has_label_moved}. {cost}"
            return Judgement([f"the label {quoted(label)} {fault} Were the rows or their labels scrambled?"])
        return Judgement([f"the label {quoted(label)} no longer fits the other columns: {change}. {cost}"])

    @property
    def _is_skewed(self) -> bool:
        """Whether the label is a count or an amount."""
        return MODEL_TYPES[self.live.family.model.type].has_deviance

    @cached_property
    def _latest(self) -> Encoding | None:
        if self.describe_latest:
            return self.describe_latest()
        files = [file for file in self.reference.files if len(file) >= FEWEST_ROWS] if self.reference else []
        layout, keys = self.live.encoding.layout, np.arange(len(files[-1]) if files else 0, dtype=np.uint64)
        return describe(summarise(files[-1], keys, layout), layout) if files else None


def _has_lost_events(new: Labelled, old: Labelled) -> bool:
    """As `has_lost_class`, for labels above 0. They are counted, because one large amount can make a sum."""
    expected = np.count_nonzero(old.label) * min(new.exposure.sum() / old.exposure.sum(), len(new) / len(old))
    return bool(expected > FEWEST_EXPECTED and np.count_nonzero(new.label) < LOST * expected)


def _is_same_task(layout: Layout, live: Layout) -> bool:
    """Whether the live model can be judged by today's labels and images."""
    images, old_images = ([one for one in side.features if one.shape] for side in (layout, live))
    # As under another `positive`, some classes may now stand for several.
    are_regrouped = bool({*live.classes} - {*layout.classes} and {*layout.classes} - {*live.classes})
    return (live.label, live.exposure) == (layout.label, layout.exposure) and images == old_images and not are_regrouped


def _change(new: pa.Array, old: pa.Array) -> str:
    return f"it is {_account(new)}, and was {_account(old)}"


def _account(column: pa.Array) -> str:
    if column.null_count > len(column) / 4:
        return f"empty in {column.null_count / len(column):.0%} of the rows"
    if pa.types.is_floating(column.type):
        low, middle, high = pc.quantile(column, [0, 0.5, 1], interpolation="nearest").to_pylist()
        if low == middle == 0 < high:
            zeros = pc.equal(column, 0).true_count / len(column)
            return f"0 in {zeros:.1%} of the rows, and {pc.mean(column).as_py():,.4g} on average"
        return f"always {low:,.6g}" if low == high else f"typically {middle:,.6g} ({low:,.6g} to {high:,.6g})"
    commonest = max(pc.value_counts(column.drop_null()).to_pylist(), key=lambda value: value["counts"])
    if commonest["counts"] < len(column) / 10:  # Such a value may be somebody's own words.
        return f"varied, with {pc.mean(pc.utf8_length(column.cast(pa.string()))).as_py():.0f} characters on average"
    return f"{quoted(shorten(commonest['values'], 40))} in {commonest['counts'] / len(column):.0%} of the rows"
