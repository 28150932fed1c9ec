"""TFDV's statistics in parts that can be stored and added, so that a file is measured once.

These are the accumulators behind tfdv.GenerateStatistics. They come from modules outside TFDV's public API,
which are used nowhere else.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import batched
from pathlib import Path

import numpy as np
import pyarrow as pa
import tensorflow_data_validation as tfdv
from tensorflow_data_validation.statistics import stats_impl
from tensorflow_data_validation.statistics.generators import basic_stats_generator, top_k_uniques_sketch_stats_generator
from tensorflow_metadata.proto.v0 import statistics_pb2

from tfx_linear.components.kept import is_kept, keep, last_kept, name_for, read_kept, sum_names
from tfx_linear.components.shards import content_name
from tfx_linear.components.step import Step
from tfx_linear.components.wide_numbers import WideNumbersGenerator
from tfx_linear.data.examples import metadata_of, read_lists

type Statistics = statistics_pb2.DatasetFeatureStatisticsList

FORMAT = 1  # Raise it with any change to what the accumulators hold.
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
        in_matrix = [field.name for field in batch.schema if self.is_wide and field.type.value_type == pa.float64()]
        rest = batch.drop_columns(in_matrix)
        if rest.num_columns:
            rest = pa.record_batch(list(map(_sorted_within, rest.columns)), rest.schema)
        accumulators = [
            one.compact(one.add_input(one.create_accumulator(), part))
            for one, part in zip(_generators(), (rest, rest, batch.select(in_matrix)), strict=True)
        ]
        keep(self.path, accumulators)
        return batch.num_rows


def _generators() -> list[tfdv.CombinerStatsGenerator]:
    """TFDV's defaults, and ours for the numbers of a wide table."""
    common_values = top_k_uniques_sketch_stats_generator.TopKUniquesSketchStatsGenerator(
        num_top_values=20,
        num_rank_histogram_buckets=1000,
        num_misragries_buckets=1024,
        num_kmv_buckets=16_384,
        length_counter_sampling_rate=0,  # Else it walks through some columns in Python, for a Beam counter.
    )
    return [basic_stats_generator.BasicStatsGenerator(), common_values, WideNumbersGenerator()]


@dataclass(frozen=True)
class Sketches:
    """The accumulators of each shard, kept for as long as the shard is in use."""

    step: Step

    def measure(self, shards: Iterable[Path]) -> None:
        if missing := {piece.path: piece for piece in self._pieces(shards) if not is_kept(piece.path)}:
            self.step.beam_sum(Piece.measure, list(missing.values()))

    def statistics(self, shards: Sequence[Path]) -> Statistics:
        self.measure(shards)
        whole, *others = map(_merge, _by_band(self._pieces(shards)))
        whole.datasets[0].features.extend(feature for other in others for feature in other.datasets[0].features)
        return whole

    def keep_only(self, *splits: Sequence[Path]) -> None:
        bands = [band for shards in splits for band in _by_band(self._pieces(shards))]
        kept = {piece.path for band in bands for piece in band} | {_sum_paths(band)[-1] for band in bands}
        for path in set(self._folder.glob("*")) - kept:
            path.unlink()

    @property
    def _folder(self) -> Path:
        return self.step.work_folder("statistics")

    def _pieces(self, shards: Iterable[Path]) -> list[Piece]:
        pieces = []
        for shard in shards:
            metadata = metadata_of(shard)
            bands = list(batched(range(metadata.num_columns), BAND_COLUMNS))
            first = metadata.row_group(0)
            cells = sum(first.column(index).num_values for index in bands[0])
            for band in bands:
                for groups in batched(range(metadata.num_row_groups), max(PIECE_CELLS // cells, 1)):
                    path = (
                        self._folder / f"{name_for(content_name(shard), band, groups, FORMAT, tfdv.__version__)}.sketch"
                    )
                    pieces.append(Piece(shard, groups, band, len(bands) > 1, path))
        return pieces


def _by_band(pieces: Sequence[Piece]) -> list[list[Piece]]:
    return [[piece for piece in pieces if piece.band == band] for band in dict.fromkeys(piece.band for piece in pieces)]


def _sorted_within(lists: pa.LargeListArray) -> pa.LargeListArray:
    """No figure depends on which row a number is in, and TFDV's quantile sketch takes sorted ones twice as fast."""
    if not pa.types.is_primitive(lists.values.type):
        return lists
    values = np.sort(lists.values.to_numpy(), kind="stable" if lists.values.type == pa.uint8() else None)
    return pa.LargeListArray.from_arrays(lists.offsets, values, mask=lists.is_null() if lists.null_count else None)


def _sum_paths(pieces: Sequence[Piece]) -> list[Path]:
    return [pieces[0].path.with_name(name) for name in sum_names(piece.path.name for piece in pieces)]


def _merge(pieces: Sequence[Piece]) -> Statistics:
    """From the longest sum that was kept."""
    generators, sums = _generators(), _sum_paths(pieces)
    known = last_kept(sums)
    totals = read_kept(sums[known])
    for piece in pieces[known + 1 :]:
        more = read_kept(piece.path)
        totals = [one.merge_accumulators(pair) for one, *pair in zip(generators, totals, more, strict=True)]
    if sums[known] != sums[-1]:
        keep(sums[-1], totals)
    return stats_impl.extract_statistics_output(totals, generators)
