"""`predict`: rows, scored by the live model."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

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


@dataclass(frozen=True)
class RowsToScore:
    place: AnyPath
    sources: list[Source]  # On disk.
    origins: Sequence[Path | Url]  # Whose readers may read the predictions.
    notices: list[str]

    @classmethod
    def of(cls, rows: "RowsToScore | Path") -> "RowsToScore":
        if isinstance(rows, RowsToScore):
            return rows
        sources, notices = sources_to_score(rows)
        return cls(rows, sources, [path for source in sources for path in source.paths], notices)


@contextmanager
def rows_to_score(typed: str) -> Iterator[RowsToScore]:
    """Of a file, a folder, a glob or a URL. Objects are downloaded once, for both passes."""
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


def check_rows(
    live: StoredModel, given: RowsToScore | Path, spec: Spec, keep: Sequence[str], accept_data: bool
) -> list[str]:
    """Notices on the rows. This is a pass of its own, so that a bad file gives no predictions at all."""
    layout, csv, rows = live.encoding.layout, spec.data.csv, RowsToScore.of(given)
    tables = {source: replace(open_to_score(source, layout, csv), batches=iter(())) for source in rows.sources}
    lacking = [source for source, table in tables.items() if not has_column(table, layout.exposure)]
    if 0 < len(lacking) < len(tables):
        raise InputError(f'{lacking[0].name} has no column "{layout.exposure}", which other files have.')
    label = [layout.label.name] if all(has_column(table, layout.label.name) for table in tables.values()) else []
    batches = (
        features.append_column(layout.label.name, read_labels(kept.columns[-1], layout, csv)) if label else features
        for source in rows.sources
        for features, kept in read_for_prediction(source, layout, csv, [*keep, *label])
    )
    novelty = Novelty(live.encoding)
    faults = judge_file(map(novelty.count, batches), Model.of(live.evaluated), live.card.run, Output.of(spec))
    if not novelty.rows:
        raise InputError(f"{rows.place} has no rows to score.")
    if faults and not accept_data:
        advice = "To score these rows all the same, pass --accept-data."
        raise InvalidData(*(f"{rows.place}: {fault}" for fault in faults), advice)
    assumed = [f"{source.name}: {notice}" for source, table in tables.items() for notice in table.notices][:5]
    return [*rows.notices, *assumed, *(f"accepted: {fault}" for fault in faults), *novelty.notices()]


def predictions(
    live: StoredModel,
    rows: RowsToScore | Path,
    csv: CsvSpec,
    keep: Sequence[str] = (),
    explain: int = 0,
    reasons: int = 0,
) -> Iterator[pa.RecordBatch]:
    answer = Predictor.of(live).scoring(explain, reasons)

    def score(batches: tuple[pa.RecordBatch, pa.RecordBatch]) -> pa.RecordBatch:
        features, kept = batches
        columns = answer(features)
        carried = {f"input_{name}" if name in columns else name: kept[name] for name in kept.schema.names}
        return pa.record_batch(carried | columns)

    sources = RowsToScore.of(rows).sources
    pairs = (pair for source in sources for pair in read_for_prediction(source, live.encoding.layout, csv, keep))
    return in_threads(score, (pair for pair in pairs if len(pair[0])))
