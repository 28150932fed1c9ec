"""`predict`: a file's rows, scored by the live model."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import pyarrow as pa

from tfx_linear.checks.gate.novelty import Novelty
from tfx_linear.checks.gate.unscored import judge_file
from tfx_linear.data.ingest.prediction import has_label, read_for_prediction, read_labels
from tfx_linear.data.threads import in_threads
from tfx_linear.serving.card import StoredModel
from tfx_linear.serving.model import Model
from tfx_linear.serving.predictor import Predictor
from tfx_linear.spec import CsvSpec, InputError, InvalidData, Spec
from tfx_linear.store import Output


def check_destination(path: Path, spec: Spec, inputs: Sequence[Path]) -> None:
    """Predictions must neither replace an input, nor land where the next run would take them for data."""
    target = path.resolve()
    places = [*inputs, spec.data.path, spec.data.test_path, spec.validation.schema_file]
    for place in (place for place in places if isinstance(place, Path)):
        if target.match(str(place.resolve())) or place.resolve() in (target, target.parent):
            raise InputError(f"--output {path} would replace or join the input {place}. Choose another place.")


def check_rows(live: StoredModel, path: Path, spec: Spec, keep: Sequence[str], accept_data: bool) -> list[str]:
    """Notices on the file. This is a pass of its own, so that a bad file gives no predictions at all."""
    layout, csv = live.encoding.layout, spec.data.csv
    label = [layout.label.name] if has_label(path, layout, csv) else []
    batches = (
        features.append_column(layout.label.name, read_labels(kept.columns[-1], layout, csv)) if label else features
        for features, kept in read_for_prediction(path, layout, csv, [*keep, *label])
    )
    novelty = Novelty(live.encoding)
    faults = judge_file(map(novelty.count, batches), Model.of(live.evaluated), live.card.run, Output.of(spec))
    if not novelty.rows:
        raise InputError(f"{path} has no rows to score.")
    if faults and not accept_data:
        advice = "To score these rows all the same, pass --accept-data."
        raise InvalidData(*(f"{path}: {fault}" for fault in faults), advice)
    return [*(f"accepted: {fault}" for fault in faults), *novelty.notices()]


def predictions(
    live: StoredModel, path: Path, csv: CsvSpec, keep: Sequence[str] = (), explain: int = 0, reasons: int = 0
) -> Iterator[pa.RecordBatch]:
    answer = Predictor.of(live).scoring(explain, reasons)

    def score(batches: tuple[pa.RecordBatch, pa.RecordBatch]) -> pa.RecordBatch:
        features, kept = batches
        columns = answer(features)
        carried = {f"input_{name}" if name in columns else name: kept[name] for name in kept.schema.names}
        return pa.record_batch(carried | columns)

    return in_threads(score, (one for one in read_for_prediction(path, live.encoding.layout, csv, keep) if len(one[0])))
