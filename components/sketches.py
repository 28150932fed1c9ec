"""TFDV's statistics in parts that can be stored and added, so that a file is measured once.

These are the accumulators behind tfdv.GenerateStatistics. They come from modules outside TFDV's public API,
which are used nowhere else.
"""

import hashlib
import pickle
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import batched
from pathlib import Path

import pyarrow as pa
import tensorflow_data_validation as tfdv
from tensorflow_data_validation.statistics import stats_impl
from tensorflow_data_validation.statistics.generators import basic_stats_generator, top_k_uniques_sketch_stats_generator
from tensorflow_metadata.proto.v0 import statistics_pb2

from tfx_linear.components.shards import content_name
from tfx_linear.components.step import Step
from tfx_linear.data.shards import metadata_of, read_lists
from tfx_linear.store.files import write_atomically

type Statistics = statistics_pb2.DatasetFeatureStatisticsList

# TFDV has a fixed cost per column and batch, so a wide table is cut by columns before it is cut by rows.
BAND_COLUMNS = 100
PIECE_CELLS = 5_000_000


@dataclass(frozen=True)
class Piece:
    """Some row groups of a band of columns, and the file that holds their accumulators."""

    shard: Path
    groups: tuple[int, ...]
    band: tuple[int, ...]
    is_wide: bool
    path: Path

    def measure(self) -> int:
        table = read_lists(self.shard, self.band, self.groups)
        batch = pa.record_batch([column.combine_chunks() for column in table.columns], table.schema)
        accumulators = [one.compact(one.add_input(one.create_accumulator(), batch)) for one in self.generators()]
        write_atomically(self.path, pickle.dumps(accumulators))
        return batch.num_rows

    def generators(self) -> list[tfdv.CombinerStatsGenerator]:
        """TFDV's defaults, but coarser for a wide table, whose histograms would take longer than its fit."""
        precision = {"epsilon": 0.1, "num_histogram_buckets": 4} if self.is_wide else {}
        common_values = top_k_uniques_sketch_stats_generator.TopKUniquesSketchStatsGenerator(
            num_top_values=20,
            num_rank_histogram_buckets=1000,
            num_misragries_buckets=1024,
            num_kmv_buckets=16_384,
            length_counter_sampling_rate=0,  # Else it walks through some columns in Python, for a Beam counter.
        )
        return [basic_stats_generator.BasicStatsGenerator(**precision), common_values]


@dataclass(frozen=True)
class Sketches:
    """The accumulators of each shard, kept for as long as the shard is in use."""

    step: Step

    def measure(self, shards: Iterable[Path]) -> None:
        if missing := {piece.path: piece for piece in self._pieces(shards) if not piece.path.exists()}:
            self.step.beam_sum(Piece.measure, list(missing.values()))

    def statistics(self, shards: Sequence[Path]) -> Statistics:
        self.measure(shards)
        pieces = self._pieces(shards)
        bands = dict.fromkeys(piece.band for piece in pieces)
        whole, *others = (_merge([piece for piece in pieces if piece.band == band]) for band in bands)
        whole.datasets[0].features.extend(feature for other in others for feature in other.datasets[0].features)
        return whole

    def keep_only(self, shards: Iterable[Path]) -> None:
        for path in set(self._folder.glob("*.sketch")) - {piece.path for piece in self._pieces(shards)}:
            path.unlink()

    @property
    def _folder(self) -> Path:
        return (self.step.run.output.work if self.step.run else self.step.scratch) / "statistics"

    def _pieces(self, shards: Iterable[Path]) -> list[Piece]:
        pieces = []
        for shard in shards:
            metadata = metadata_of(shard)
            bands = list(batched(range(metadata.num_columns), BAND_COLUMNS))
            first = metadata.row_group(0)
            cells = sum(first.column(index).num_values for index in bands[0])
            for band in bands:
                for groups in batched(range(metadata.num_row_groups), max(PIECE_CELLS // cells, 1)):
                    name = hashlib.sha256(f"{content_name(shard)} {band} {groups} {tfdv.__version__}".encode())
                    path = self._folder / f"{name.hexdigest()[:32]}.sketch"
                    pieces.append(Piece(shard, groups, band, len(bands) > 1, path))
        return pieces


def _merge(pieces: Sequence[Piece]) -> Statistics:
    generators = pieces[0].generators()
    stored = (pickle.loads(piece.path.read_bytes()) for piece in pieces)
    totals = next(stored)
    for more in stored:
        totals = [one.merge_accumulators(pair) for one, *pair in zip(generators, totals, more, strict=True)]
    return stats_impl.extract_statistics_output(totals, generators)
