"""Our statistics beside TFDV's own, and their cache."""

import operator
from collections import Counter
from functools import reduce

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from tensorflow_data_validation.statistics.stats_impl import generate_statistics_in_memory

from tfx_linear.data.examples import as_lists
from tfx_linear.data.ingest.ingestion import ingest
from tfx_linear.data.schema.layout import Column, Layout
from tfx_linear.data.shards import parts
from tfx_linear.features.protos import as_proto
from tfx_linear.features.statistics import StoredStatistics, TableStatistics
from tfx_linear.spec import DataSpec, FeaturesSpec
from tfx_linear.store.cache import Cache

ROWS = 20_000


def by_name(statistics):
    return {feature.path.step[0]: feature for feature in statistics.datasets[0].features}


def ours(batch, layout, batch_rows):
    keys = np.random.default_rng(1).integers(2**63, size=len(batch), dtype=np.uint64)
    cuts = [slice(start, start + batch_rows) for start in range(0, len(batch), batch_rows)]
    total = reduce(operator.add, (TableStatistics.of(batch[cut], keys[cut], layout) for cut in cuts))
    assert as_proto(total, layout).datasets[0].num_examples == len(batch)
    return by_name(as_proto(total, layout))


def tfdvs(batch):
    is_text = (pa.string(), pa.dictionary(pa.int32(), pa.string()))
    columns = [column.cast(pa.large_binary()) if column.type in is_text else column for column in batch.columns]
    return by_name(generate_statistics_in_memory(pa.record_batch(list(map(as_lists, columns)), batch.schema.names)))


def layout_of(kinds, label, **more):
    features = [Column(name=name, type=kind) for name, kind in kinds.items()]
    return Layout(features=features, label=label, **more)


def assert_same_numbers(got, expected, values):
    assert (got.type, got.num_stats.common_stats) == (expected.type, expected.num_stats.common_stats)
    got, expected, present = got.num_stats, expected.num_stats, values[~np.isnan(values)]
    for figure in ("mean", "std_dev", "num_zeros", "min", "max"):
        assert getattr(got, figure) == pytest.approx(getattr(expected, figure), rel=1e-9), figure
    if not len(present):
        assert not got.histograms
        return
    for bucket, other in zip(got.histograms[0].buckets, expected.histograms[0].buckets, strict=True):
        assert bucket.high_value == pytest.approx(other.high_value)
        assert bucket.sample_count == pytest.approx(other.sample_count, abs=0.005 * len(present))
    for tenth, bucket in enumerate(got.histograms[1].buckets, 1):
        least, most = np.quantile(present, np.clip([tenth / 10 - 0.003, tenth / 10 + 0.003], 0, 1))
        assert least <= bucket.high_value <= most
    assert got.median == got.histograms[1].buckets[4].high_value


@pytest.mark.parametrize("batch_rows", [ROWS, 250], ids=["whole", "80 parts"])
@pytest.mark.parametrize("roles", ["features", "weight and slice"])
def test_numbers_have_tfdvs_figures(batch_rows, roles):
    random, index = np.random.default_rng(0), np.arange(ROWS)
    columns = {
        "normal": random.normal(1e6, 3, ROWS),
        "flag": 1.0 * (random.random(ROWS) < 0.3),
        "constant": np.full(ROWS, 2.5),
        "blank": np.full(ROWS, np.nan),
        "rising": index / 7,
        "skewed": random.lognormal(size=ROWS),
        "late": np.where(index < 15_100, np.nan, random.normal(size=ROWS)),
    }
    batch = pa.record_batch({name: pa.array(values, from_pandas=True) for name, values in columns.items()})
    more = {} if roles == "features" else {"weight": "skewed", "carried": [Column(name="late", type="number")]}
    features = [name for name in columns if name not in ("rising", *(("skewed", "late") if more else ()))]
    layout = layout_of(dict.fromkeys(features, "number"), Column(name="rising", type="number"), **more)
    got, expected = ours(batch, layout, batch_rows), tfdvs(batch)
    assert got.keys() == expected.keys()
    for name, values in columns.items():
        assert_same_numbers(got[name], expected[name], values)


def test_images_have_tfdvs_figures():
    pixels = np.random.default_rng(0).integers(-150, 250, 400 * 50).clip(0).astype(np.uint8)
    batch = pa.record_batch({"image": pa.FixedSizeListArray.from_arrays(pixels, 50), "y": np.arange(400.0)})
    layout = Layout(features=[Column(name="image", type="image", shape=[5, 10])], label=Column(name="y", type="number"))
    assert_same_numbers(ours(batch, layout, 150)["image"], tfdvs(batch)["image"], pixels.astype(float))


