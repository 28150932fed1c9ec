"""Our statistics in the form that TFDV reads, with the figures and the sizes of stock StatisticsGen's."""

from collections import Counter
from functools import lru_cache
from itertools import pairwise
from typing import Any

import numpy as np
import pyarrow as pa
from tensorflow_metadata.proto.v0.statistics_pb2 import CommonStatistics, DatasetFeatureStatisticsList, Histogram

from tfx_linear.data.schema.layout import Layout
from tfx_linear.features.statistics import TableStatistics, ValueSketch, unweighted_layout
from tfx_linear.features.summary import Moments, measured_columns

BUCKETS, TOP_VALUES, RANKS = 10, 20, 1000


def as_proto(statistics: TableStatistics, layout: Layout) -> DatasetFeatureStatisticsList:
    """Quantiles and histograms are those of the summary's sample. The other figures of a number are exact."""
    summary, numbers, rows = statistics.summary, statistics.unweighted or statistics.summary, statistics.summary.rows
    positions = {name: index for index, name in enumerate(measured_columns(unweighted_layout(layout) or layout))}
    samples, counted = (
        np.sort(np.ascontiguousarray(numbers.sample.T)),
        summary.values | {layout.label.name: summary.classes},
    )
    features: list[dict[str, Any]] = []
    for column in layout.stored_columns():
        if column.type == "number":
            sample = samples[index := positions[column.name]]
            sample = sample[: np.searchsorted(sample, np.nan)]
            figures = _numbers(numbers.numbers, index, sample, np.arange(len(sample) + 1))
            kind, key, count, length = "FLOAT", "num_stats", int(numbers.numbers.count[index]), 1
        elif column.type == "image":
            figures = _pixels(statistics.pixel_counts)
            kind, key, count, length = "INT", "num_stats", rows, int(np.prod(column.shape))
        else:
            sketch = statistics.sketches.get(column.name) or _sketch(counted[column.name])
            kind, key, count, length, figures = "STRING", "string_stats", sketch.count, 1, _strings(sketch)
        figures["common_stats"] = _presence(rows, count, length)
        features.append({"path": {"step": [column.name]}, "type": kind, key: figures})
    return DatasetFeatureStatisticsList(datasets=[{"num_examples": rows, "features": features}])


@lru_cache(maxsize=16)
def _presence(rows: int, count: int, length: int) -> CommonStatistics:
    """Of a column that has `length` values in each of `count` rows."""
    common = CommonStatistics(num_non_missing=count, num_missing=rows - count, tot_num_values=count * length)
    if count:
        common.min_num_values = common.max_num_values = common.avg_num_values = length
        common.num_values_histogram.CopyFrom(_deciles([length] * (BUCKETS + 1), count))
    return common


def _numbers(moments: Moments, index: int, ordered: np.ndarray, below: np.ndarray) -> dict[str, Any]:
    """`below[i]` is the weight of the sample's values before `ordered[i]`, and its last is that of them all."""
    count, low, high = moments.count[index], float(moments.low[index]), float(moments.high[index])
    if not count:
        return {}
    if not len(ordered):  # The sample has missed the few rows that have a value.
        ordered, below = np.array([low, high]), np.arange(3)
    inner = ordered[np.searchsorted(below, below[-1] * np.arange(1, BUCKETS) / BUCKETS, "right") - 1].tolist()
    edges = np.linspace(low, high, BUCKETS + 1 if low < high else 2)
    counts = np.diff(below[[0, *np.searchsorted(ordered, edges[1:-1], "right"), -1]]) * (count / below[-1])
    return {
        "mean": moments.mean[index],
        "std_dev": np.sqrt(moments.variance[index]),
        "num_zeros": moments.zeros[index],
        "min": low,
        "median": inner[len(inner) // 2],
        "max": high,
        "histograms": [
            _histogram(Histogram.STANDARD, edges.tolist(), counts.tolist()),
            _deciles([low, *inner, high], count),
        ],
    }


def _pixels(counts: np.ndarray) -> dict[str, Any]:
    values = np.flatnonzero(counts).astype(float)
    moments = Moments.of(values[:, None], counts[counts > 0].astype(float))
    moments.count[0], moments.zeros[0] = counts.sum(), counts[0]
    return _numbers(moments, 0, values, np.r_[0, np.cumsum(counts[counts > 0])])


def _sketch(counts: Counter[str]) -> ValueSketch:
    present = {value: count for value, count in counts.items() if value}
    return ValueSketch.of(pa.array(present, pa.large_string()), np.fromiter(present.values(), int))


def _strings(sketch: ValueSketch) -> dict[str, Any]:
    if not sketch.count:
        return {}
    ranked = sorted(((count + sketch.error, value) for value, count in sketch.commonest.items()), reverse=True)
    buckets = [
        {"low_rank": rank, "high_rank": rank, "label": value, "sample_count": count}
        for rank, (count, value) in enumerate(ranked[:RANKS])
    ]
    return {
        "unique": sketch.distinct,
        "avg_length": sketch.size / sketch.count,
        "top_values": [{"value": value, "frequency": count} for count, value in ranked[:TOP_VALUES]],
        "rank_histogram": {"buckets": buckets},
    }


def _deciles(edges: list[float], count: int) -> Histogram:
    return _histogram(Histogram.QUANTILES, edges, [count / BUCKETS] * BUCKETS)


def _histogram(kind: int, edges: list[float], counts: list[float]) -> Histogram:
    histogram = Histogram(type=kind)
    for (low, high), count in zip(pairwise(edges), counts, strict=True):
        histogram.buckets.add(low_value=low, high_value=high, sample_count=count)
    return histogram
