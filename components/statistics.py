"""TFDV's statistics of the examples."""

from tfx import types
from tfx.dsl.components.base.executor_spec import BeamExecutorSpec
from tfx.types import standard_artifacts

from tfx_linear.components.shards import TFX_SPLITS, read_manifest, shards
from tfx_linear.components.sketches import Sketches
from tfx_linear.components.step import (
    Channel,
    LiveModel,
    Step,
    StepComponent,
    StepExecutor,
    optional,
    parameters,
    required,
)

STATISTICS_FILE = "FeatureStats.pb"


class StatisticsExecutor(StepExecutor):
    def execute(self, step: Step) -> None:
        files, sketches = read_manifest(step.input("examples")).files, Sketches(step)
        sketches.measure(shards(files, *TFX_SPLITS))
        step.outputs["statistics"].split_names = step.inputs["examples"].split_names
        for split, name in TFX_SPLITS.items():
            folder = step.output("statistics") / f"Split-{name}"
            folder.mkdir()
            (folder / STATISTICS_FILE).write_bytes(sketches.statistics(shards(files, split)).SerializeToString())
        sketches.keep_only(*(shards(files, split) for split in TFX_SPLITS))


class TableStatisticsGenSpec(types.ComponentSpec):
    PARAMETERS = parameters()
    INPUTS = {"examples": required(standard_artifacts.Examples), "live": optional(LiveModel)}
    OUTPUTS = {"statistics": required(standard_artifacts.ExampleStatistics)}


class TableStatisticsGen(StepComponent):
    """Writes the `statistics` that stock StatisticsGen would, but measures each file only once."""

    SPEC_CLASS = TableStatisticsGenSpec
    EXECUTOR_SPEC = BeamExecutorSpec(StatisticsExecutor)

    def __init__(self, examples: Channel, live: Channel | None = None) -> None:
        super().__init__(examples=examples, live=live)