@pytest.mark.parametrize("batch_rows", [3000, 250])
def test_strings_of_few_values_have_exactly_tfdvs_figures(batch_rows):
    random = np.random.default_rng(0)
    columns = {
        "plan": random.choice(["Pro", "PRO", "基本", None], 3000),
        "blank": [None] * 3000,
        "day": (np.datetime64("2024-01-01") + random.integers(0, 300, 3000)).astype(str),
        "note": random.choice([f"note number {n}" for n in range(1020)] + [None], 3000),
        "y": random.choice(["no", "yes"], 3000),
        "region": random.choice(["north", "south", None], 3000),
    }
    batch = pa.record_batch({name: pa.array(values, pa.string()) for name, values in columns.items()})
    kinds = {"plan": "category", "blank": "category", "day": "date", "note": "text"}
    carried = [Column(name="region", type="category")]
    layout = layout_of(kinds, Column(name="y", type="category"), classes=["no", "yes"], carried=carried)
    assert list(ours(batch, layout, batch_rows).items()) == [(name, tfdvs(batch)[name]) for name in columns]


@pytest.mark.parametrize("kind", ["category", "text"])
def test_strings_of_many_values_are_within_the_sketches_errors(kind):
    values = [f"v{n}" for n in np.random.default_rng(0).zipf(1.1, 100_000)] + ["latecomer"] * 2000
    batch = pa.record_batch({"a": values, "y": np.zeros(len(values))})
    got = ours(batch, layout_of({"a": kind}, Column(name="y", type="number")), 1000)["a"].string_stats
    counts = Counter(values)
    assert len(counts) > 30_000 and got.unique == pytest.approx(len(counts), rel=3 / 128)  # Three standard errors.
    assert {top.value for top in got.top_values[:6]} == {value for value, _ in counts.most_common(6)} >= {"latecomer"}
    assert len(got.rank_histogram.buckets) == 1000
    for bucket in got.rank_histogram.buckets:
        assert 0 <= bucket.sample_count - counts[bucket.label] <= len(values) / 1025


def test_a_value_that_the_sample_misses_still_has_histograms():
    rare = pa.array([1.0, 5.0] + [None] * 60_000)
    keys = np.arange(len(rare), dtype=np.uint64)
    layout = layout_of({"rare": "number"}, Column(name="y", type="number"))
    batch = pa.record_batch({"rare": rare, "y": np.zeros(len(rare))})
    measured = TableStatistics.of(batch, keys, layout)
    measured.summary.sample[:, 0] = np.nan
    standard, _ = by_name(as_proto(measured, layout))["rare"].num_stats.histograms
    assert [bucket.sample_count for bucket in standard.buckets] == [1, *[0] * 8, 1]


class Days:
    def __init__(self, folder):
        self.folder, self.measured = folder, []

    def update(self, *days):
        for path in self.folder.glob("*.csv"):
            path.unlink()
        for day in days:
            random = np.random.default_rng(day)
            table = {"x": random.normal(size=200), "plan": random.choice(["a", "b"], 200), "y": random.random(200)}
            pd.DataFrame(table).to_csv(self.folder / f"{day}.csv", index=False)
        data = DataSpec(path=self.folder / "*.csv", label="y")
        ingested = ingest(data, FeaturesSpec(), "linear", seed=0, cache=self.folder / "shards")
        self.stored = StoredStatistics(Cache(self.folder / "statistics"), ingested.layout)
        self.train, self.measured = parts(ingested.files, "train"), []
        [total] = self.stored.update([self.train], self.measure)
        return as_proto(total, ingested.layout)

    def measure(self, work, pieces):
        self.measured = list(map(work, pieces))
        return self.measured


def test_each_file_is_measured_once_and_the_cache_follows_the_window(tmp_path):
    (tmp_path / "cold").mkdir()
    days, cold = Days(tmp_path), Days(tmp_path / "cold")
    days.update(1, 2)
    for window in ((1, 2, 3), (2, 3, 4)):
        assert days.update(*window) == cold.update(*window) and len(days.measured) == 1
    assert sorted(path.name for path in days.stored.cache.folder.iterdir()) == sorted(
        path.name for path in cold.stored.cache.folder.iterdir()
    )
    assert Counter(path.suffix for path in days.stored.cache.folder.iterdir()) == {".sketch": 3, ".sum": 1, ".crc": 4}


def test_damaged_statistics_are_measured_again(tmp_path):
    days = Days(tmp_path)
    clean = days.update(1, 2)
    for path in days.stored.cache.folder.iterdir():
        path.write_bytes(path.read_bytes()[:-1])
    assert days.stored.stored_total(days.train) is None
    assert as_proto(days.stored.total(days.train), days.stored.layout) == clean
    assert days.update(1, 2) == clean and days.stored.stored_total(days.train)
