"""Our generator for wide tables, beside TFDV's own."""

import numpy as np
import pyarrow as pa
import pytest
from tensorflow_data_validation.statistics.generators.basic_stats_generator import BasicStatsGenerator

from tfx_linear.components.wide_numbers import WideNumbersGenerator
from tfx_linear.data.examples import as_lists

ROWS = 20_000


def measured(generator, batches):
    totals = generator.create_accumulator()
    for batch in batches:
        totals = generator.merge_accumulators([totals, generator.add_input(generator.create_accumulator(), batch)])
    return {feature.path.step[0]: feature for feature in generator.extract_output(totals).features}


@pytest.mark.parametrize("batch_rows", [ROWS, 250], ids=["whole", "80 parts"])
def test_it_gives_the_figures_of_tfdvs_generator(batch_rows):
    random, index = np.random.default_rng(0), np.arange(ROWS)
    columns = {
        "normal": random.normal(1e6, 3, ROWS),
        "skewed": random.lognormal(size=ROWS),
        "rising": index / 7,
        "flag": 1.0 * (random.random(ROWS) < 0.3),
        "constant": np.full(ROWS, 2.5),
        "late": np.where(index < 15_100, np.nan, random.normal(size=ROWS)),
        "blank": np.full(ROWS, np.nan),
    }
    batches = [
        pa.record_batch(
            {
                name: as_lists(pa.array(values[start : start + batch_rows], from_pandas=True))
                for name, values in columns.items()
            }
        )
        for start in range(0, ROWS, batch_rows)
    ]
    ours, theirs = (measured(generator, batches) for generator in (WideNumbersGenerator(), BasicStatsGenerator()))
    for name, values in columns.items():
        got, expected = ours[name].num_stats, theirs[name].num_stats
        expected.common_stats.ClearField("num_values_histogram")
        assert (ours[name].type, got.common_stats) == (theirs[name].type, expected.common_stats)
        for figure in ("mean", "std_dev", "num_zeros", "min", "max"):
            assert getattr(got, figure) == pytest.approx(getattr(expected, figure), rel=1e-9), (name, figure)
        if name == "blank":
            assert not got.histograms
            continue
        present = np.sort(values[~np.isnan(values)])
        for bucket, other in zip(got.histograms[0].buckets, expected.histograms[0].buckets, strict=True):
            assert bucket.high_value == pytest.approx(other.high_value)
            assert bucket.sample_count == pytest.approx(other.sample_count, abs=0.005 * len(present)), name
        for tenth, bucket in enumerate(got.histograms[1].buckets, 1):
            least, most = np.quantile(present, np.clip([tenth / 10 - 0.003, tenth / 10 + 0.003], 0, 1))
            assert least <= bucket.high_value <= most, name
        assert got.median == got.histograms[1].buckets[4].high_value
