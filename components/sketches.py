"""TFDV's statistics in parts that can be stored and added, so that a file is measured once.

These are the accumulators behind tfdv.GenerateStatistics. They come from a module outside TFDV's public API,
which is used nowhere else.
"""

import hashlib
import operator
import pickle
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, reduce
from pathlib import Path
from typing import Any

import pyarrow.parquet as pq
import tensorflow_data_validation as tfdv
from tensorflow_data_validation.statistics import stats_impl
from tensorflow_metadata.proto.v0 import statistics_pb2

from tfx_linear.components.shards import Part, content_name
from tfx_linear.components.step import Step
from tfx_linear.components.sums import Sums
from tfx_linear.data import row_groups
from tfx_linear.store.files import write_atomically

type Statistics = statistics_pb2.DatasetFeatureStatisticsList


@cache
def _generators() -> list[tfdv.CombinerStatsGenerator]:
    return stats_impl.get_generators(tfdv.StatsOptions(), in_memory=True)


@dataclass(frozen=True)
class Sketch:
    accumulators: list[Any]

    def __add__(self, other: "Sketch") -> "Sketch":
        """Uses up both."""
        pairs = zip(_generators(), self.accumulators, other.accumulators, strict=True)
        return Sketch([generator.merge_accumulators([one, another]) for generator, one, another in pairs])


@dataclass(frozen=True)
class Sketches:
    """A sketch per shard, kept for as long as the shard is in use."""

    step: Step

    def measure(self, shards: Iterable[Path]) -> None:
        missing = {self._path(shard): shard for shard in shards if not self._path(shard).exists()}
        parts = [Part(shard, group) for shard in missing.values() for group in range(row_groups(shard))]
        sketches: Mapping[Path, Sketch] = self.step.beam_sum(_sketch, parts) if parts else {}
        for shard, sketch in sketches.items():
            write_atomically(self._path(shard), pickle.dumps(sketch))

    def statistics(self, shards: Sequence[Path]) -> Statistics:
        self.measure(shards)
        total = reduce(operator.add, (pickle.loads(self._path(shard).read_bytes()) for shard in shards))
        return stats_impl.extract_statistics_output(total.accumulators, _generators())

    def keep_only(self, shards: Iterable[Path]) -> None:
        for path in set(self._folder.glob("*.sketch")) - set(map(self._path, shards)):
            path.unlink()

    @property
    def _folder(self) -> Path:
        return (self.step.run.output.work if self.step.run else self.step.scratch) / "statistics"

    def _path(self, shard: Path) -> Path:
        digest = hashlib.sha256(f"{content_name(shard)} {tfdv.__version__}".encode())
        return self._folder / f"{digest.hexdigest()[:32]}.sketch"


def _sketch(part: Part) -> Sums:
    [batch] = pq.ParquetFile(part.shard).read_row_group(part.group).combine_chunks().to_batches()
    sketch = Sketch([generator.add_input(generator.create_accumulator(), batch) for generator in _generators()])
    return Sums({part.shard: sketch})
