"""The rows that a pushed model keeps, to judge new ones by."""

import json
from dataclasses import dataclass
from functools import reduce
from itertools import accumulate, pairwise
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from tfx_linear.data.schema.layout import Layout
from tfx_linear.data.shards import joined

TEST_ROWS = 2000
FILES, FILE_ROWS = 8, 500
NEW_ROWS = 5000
_CELLS = 1_000_000  # Of each of the three samples: the test rows, the files together, and the new rows.
_FEWEST_ROWS = 100


def affordable(rows: int, layout: Layout) -> int:
    """Fewer rows where each has many cells, or many classes to score."""
    width = sum(column.shape[0] * column.shape[-1] if column.shape else 1 for column in layout.features)
    width = max(width, len(layout.features) * len(layout.classes) // 2)
    return min(rows, max(_CELLS // max(width, 1), _FEWEST_ROWS))


@dataclass(frozen=True)
class Reference:
    test: pa.RecordBatch
    files: list[pa.RecordBatch]  # Samples of the latest, oldest first. They show how much sound files differ.

    def filled_like(self, batch: pa.RecordBatch) -> "Reference":
        """Less the rows with a missing value where the batch has none. Their larger losses would hide a fault in it."""
        present = set(batch.schema.names)
        names = [name for name in self.test.schema.names if name in present and not batch[name].null_count]

        def filled(rows: pa.RecordBatch) -> pa.RecordBatch:
            masks = [rows[name].is_valid() for name in names if rows[name].null_count]
            return rows.filter(reduce(pc.and_, masks)) if masks else rows

        test = filled(self.test)
        return Reference(test, list(map(filled, self.files))) if 2 * len(test) >= len(self.test) else self

    def to_bytes(self) -> bytes:
        batches, sink = [self.test, *self.files], pa.BufferOutputStream()
        table = pa.Table.from_batches(batches).replace_schema_metadata({"rows": json.dumps(list(map(len, batches)))})
        pq.write_table(table, sink, compression="zstd", write_statistics=False, write_page_checksum=True)
        return sink.getvalue().to_pybytes()

    @classmethod
    def read(cls, path: Path) -> "Reference | None":
        """None where the file is gone, damaged, or another user's."""
        try:
            table = pq.ParquetFile(path, page_checksum_verification=True).read()
            ends = accumulate(json.loads(table.schema.metadata[b"rows"]), initial=0)
        except (OSError, ValueError, KeyError, TypeError):
            return None
        rows = joined(table.to_batches())
        test, *files = (rows[start:end] for start, end in pairwise(ends))
        return cls(test, files)
