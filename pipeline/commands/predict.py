"""`predict`: rows, scored by the live model."""

import pickle
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import SpooledTemporaryFile
from typing import IO, NamedTuple

import pyarrow as pa

from tfx_linear.checks.gate.novelty import Novelty
from tfx_linear.checks.gate.unscored import judge_file
from tfx_linear.data.ingest.prediction import has_column, open_to_score, read_for_prediction, read_labels
from tfx_linear.data.sources.files import sources_to_score
from tfx_linear.data.sources.snapshot import Copier
from tfx_linear.data.sources.source import Source
from tfx_linear.data.threads import in_threads
from tfx_linear.serving.card import StoredModel
from tfx_linear.serving.model import Model
from tfx_linear.serving.predictor import Predictor
from tfx_linear.spec import CsvSpec, InputError, InvalidData, Spec
from tfx_linear.spec.urls import SCHEME, Url
from tfx_linear.spec.values import as_place
from tfx_linear.store import Output
from tfx_linear.store.cache import Cache
from tfx_linear.store.modes import private_folder
from tfx_linear.store.remote import AnyPath, located

HELD_BYTES = 2**26  # Of predictions in memory. More wait in a private temporary file.


@dataclass(frozen=True)
class RowsToScore:
    place: AnyPath
    sources: list[Source]  # On disk.
    origins: Sequence[Path | Url]  # Whose readers may read the predictions.
    notices: list[str]

    @classmethod
    def of(cls, rows: Path) -> "RowsToScore":
        sources, notices = sources_to_score(rows)
        return cls(rows, sources, [path for source in sources for path in source.paths], notices)


@contextmanager
def rows_to_score(typed: str) -> Iterator[RowsToScore]:
    """Of a file, a folder, a glob or a URL."""
    place = as_place(typed)
    if isinstance(place, Path):
        yield RowsToScore.of(place)
        return
    sources, notices = sources_to_score(location := located(place))
    with private_folder() as folder:
        yield RowsToScore(location, Copier(Cache(folder)).all_on_disk(sources), [place], notices)


def destination(typed: str, spec: Spec, inputs: Sequence[AnyPath]) -> Path:
    """Predictions must neither replace an input, nor land where the next run would take them for data."""
    if SCHEME.match(typed):
        raise InputError("--output: needs a path on a file system, and is a URL. Write a file, and copy that.")
    target = Path(typed).resolve()
    # Of the subfolders, only partitions are read.
    folder = next(parent for parent in target.parents if "=" not in parent.name)
    database = spec.data.sql and spec.data.sql.url.file
    for place in [*inputs, spec.data.path, spec.data.test_path, database, spec.validation.schema_file]:
        if isinstance(place, Path) and (
            target.match(str(place.resolve())) or place.resolve() in (target, target.parent, folder)
        ):
            raise InputError(f"--output {typed} would replace or join the input {place}. Choose another place.")
    return Path(typed)


class ScoredBatch(NamedTuple):
    features: pa.RecordBatch  # With the labels, where all files have them.
    answers: pa.RecordBatch


class FileScorer:
    def __init__(self, live: StoredModel, rows: RowsToScore, csv: CsvSpec) -> None:
        self._live, self._rows, self._csv = live, rows, csv
        self._layout = layout = live.encoding.layout
        tables = {source: replace(open_to_score(source, layout, csv), batches=iter(())) for source in rows.sources}
        lacking = [source for source, table in tables.items() if not has_column(table, layout.exposure)]
        if 0 < len(lacking) < len(tables):
            raise InputError(f'{lacking[0].name} has no column "{layout.exposure}", which other files have.')
        has_labels = all(has_column(table, layout.label.name) for table in tables.values())
        self._label = [layout.label.name] if has_labels else []
        self.assumed = [f"{source.name}: {notice}" for source, table in tables.items() for notice in table.notices][:5]

    def batches(self, keep: Sequence[str] = (), explain: int = 0, reasons: int = 0) -> Iterator[ScoredBatch]:
        answer, layout, csv = Predictor.of(self._live).scoring(explain, reasons), self._layout, self._csv

        def score(batches: tuple[pa.RecordBatch, pa.RecordBatch]) -> ScoredBatch:
            features, kept = batches
            columns, cells = answer(features), zip(keep, kept.columns, strict=False)
            carried = {f"input_{name}" if name in columns else name: its for name, its in cells}
            for name in self._label:
                features = features.append_column(name, read_labels(kept.columns[-1], layout, csv))
            return ScoredBatch(features, pa.record_batch(carried | columns))

        read = [*keep, *self._label]
        pairs = (pair for source in self._rows.sources for pair in read_for_prediction(source, layout, csv, read))
        return in_threads(score, (pair for pair in pairs if len(pair[0])))


@contextmanager
def checked_predictions(
    live: StoredModel,
    rows: RowsToScore,
    spec: Spec,
    keep: Sequence[str] = (),
    explain: int = 0,
    reasons: int = 0,
    accept_data: bool = False,
) -> Iterator[tuple[Iterable[pa.RecordBatch], list[str]]]:
    """With notices on the rows. They are held back until all rows are judged, so that a bad file gives none at all."""
    scorer, novelty = FileScorer(live, rows, spec.data.csv), Novelty(live.encoding)

    def features() -> Iterator[pa.RecordBatch]:
        for batch in scorer.batches(keep, explain, reasons):
            pickle.dump(batch.answers, held, pickle.HIGHEST_PROTOCOL)
            yield novelty.count(batch.features)

    with SpooledTemporaryFile(HELD_BYTES) as held:
        faults = judge_file(features(), Model.of(live.evaluated), live.card.run, Output.of(spec))
        if not novelty.rows:
            raise InputError(f"{rows.place} has no rows to score.")
        if faults and not accept_data:
            advice = "To score these rows all the same, pass --accept-data."
            raise InvalidData(*(f"{rows.place}: {fault}" for fault in faults), advice)
        accepted = [f"accepted: {fault}" for fault in faults]
        yield _read_back(held), [*rows.notices, *scorer.assumed, *accepted, *novelty.notices()]


def _read_back(file: IO[bytes]) -> Iterator[pa.RecordBatch]:
    end = file.tell()
    file.seek(0)
    while file.tell() < end:
        yield pickle.load(file)
