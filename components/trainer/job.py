"""One worker's part of a fit. The chief also writes the model."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import pyarrow.compute as pc
import pyarrow.parquet as pq
from pydantic import BaseModel

from tfx_linear.components.trainer.notices import curve_notices, fit_notices
from tfx_linear.components.trainer.record_source import RecordSource
from tfx_linear.components.trainer.table_source import TableSource
from tfx_linear.components.trainer.training import SERVING_FOLDER, TRAINING_FILE, Training
from tfx_linear.components.transform import ENCODING_FILE, START_FILE
from tfx_linear.data.ingest.sharding import SPLITS
from tfx_linear.data.shards import read_manifest, shards
from tfx_linear.models import Fit, Progress, family_of, fit, join_workers
from tfx_linear.models.intervals.held_out import HeldOut
from tfx_linear.models.intervals.interval import PredictionInterval
from tfx_linear.models.rows import Weights
from tfx_linear.serving.card import COEFFICIENTS, ENCODING, INTERVAL, WEIGHTS, Card, StoredModel
from tfx_linear.serving.coefficients import coefficient_table, starting_weights
from tfx_linear.serving.model import Model
from tfx_linear.serving.saved_model.export import export
from tfx_linear.spec import ModelSpec, TrainSpec
from tfx_linear.store import CARD

type Source = TableSource | RecordSource


class Job(BaseModel):
    examples: Path
    transform_graph: Path
    label: str | None
    model: ModelSpec
    train: TrainSpec
    seed: int
    live: Path | None
    checkpoints: Path | None
    scratch: Path
    output: Path
    refits: Path | None = None  # A Model artifact, whose terms and penalties are fitted to the rows of both splits.

    def work(self, worker: int, on_progress: Callable[[Progress], None]) -> None:
        workers = join_workers(self.train, worker)  # Before any other op, as a cluster needs.
        source = self._source()
        result = fit(
            source.training_rows(workers.index, workers.count),
            source.terms,
            source.classes,
            self.model.model_copy(update={"l2": Training.read(self.refits).l2}) if self.refits else self.model,
            self.train,
            seed=self.seed,
            workers=workers,
            start=self._start(source),
            test=None if self.refits else source.test_sample(),
            checkpoints=self.checkpoints,
            scratch=self.scratch,
            on_progress=on_progress,
            inference=True,
            clustered=bool(_cluster_column(source)),
        )
        if workers.is_chief:
            self._write_model(source, result)

    def _source(self) -> Source:
        if (self.transform_graph / ENCODING_FILE).exists():
            return TableSource(self.examples, self.transform_graph, SPLITS if self.refits else ("train",))
        return RecordSource(self.examples, self.transform_graph, self.label, self.model.type)

    def _start(self, source: Source) -> Weights | None:
        if self.refits:
            return Model.load(self.refits / SERVING_FOLDER).weights
        if (searched := self.transform_graph / START_FILE).exists():
            with np.load(searched) as arrays:
                return Weights(**arrays)
        if not self.live or not source.encoding:
            return None
        card = StoredModel(self.live).card
        if (card.label, card.model.type) != (source.label, self.model.type):
            return None
        classes = family_of(self.model).output_classes(source.classes)
        return starting_weights(StoredModel(self.live).coefficients(), source.encoding, classes)

    def _mean_weight(self, source: Source) -> float:
        """Of `data.weight` over the training rows that have any, without any exposure."""
        if not (name := source.encoding and source.encoding.layout.weight):
            return 1.0
        train = shards(read_manifest(self.examples).files, "train")
        columns = (pq.ParquetFile(shard).read([name])[name] for shard in train)
        sums = [(pc.sum(one).as_py(), pc.sum(pc.greater(one, 0)).as_py()) for one in map(pc.list_flatten, columns)]
        total, rows = np.sum(sums, axis=0)
        return float(total / rows)

    def _write_model(self, source: Source, result: Fit) -> None:
        folder, family = self.output / SERVING_FOLDER, family_of(self.model)
        interval = None
        if self.model.interval:
            held_out = HeldOut.of(source.calibration_rows(), result.fold_fits, self.seed)
            interval = PredictionInterval.calibrated(held_out, family)
        export(folder, source.front_end, result.weights, self.model, source.classes, interval)
        notices = fit_notices(result, family, source.term_names, self._mean_weight(source) if result.dispersion else 1)
        advice = curve_notices(result, family, source) if isinstance(source, TableSource) else []
        card = Card(
            inputs=source.front_end.inputs(),
            label=source.label,
            classes=source.classes,
            model=self.model,
            refitted=bool(self.refits),
            notes=notices if result.inference else [*notices, f"no standard errors: {result.no_inference_reason}"],
        )
        (folder / CARD).parent.mkdir()
        (folder / CARD).write_text(card.model_dump_json(indent=1))
        if source.encoding:
            (folder / ENCODING).write_text(source.encoding.model_dump_json())
        if interval:
            (folder / INTERVAL).write_text(interval.model_dump_json())
        classes = family.output_classes(source.classes)
        table = coefficient_table(result, source.term_names, classes, source.encoding, family.has_factors)
        pq.write_table(table, folder / COEFFICIENTS, write_page_checksum=True)
        np.savez(folder / WEIGHTS, **vars(result.weights), term_means=result.term_means)
        training = Training.model_validate(vars(result) | {"notices": notices + advice})
        (self.output / TRAINING_FILE).write_text(training.model_dump_json())


def _cluster_column(source: Source) -> str | None:
    """`data.split.by`. An identifier that was only inferred is no statement about which rows go together."""
    return source.encoding.layout.origin.choices.by if source.encoding else None
