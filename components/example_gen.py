"""From a spec's sources to an Examples artifact."""

from pathlib import Path
from typing import Literal

from tfx.types import artifact_utils
from tfx.types.standard_artifacts import Examples

from tfx_linear.components.beam.ingestion import RecordsJob, measure_shards
from tfx_linear.components.run import refusal, say
from tfx_linear.components.step import Channel, Section, Step, StepComponent, StepExecutor, as_parameters
from tfx_linear.data.examples import keys_path
from tfx_linear.data.ingest.of_run import SHARDS_CACHE, RunIngestion
from tfx_linear.data.ingest.parallel.jobs import FileWorkers
from tfx_linear.data.names import counted, quoted
from tfx_linear.data.schema.layout import Ingested
from tfx_linear.data.shards import MANIFEST, TFX_SPLITS, shards
from tfx_linear.data.sources.snapshot import copies_folder
from tfx_linear.spec import DataSpec, EvaluateSpec, FeaturesSpec, InvalidData, ModelSpec
from tfx_linear.store.files import link_or_copy

SPAN_BYTES = 64_000_000  # Some seconds of a worker's time.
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
        features = len(ingested.layout.features)
        classes = ingested.layout.classes
        positive = f"; the positive class is {quoted(classes[1])}" if len(classes) == 2 else ""
        say(
            "ingest",
            f"{rows['train']:,} train and {rows['test']:,} test rows, {counted(features, 'feature')}{positive}",
        )
        step.notice(ingested.notices)
        step.record(rows=rows)


def _ingest(step: Step) -> Ingested:
    run, cache = step.run, step.work_folder(SHARDS_CACHE)
    ingestion = RunIngestion(
        step.section("data", DataSpec),
        step.section("features", FeaturesSpec),
        step.section("model", ModelSpec),
        step.section("evaluate", EvaluateSpec),
        step.parameters["seed"],
        cache,
        live=run.live.encoding.layout if run and run.live else None,
        accept_data=bool(run and run.accept_data),
    )
    if run and (ingested := ingestion.take_over(run.fingerprint)):
        return ingested
    try:
        return ingestion.run(copies_folder(run.spec) if run else None, _workers(step, cache))
    except InvalidData as error:
        raise refusal(*error.reasons) from None


def _workers(step: Step, cache: Path) -> FileWorkers:
    """In this process, threads share a file, and a job costs next to nothing."""
    if not step.beam.are_elsewhere:
        return FileWorkers(step.beam.map)
    is_kept = step.run and cache.parent == step.run.output.work
    return FileWorkers(step.beam.map, SPAN_BYTES, measure_shards if is_kept else None)


def _link_shards(step: Step, ingested: Ingested) -> None:
    """One folder per split, because Beam's local runner holds in memory all rows that come from two patterns."""
    for split, name in TFX_SPLITS.items():
        folder, linked = step.output("examples") / f"Split-{name}", list[Path]()
        for file in (file for file in ingested.files if split in file.shards):
            for cached in shards([file], split):
                linked.append(folder / f"{len(linked):05}-{cached.name}")
                link_or_copy(cached, linked[-1])
                link_or_copy(keys_path(cached), keys_path(linked[-1]))
            file.shards[split] = linked[-len(file.shards[split]) :]
    (step.output("examples") / MANIFEST).write_text(ingested.model_dump_json())


def _write_records(step: Step, ingested: Ingested) -> None:
    jobs = [
        RecordsJob(shard, step.output("examples") / f"Split-{name}/data-{index:05}.gz")
        for split, name in TFX_SPLITS.items()
        for index, shard in enumerate(shards(ingested.files, split))
    ]
    step.beam.map(RecordsJob.run, jobs)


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
