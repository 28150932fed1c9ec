"""The files of the `evaluation` artifact: ours, and those that `tfma.load_eval_result` opens."""

from pathlib import Path

import tensorflow as tf
from google.protobuf import json_format
from tensorflow_model_analysis import version
from tensorflow_model_analysis.proto import config_pb2, metrics_for_slice_pb2

from tfx_linear.checks.evaluation.findings import EVALUATION_FILE, Evaluation


def write_evaluation(evaluation: Evaluation, rows: int, label: str, model: Path, folder: Path) -> None:
    (folder / EVALUATION_FILE).write_text(evaluation.model_dump_json())
    columns = dict.fromkeys(part.column for part in evaluation.slices)
    config = config_pb2.EvalConfig(
        model_specs=[config_pb2.ModelSpec(label_key=label, signature_name="examples")],
        slicing_specs=[config_pb2.SlicingSpec(), *(config_pb2.SlicingSpec(feature_keys=[name]) for name in columns)],
    )
    run = config_pb2.EvalRun(eval_config=config, version=version.VERSION, model_locations={"": str(model)})
    (folder / "eval_config.json").write_text(json_format.MessageToJson(run))
    with tf.io.TFRecordWriter(str(folder / "metrics.tfrecord")) as writer:
        writer.write(_record({}, rows, evaluation.metrics))
        for part in evaluation.slices:
            writer.write(_record({part.column: part.value}, part.rows, part.metrics))


def _record(key: dict[str, str | float | None], rows: int, metrics: dict[str, float]) -> bytes:
    record = metrics_for_slice_pb2.MetricsForSlice()
    record.slice_key.SetInParent()
    for column, value in key.items():
        typed = {"float_value": value} if isinstance(value, float) else {"bytes_value": (value or "").encode()}
        record.slice_key.single_slice_keys.add(column=column, **typed)
    for name, number in {"example_count": rows, **metrics}.items():
        entry = record.metric_keys_and_values.add()
        entry.key.name, entry.value.double_value.value = name, number
    return record.SerializeToString()
