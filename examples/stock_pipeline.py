"""LinearTrainer in a pipeline that is otherwise stock TFX, on tf.Example records.

Usage: stock_pipeline.py CSV_FOLDER OUTPUT_FOLDER
The CSV has a column `label` of integers from 0.
"""

import sys
from pathlib import Path

import tensorflow as tf
import tensorflow_model_analysis as tfma
import tensorflow_transform as tft
from tfx import v1 as tfx

from tfx_linear.components import LinearTrainer

LABEL = "label"


def preprocessing_fn(inputs: dict[str, tf.Tensor]) -> dict[str, tf.Tensor]:
    outputs = {LABEL: inputs[LABEL]}
    for name in inputs.keys() - {LABEL}:
        if inputs[name].dtype == tf.string:
            outputs[name] = tft.compute_and_apply_vocabulary(inputs[name], num_oov_buckets=1)
        else:
            outputs[name] = tft.scale_to_z_score(inputs[name])
    return outputs


def create_pipeline(data: Path, output: Path) -> tfx.dsl.Pipeline:
    stock = tfx.components
    reader = stock.CsvExampleGen(input_base=str(data))
    statistics = stock.StatisticsGen(examples=reader.outputs["examples"])
    schema = stock.SchemaGen(statistics=statistics.outputs["statistics"])
    transform = stock.Transform(
        examples=reader.outputs["examples"],
        schema=schema.outputs["schema"],
        preprocessing_fn="stock_pipeline.preprocessing_fn",
        disable_statistics=True,
    )
    trainer = LinearTrainer(
        examples=transform.outputs["transformed_examples"],
        transform_graph=transform.outputs["transform_graph"],
        label=LABEL,
        model={"type": "softmax", "l2": 0.001},
    )
    floor = tfma.MetricThreshold(value_threshold=tfma.GenericValueThreshold(lower_bound={"value": 0.6}))
    accuracy = tfma.MetricConfig(class_name="SparseCategoricalAccuracy", threshold=floor)
    evaluator = stock.Evaluator(
        examples=reader.outputs["examples"],
        model=trainer.outputs["model"],
        eval_config=tfma.EvalConfig(
            model_specs=[tfma.ModelSpec(label_key=LABEL, signature_name="examples", prediction_key="probabilities")],
            metrics_specs=[tfma.MetricsSpec(metrics=[accuracy])],
        ),
    )
    serving = tfx.proto.PushDestination.Filesystem(base_directory=str(output / "serving"))
    pusher = stock.Pusher(
        model=trainer.outputs["model"],
        model_blessing=evaluator.outputs["blessing"],
        push_destination=tfx.proto.PushDestination(filesystem=serving),
    )
    metadata = tfx.orchestration.metadata.sqlite_metadata_connection_config(str(output / "metadata.sqlite"))
    return tfx.dsl.Pipeline(
        "stock",
        str(output / "artifacts"),
        components=[reader, statistics, schema, transform, trainer, evaluator, pusher],
        metadata_connection_config=metadata,
        # Without these, stock components wait for a download and each build a source package of TFX.
        beam_pipeline_args=["--runner=FnApiRunner", "--sdk_container_image=unused"],
    )


if __name__ == "__main__":
    tfx.orchestration.LocalDagRunner().run(create_pipeline(Path(sys.argv[1]), Path(sys.argv[2])))
