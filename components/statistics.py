"""TFDV's statistics of the examples."""

from functools import partial
from pathlib import Path

from tfx.types.standard_artifacts import Examples, ExampleStatistics

from tfx_linear.components.beam.ingestion import STATISTICS_CACHE
from tfx_linear.components.beam.jobs import ITEMS_PER_TASK
from tfx_linear.components.step import Channel, Step, StepComponent, StepExecutor
from tfx_linear.data.schema.layout import Layout
from tfx_linear.data.shards import TFX_SPLITS, Part, parts, read_manifest
from tfx_linear.features.protos import as_proto
from tfx_linear.features.statistics import StoredStatistics, TableStatistics
from tfx_linear.store.cache import Cache
from tfx_linear.store.files import link_or_copy

STATISTICS_FILE = "FeatureStats.pb"
MERGEABLE_FOLDER = "Mergeable"  # Beside the splits, where stock components do not look. It holds samples of rows.


def given_statistics(step: Step, layout: Layout) -> StoredStatistics:
    """Those of the input `statistics`. Stock StatisticsGen's has none."""
    folder = step.input("statistics") if "statistics" in step.inputs else step.scratch
    return StoredStatistics(Cache(folder / MERGEABLE_FOLDER), layout)


def measured(step: Step, stored: StoredStatistics, splits: list[list[Part]]) -> list[TableStatistics]:
    return stored.update(splits, partial(step.beam.map, together=ITEMS_PER_TASK))


class StatisticsExecutor(StepExecutor):
    def execute(self, step: Step) -> None:
        ingested, output = read_manifest(step.input("examples")), step.output("statistics")
        stored = StoredStatistics(Cache(step.work_folder(STATISTICS_CACHE)), ingested.layout)
        totals = measured(step, stored, [parts(ingested.files, split) for split in TFX_SPLITS])
        step.outputs["statistics"].split_names = step.inputs["examples"].split_names
        for name, total in zip(TFX_SPLITS.values(), totals, strict=True):
            (output / f"Split-{name}").mkdir()
            (output / f"Split-{name}" / STATISTICS_FILE).write_bytes(
                as_proto(total, ingested.layout).SerializeToString()
            )
        for path in filter(Path.is_file, stored.cache.folder.iterdir()):
            link_or_copy(path, output / MERGEABLE_FOLDER / path.name)


class TableStatisticsGen(StepComponent):
    """Writes the `statistics` that stock StatisticsGen would, but measures each file only once.

    DataGate and FeatureTransform take from them what they would otherwise measure again.
    """

    EXECUTOR = StatisticsExecutor
    INPUTS = {"examples": Examples}
    OUTPUTS = {"statistics": ExampleStatistics}

    def __init__(self, examples: Channel, live: Channel | None = None) -> None:
        super().__init__(examples=examples, live=live)
