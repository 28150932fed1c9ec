"""TFDV's statistics of the examples."""

import hashlib
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path

import apache_beam as beam
import pyarrow as pa
import pyarrow.parquet as pq
import tensorflow_data_validation as tfdv
from tfx import types
from tfx.dsl.components.base.executor_spec import BeamExecutorSpec
from tfx.types import standard_artifacts

from tfx_linear.components.shards import TFX_SPLITS, Part, parts, read_manifest
from tfx_linear.components.step import Channel, LiveModel, Step, StepComponent, StepExecutor, optional, required
from tfx_linear.store.files import rename_durably

STATISTICS_FILE = "FeatureStats.pb"


def write_statistics(step: Step, parts_by_path: Mapping[Path, Sequence[Part]]) -> None:
    with step.make_pipeline() as pipeline:
        for index, (path, its_parts) in enumerate(parts_by_path.items()):
            path.parent.mkdir(parents=True, exist_ok=True)
            _ = (
                pipeline
                | f"Parts{index}" >> beam.Create(its_parts)
                | f"Read{index}" >> beam.FlatMap(_as_stored).with_output_types(pa.RecordBatch)
                | f"Measure{index}" >> tfdv.GenerateStatistics(tfdv.StatsOptions())
                | f"Write{index}" >> tfdv.WriteStatisticsToBinaryFile(str(path))
            )


def _as_stored(part: Part) -> list[pa.RecordBatch]:
    return pq.ParquetFile(part.shard).read_row_group(part.group).to_batches()


class StatisticsExecutor(StepExecutor):
    def execute(self, step: Step) -> None:
        files = read_manifest(step.input("examples")).files
        step.outputs["statistics"].split_names = step.inputs["examples"].split_names
        # A shard's name is a digest of all that went into it.
        key = hashlib.sha256(str([shard.name for file in files for shard in file.shards.values()]).encode())
        cache = (step.run.output.work if step.run else step.scratch) / "statistics"
        cached = cache / key.hexdigest()
        if not cached.exists():
            shutil.rmtree(cache, ignore_errors=True)
            partial = cache / "partial"
            write_statistics(
                step,
                {
                    partial / f"Split-{name}" / STATISTICS_FILE: parts(files, split)
                    for split, name in TFX_SPLITS.items()
                },
            )
            rename_durably(partial, cached)
        shutil.copytree(cached, step.output("statistics"), dirs_exist_ok=True)


class TableStatisticsGenSpec(types.ComponentSpec):
    PARAMETERS: dict[str, object] = {}
    INPUTS = {"examples": required(standard_artifacts.Examples), "live": optional(LiveModel)}
    OUTPUTS = {"statistics": required(standard_artifacts.ExampleStatistics)}


class TableStatisticsGen(StepComponent):
    """Writes the `statistics` that stock StatisticsGen would, and reuses the last ones while the rows are the same."""

    SPEC_CLASS = TableStatisticsGenSpec
    EXECUTOR_SPEC = BeamExecutorSpec(StatisticsExecutor)

    def __init__(self, examples: Channel, live: Channel | None = None) -> None:
        super().__init__(examples=examples, live=live)
