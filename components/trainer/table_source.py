"""Training rows from TableExampleGen's Parquet, encoded as FeatureTransform's graph would."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path

import numpy as np

from tfx_linear.components.transform import ENCODING_FILE
from tfx_linear.data.matrices import exposures
from tfx_linear.data.schema.layout import Split
from tfx_linear.data.shards import Part, joined, parts, read_manifest, rows_of, sampled_parts
from tfx_linear.data.threads import in_threads
from tfx_linear.features.encoder import Encoder
from tfx_linear.features.encoding import Encoding
from tfx_linear.models.rows import Rows
from tfx_linear.serving.saved_model.export import TableFrontEnd

TEST_SAMPLE_ROWS = 2000
CALIBRATION_ROWS = 250_000


class TableSource:
    def __init__(self, examples: Path, transform_graph: Path, splits: Sequence[Split] = ("train",)) -> None:
        self._files = read_manifest(examples).files
        self._parts = parts(self._files, *splits)
        self._rows = sum(file.rows[split] for file in self._files for split in splits)
        self.encoding = Encoding.model_validate_json((transform_graph / ENCODING_FILE).read_bytes())
        self._layout = self.encoding.layout
        self.label, self.classes = self._layout.label.name, self._layout.classes
        self.terms = self.encoding.design()
        self.term_names, self._encoder = self.encoding.names(), Encoder(self.encoding)
        self._graph = transform_graph

    @cached_property
    def front_end(self) -> TableFrontEnd:
        return TableFrontEnd(self.encoding, self._graph)

    def training_rows(self, worker: int, workers: int) -> Iterator[Rows]:
        return filter(None, in_threads(self._shared_rows, _share(self._parts, worker, workers)))

    def _shared_rows(self, job: tuple[Part, slice]) -> Rows | None:
        part, share = job
        keys = part.ids().take(share)
        return self._encoder.training_rows(part.rows()[share], keys.group, keys.time) if len(keys.row) else None

    def calibration_rows(self) -> Iterator[tuple[Rows, np.ndarray]]:
        """Training rows from all over the files, with their exposures."""
        stride = max(self._rows // CALIBRATION_ROWS, 1)

        def read(part: Part) -> tuple[Rows, np.ndarray]:
            batch, keys = part.rows(), part.ids()
            return self._encoder.training_rows(batch, keys.group, keys.time), exposures(batch, self._layout)

        return in_threads(read, (replace(part, stride=stride) for part in self._parts))

    def test_sample(self) -> Rows:
        return self._encoder.training_rows(joined(rows_of(sampled_parts(self._files, "test", rows=TEST_SAMPLE_ROWS))))

    def training_sample(self, rows: int) -> Rows:
        chosen = sampled_parts(self._files, "train", rows=rows)
        return self._encoder.training_rows(
            joined(rows_of(chosen)), np.concatenate([part.ids().group for part in chosen])
        )


def _share(every: Sequence[Part], worker: int, workers: int) -> list[tuple[Part, slice]]:
    """Whole row groups where there are enough to go round, and else every n-th row of each."""
    if len(every) >= 2 * workers:
        return [(part, slice(None)) for part in every[worker::workers]]
    return [(part, slice(worker, None, workers)) for part in every]
