"""Whether the live model can be compared with a candidate, and on which rows."""

from collections.abc import Callable

import numpy as np

from tfx_linear.components.baseline import Ids, load_ids
from tfx_linear.components.evaluator.scoring import Rival
from tfx_linear.components.run import Run
from tfx_linear.components.shards import parts
from tfx_linear.components.step import Step
from tfx_linear.data.examples import RowKeys
from tfx_linear.data.hashing import among
from tfx_linear.data.schema.labels import class_positions
from tfx_linear.data.schema.layout import Ingested, Layout
from tfx_linear.serving.card import Card


def find_rival(step: Step, ingested: Ingested, card: Card) -> tuple[Rival | None, str | None]:
    """The live model to compare with, or what stands in the way."""
    run, layout = step.run, ingested.layout
    if not run or not run.live:
        return None, None
    if obstacle := _obstacle(run, layout):
        return None, obstacle
    live = run.live.card
    same_loss = all(getattr(live.model, key) == getattr(card.model, key) for key in ("type", "loss", "class_weight"))
    same_classes = len(live.classes) == len(card.classes) and np.all(class_positions(card.classes, live.classes) >= 0)
    by_loss = not card.classes or (same_loss and same_classes and run.live.encoding.layout.weight == layout.weight)
    # Hinges of one class against the rest favour an empty model, which says no to every class.
    is_misleading = card.model.type == "svm" and card.model.loss == "hinge" and len(card.classes) > 2
    return Rival(run.live.path, _trained_on(step, run, live, ingested), bool(by_loss) and not is_misleading), None


def _obstacle(run: Run, layout: Layout) -> str | None:
    assert run.live
    live = run.live.encoding.layout
    if live.label.name != layout.label.name:
        return f'that predicts "{live.label.name}" and this predicts "{layout.label.name}"'
    if live.origin.split_by != layout.origin.split_by:
        return "the rows are now split by another column, so it is not known which of them the live model trained on"
    if bool(live.classes) != bool(layout.classes):
        return "one predicts a number and the other a class"
    shared = np.sum(class_positions(layout.classes, live.classes) >= 0)
    if layout.classes and shared < 2:
        return f"their classes differ: {', '.join(live.classes[:5])} against {', '.join(layout.classes[:5])}"
    if [c for c in live.features if c.type == "image"] != [c for c in layout.features if c.type == "image"]:
        return "they read images of different shapes"
    return None


def _trained_on(step: Step, run: Run, live: Card, ingested: Ingested) -> Callable[[RowKeys], np.ndarray] | None:
    """Where groups decided the sides, a row of a group that the live model learned from counts too."""
    ids = load_ids(run.output, live.trained_on)
    if ids is None:
        step.notice(
            [
                f"the record of the live model's training rows is gone from {run.output.baselines}, so it is scored"
                " on all test rows. Any that it trained on count in its favour"
            ]
        )
        return None
    path, data = step.scratch / "trained.npy", live.spec.get("data", {})
    if data.get("test_path") or data.get("split", {}).get("time"):
        # Where the columns take few values, a given test row may equal a training row by chance.
        tested = load_ids(run.output, live.tested_on)
        ids = ids if tested is None else ids[~among(ids, np.sort(tested))]
        return Ids.write(ids, path).has_row if len(ids) else None
    known = Ids.write(ids, path)
    # A split that parted copies has left some in the test whose twins were learned.
    twins = [keys.group[known.has_row(keys)] for keys in (part.ids() for part in parts(ingested.files, "test"))]
    return Ids.write(np.concatenate([ids, *twins]), path).has_row_or_group
