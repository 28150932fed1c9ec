"""A file that is to be scored, judged as `run` would judge its features."""

from collections.abc import Iterable

import numpy as np
import pyarrow as pa

from tfx_linear.checks.gate.judgement import JUMPS_KEPT, Gate, describe
from tfx_linear.checks.gate.reference import NEW_ROWS, Reference, affordable
from tfx_linear.data.shards import joined
from tfx_linear.data.threads import in_threads
from tfx_linear.features.summary import Summary, summarise
from tfx_linear.serving.model import Model
from tfx_linear.store import Output


def judge_file(batches: Iterable[pa.RecordBatch], live: Model, run: int | None, output: Output) -> list[str]:
    """Where the batches have labels, these help to find a broken feature. They are not judged themselves."""
    layout = live.encoding.layout.model_copy(update={"weight": None})
    label, size, random = layout.label.name, affordable(NEW_ROWS, layout), np.random.default_rng(0)
    features = [one for one in layout.features if one.type != "text"]
    judged = layout.model_copy(update={"features": features, "exposure": None})
    blank = pa.string() if layout.classes else pa.float64()
    keyed = ((batch, random.integers(2**63, size=len(batch), dtype=np.uint64)) for batch in filter(len, batches))

    def measure(job: tuple[pa.RecordBatch, np.ndarray]) -> tuple[Summary, pa.RecordBatch | None, np.ndarray]:
        """The summary of the features, and the rows with the lowest keys, if they have labels or exposures."""
        batch, keys = job
        lowest = np.argsort(keys)[:size] if {label, layout.exposure} & {*batch.schema.names} else keys[:0]
        unlabelled = batch.drop_columns(label) if label in batch.schema.names else batch
        summary = summarise(unlabelled.append_column(label, pa.nulls(len(batch), blank)), keys, judged)
        return summary, joined([batch.take(lowest)]) if len(lowest) else None, keys[lowest]

    summary, sample, ranks = None, None, np.empty(0, np.uint64)
    for more, rows, keys in in_threads(measure, keyed):
        summary = summary + more if summary else more
        if rows:
            ranks = np.r_[ranks, keys]
            kept = np.argsort(ranks)[:size]
            sample, ranks = joined([*filter(None, [sample]), rows]).take(kept), ranks[kept]
    if not summary:
        return []
    reference = Reference.read(output.references.path(run))
    gate = Gate(live, layout, reference, output.history.jumps(JUMPS_KEPT))
    if faults := gate.judge_columns(describe(summary, judged).model_copy(update={"label": None, "class_counts": {}})):
        return faults
    if not sample or (layout.exposure and layout.exposure not in sample.schema.names):
        return []
    if label not in sample.schema.names:
        return gate.judge_exposure(sample)
    if len(sample[label].drop_null().unique()) <= 1:  # Such labels only hold a place.
        return gate.judge_exposure(sample.drop_columns(label))
    found = gate.judge_rows(sample)
    return found.faults if found.spoils_scores else []
