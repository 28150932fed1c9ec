"""From a spec's sources to an Examples artifact."""

from functools import partial
from pathlib import Path
from typing import Literal

import pyarrow as pa
import pyarrow.parquet as pq
import tensorflow as tf
from tfx.types import artifact_utils
from tfx.types.standard_artifacts import Examples
from tfx_bsl.public.tfxio import RecordBatchToExamplesEncoder

from tfx_linear.components.run import refusal, say
from tfx_linear.components.step import Channel, Section, Step, StepComponent, StepExecutor, as_parameters
from tfx_linear.data.examples import keys_path
from tfx_linear.data.ingest.ingestion import ingest
from tfx_linear.data.names import counted, quoted
from tfx_linear.data.schema.layout import Ingested
from tfx_linear.data.shards import MANIFEST, TFX_SPLITS
from tfx_linear.data.sources.snapshot import copies_folder
from tfx_linear.spec import DataSpec, EvaluateSpec, FeaturesSpec, InvalidData, ModelSpec
from tfx_linear.store.files import link_or_copy

PROPERTIES_OF_FORMAT = {
    "parquet": {"payload_format": "FORMAT_PARQUET", "file_format": "FILE_FORMAT_PARQUET"},
    "tf_example": {"payload_format": "FORMAT_TF_EXAMPLE", "file_format": "tfrecords_gzip"},
}


class ExampleGenExecutor(StepExecutor):
    def execute(self, step: Step) -> None:
        ingested = _ingest(step)
        examples, output_format = step.outputs["examples"], step.parameters["output_format"]
        examples.split_names = artifact_utils.encode_split_names(list(TFX_SPLITS.values()))
        for name, value in PROPERTIES_OF_FORMAT[output_format].items():
            examples.set_string_custom_property(name, value)
        (_link_shards if output_format == "parquet" else _write_records)(step, ingested)
        rows = {split: sum(file.rows.get(split, 0) for file in ingested.files) for split in TFX_SPLITS}
        count = len(ingested.layout.features)
        classes = ingested.layout.classes
        positive = f"; the positive class is {quoted(classes[1])}" if len(classes) == 2 else ""
        say("ingest", f"{rows['train']:,} train and {rows['test']:,} test rows, {counted(count, 'feature')}{positive}")
        step.notice(ingested.notices)
        step.record(rows=rows)


def _ingest(step: Step) -> Ingested:
    run = step.run
    try:
        return ingest(
            step.section("data", DataSpec),
            step.section("features", FeaturesSpec),
            step.section("model", ModelSpec).type,
            seed=step.parameters["seed"],
            cache=step.work_folder("shards"),
            copies=copies_folder(run.spec) if run else None,
            carry=step.section("evaluate", EvaluateSpec).slices,
            live=run.live.encoding.layout if run and run.live else None,
            accept_data=bool(run and run.accept_data),
            map_files=step.beam_map,
        )
    except InvalidData as error:
        raise refusal(*error.reasons) from None


def _link_shards(step: Step, ingested: Ingested) -> None:
    """One folder per split, because Beam's local runner holds in memory all rows that come from two patterns."""
    for index, file in enumerate(ingested.files):
        for split, cached in file.shards.items():
            linked = step.output("examples") / f"Split-{TFX_SPLITS[split]}" / f"{index:05}-{cached.name}"
            link_or_copy(cached, linked)
            link_or_copy(keys_path(cached), keys_path(linked))
            file.shards[split] = linked
    (step.output("examples") / MANIFEST).write_text(ingested.model_dump_json())


def _write_records(step: Step, ingested: Ingested) -> None:
    jobs = [
        (shard, f"Split-{TFX_SPLITS[split]}/data-{index:05}.gz")
        for index, file in enumerate(ingested.files)
        for split, shard in file.shards.items()
    ]
    step.beam_map(partial(_shard_to_records, folder=step.output("examples")), jobs)


def _shard_to_records(job: tuple[Path, str], folder: Path) -> None:
    shard, name = job
    (folder / name).parent.mkdir(exist_ok=True)
    encoder = RecordBatchToExamplesEncoder()
    with tf.io.TFRecordWriter(str(folder / name), "GZIP") as writer:
        for batch in pq.ParquetFile(shard).iter_batches(4096):
            columns = [column.cast(pa.large_list(_example_type(column.type.value_type))) for column in batch.columns]
            for record in encoder.encode(pa.record_batch(columns, batch.schema.names)):
                writer.write(record)


def _example_type(kind: pa.DataType) -> pa.DataType:
    if pa.types.is_floating(kind):
        return pa.float32()
    return pa.int64() if pa.types.is_integer(kind) else pa.large_binary()


class TableExampleGen(StepComponent):
    """Reads files, objects or a query's rows into the splits `train` and `eval` of `examples`.

    `model` tells whether the label is a number or a class, and `evaluate` which columns to keep for slices.
    The examples are Parquet. With `output_format="tf_example"` they are TFRecords that any stock component
    reads, with numbers as float32.
    """

    EXECUTOR = ExampleGenExecutor
    PARAMETERS = {"data": str, "features": str, "model": str, "evaluate": str, "seed": int, "output_format": str}
    OUTPUTS = {"examples": Examples}

    def __init__(
        self,
        data: Section,
        model: Section,
        features: Section = None,
        evaluate: Section = None,
        seed: int = 0,
        output_format: Literal["parquet", "tf_example"] = "parquet",
        live: Channel | None = None,
    ) -> None:
        if output_format not in PROPERTIES_OF_FORMAT:
            raise ValueError(f"output_format must be parquet or tf_example, found {output_format!r}")
        keys = as_parameters(data=data, model=model, features=features, evaluate=evaluate, seed=seed)
        super().__init__(**keys, output_format=output_format, live=live)
