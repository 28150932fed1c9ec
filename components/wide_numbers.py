"""A TFDV generator for the number columns of a wide table, which it measures as one matrix.

TFDV's own takes milliseconds of Python for each column, however short.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import reduce
from itertools import pairwise

import numpy as np
import pyarrow as pa
import tensorflow_data_validation as tfdv
from tensorflow_metadata.proto.v0.statistics_pb2 import DatasetFeatureStatistics, Histogram, NumericStatistics

from tfx_linear.features.summary import Moments

BUCKETS = 10
POINTS = 500  # Per column and batch, so that ranks are right to a thousandth.
MOST_POINTS = 8000


@dataclass(frozen=True)
class Numbers:
    names: list[str]
    rows: int
    moments: Moments
    zeros: np.ndarray
    points: np.ndarray  # [columns, any]: values, each of which stands for as many rows as its weight says
    weights: np.ndarray

    @classmethod
    def of(cls, batch: pa.RecordBatch) -> "Numbers":
        values = np.full((batch.num_columns, batch.num_rows), np.nan)
        for row, column in zip(values, batch.columns, strict=True):
            row[: len(column.values)] = column.values.to_numpy()
        values.sort()
        moments = Moments.of(values.T, np.ones(batch.num_rows))
        ranks = (moments.count[:, None] * _midpoints(POINTS)).astype(int)
        points, zeros = np.take_along_axis(values, ranks, 1), np.count_nonzero(values == 0, axis=1)
        return cls(batch.schema.names, batch.num_rows, moments, zeros, points, _even(moments.count, POINTS))

    def __add__(self, other: "Numbers") -> "Numbers":
        moments = self.moments + other.moments
        points, weights = np.hstack([self.points, other.points]), np.hstack([self.weights, other.weights])
        if points.shape[1] > MOST_POINTS:
            shares = _midpoints(MOST_POINTS // 4)
            points = np.array([_quantiles(*column, shares) for column in zip(points, weights, strict=True)])
            weights = _even(moments.count, len(shares))
        return Numbers(self.names, self.rows + other.rows, moments, self.zeros + other.zeros, points, weights)

    def statistics(self, column: int) -> NumericStatistics:
        moments, count = self.moments, int(self.moments.count[column])
        common = {"num_non_missing": count, "num_missing": self.rows - count, "tot_num_values": count}
        if not count:
            return NumericStatistics(common_stats=common)
        points, weights = self.points[column], self.weights[column]
        low, high = float(moments.low[column]), float(moments.high[column])
        deciles = [low, *_quantiles(points, weights, np.arange(1, BUCKETS) / BUCKETS).tolist(), high]
        edges = np.linspace(low, high, BUCKETS + 1 if low < high else 2)
        counts = np.bincount(np.searchsorted(edges[1:-1], points), weights, len(edges) - 1)
        return NumericStatistics(
            common_stats=common | {"min_num_values": 1, "max_num_values": 1, "avg_num_values": 1},
            mean=moments.mean[column],
            std_dev=np.sqrt(moments.variance[column]),
            num_zeros=self.zeros[column],
            min=low,
            median=deciles[BUCKETS // 2],
            max=high,
            histograms=[
                _histogram(Histogram.STANDARD, edges.tolist(), counts.tolist()),
                _histogram(Histogram.QUANTILES, deciles, [count / BUCKETS] * BUCKETS),
            ],
        )


class WideNumbersGenerator(tfdv.CombinerStatsGenerator):
    """Its batches hold the same columns, each a list of at most one finite float per row."""

    def __init__(self) -> None:
        super().__init__(type(self).__name__)

    def create_accumulator(self) -> Numbers | None:
        return None

    def add_input(self, accumulator: Numbers | None, batch: pa.RecordBatch) -> Numbers | None:
        return self.merge_accumulators([accumulator, Numbers.of(batch) if batch.num_columns else None])

    def merge_accumulators(self, accumulators: Iterable[Numbers | None]) -> Numbers | None:
        filled = list(filter(None, accumulators))
        return reduce(Numbers.__add__, filled) if filled else None

    def extract_output(self, accumulator: Numbers | None) -> DatasetFeatureStatistics:
        if not accumulator:
            return DatasetFeatureStatistics()
        features = [
            {"path": {"step": [name]}, "type": "FLOAT", "num_stats": accumulator.statistics(column)}
            for column, name in enumerate(accumulator.names)
        ]
        return DatasetFeatureStatistics(num_examples=accumulator.rows, features=features)


def _midpoints(count: int) -> np.ndarray:
    return (np.arange(count) + 0.5) / count


def _even(counts: np.ndarray, points: int) -> np.ndarray:
    return np.repeat(counts[:, None] / points, points, axis=1)


def _quantiles(points: np.ndarray, weights: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """A batch in which the column is blank has left NaN of no weight, which sorts last."""
    order = np.argsort(points)
    below = np.cumsum(weights[order])
    return points[order[np.searchsorted(below, shares * below[-1])]]


def _histogram(kind: int, edges: list[float], counts: list[float]) -> Histogram:
    histogram = Histogram(type=kind)
    for (low, high), count in zip(pairwise(edges), counts, strict=True):
        histogram.buckets.add(low_value=low, high_value=high, sample_count=count)
    return histogram
