"""TableExampleGen's work on Beam's workers, beside the ingestion itself."""

from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from tfx_linear.data.ingest.sharding import RowCounts, ShardJob
from tfx_linear.data.schema.layout import Layout
from tfx_linear.data.shards import parts_of
from tfx_linear.features.statistics import StoredStatistics
from tfx_linear.store.cache import Cache

STATISTICS_CACHE = "statistics"


def measure_shards(layout: Layout, job: ShardJob, counts: RowCounts) -> None:
    """Into the cache of TableStatisticsGen, which then has no job to submit."""
    cache = Cache(job.entry.parent.with_name(STATISTICS_CACHE))
    StoredStatistics(cache, layout).measure(parts_of(job.shards(counts).values()))


@dataclass(frozen=True)
class RecordsJob:
    shard: Path
    entry: Path

    def run(self) -> None:
        import tensorflow as tf  # Late, because no other ingestion needs it.
        from tfx_bsl.public.tfxio import RecordBatchToExamplesEncoder

        self.entry.parent.mkdir(parents=True, exist_ok=True)
        encoder = RecordBatchToExamplesEncoder()
        with tf.io.TFRecordWriter(str(self.entry), "GZIP") as writer:
            for batch in pq.ParquetFile(self.shard).iter_batches(4096):
                columns = [one.cast(pa.large_list(_example_type(one.type.value_type))) for one in batch.columns]
                for record in encoder.encode(pa.record_batch(columns, batch.schema.names)):
                    writer.write(record)


def _example_type(kind: pa.DataType) -> pa.DataType:
    if pa.types.is_floating(kind):
        return pa.float32()
    return pa.int64() if pa.types.is_integer(kind) else pa.large_binary()
