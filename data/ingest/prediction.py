"""Reads a file or a frame to be scored, as the live model's training data was read."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import pyarrow as pa

from tfx_linear.data.formats.header import OtherWidth, header_hint
from tfx_linear.data.formats.opening import open_table
from tfx_linear.data.formats.table import RawBatch, RawTable
from tfx_linear.data.ingest.row_checks.ranges import RangeCheck
from tfx_linear.data.ingest.row_checks.totals import TotalsCheck
from tfx_linear.data.names import Names, listed, quoted
from tfx_linear.data.parsing.ambiguities import DottedThousands
from tfx_linear.data.parsing.cells import as_texts, distinct_texts, fold_categories
from tfx_linear.data.parsing.conversion import Converter, convert
from tfx_linear.data.schema.labels import class_positions
from tfx_linear.data.schema.layout import Layout, Reading
from tfx_linear.data.sources.source import Source
from tfx_linear.data.threads import in_threads
from tfx_linear.spec.errors import InputError, did_you_mean
from tfx_linear.spec.keys import CsvSpec


class FeatureReader:
    """Types the features as the layout says. The exposure follows them, if the table has it. It may hold nulls."""

    def __init__(self, name: str, table: RawTable, layout: Layout, csv: CsvSpec) -> None:
        self._name, self._readings = name, layout.feature_readings()
        positions = _feature_positions(table, self._readings, name)
        self._exposure = Names(filter(None, [layout.exposure])).positions(table.header)
        self._readings += [layout.origin.readings[name] for name in self._exposure]
        positions |= self._exposure
        self.names, self.positions = list(positions), list(positions.values())  # Of the table's columns that it reads.
        places = {name: index for index, name in enumerate(positions)}
        self._converter = Converter(name, places, csv, table.header_line, types_are_held=True)

    def typed(self, rows: RawBatch) -> pa.RecordBatch:
        """Of the columns at `positions`."""
        columns = self._converter.typed(rows, self._readings)
        for name in self._exposure:
            RangeCheck(self._name, columns, rows.lines).exposures_to_score(name)
        return pa.RecordBatch.from_arrays(list(columns.values()), names=list(columns))


def read_for_prediction(
    file: Path | Source, layout: Layout, csv: CsvSpec, keep: Sequence[str] = ()
) -> Iterator[tuple[pa.RecordBatch, pa.RecordBatch]]:
    """Batches in file order: those of a FeatureReader, and the `keep` columns as they are written."""
    source = Source(file, file.name) if isinstance(file, Path) else file
    table = open_to_score(source, layout, csv)
    reader, kept = FeatureReader(source.name, table, layout, csv), _kept_positions(table, keep, source.name)

    def read(rows: RawBatch) -> tuple[pa.RecordBatch, pa.RecordBatch]:
        features = reader.typed(RawBatch([rows.columns[position] for position in reader.positions], rows.lines))
        texts = [as_texts(rows.columns[position]).fill_null("") for position in kept]
        return features, pa.RecordBatch.from_arrays(texts, names=list(keep)) if keep else features.select([])

    dots = DottedThousands(table, csv, layout.origin.readings.values())
    totals = TotalsCheck(source.name, table.header, csv)
    for batches in in_threads(read, map(dots.watch, map(totals.glance, table.batches))):
        dots.refuse_if_ambiguous(source.name)
        yield batches


def read_labels(cells: pa.Array, layout: Layout, csv: CsvSpec) -> pa.Array:
    """A file's labels as the model's numbers or classes. None is refused, since predictions need none."""
    reading, choices = layout.origin.readings[layout.label.name], layout.origin.choices
    values = convert(cells, reading, csv)[0]
    if not layout.classes:
        return values
    texts, indices = distinct_texts(values)
    renames = dict(zip(fold_categories(list(choices.label_map)), choices.label_map.values(), strict=True))
    names = [renames.get(key, key) for key in fold_categories(texts.to_pylist())]
    rest = 0 if layout.classes[0] == f"not {layout.classes[-1]}" and not choices.classes else None
    positions = [rest if position < 0 else position for position in class_positions(names, layout.classes).tolist()]
    return pa.array(layout.classes).take(pa.array(positions, pa.int32())).take(indices)


def has_column(table: RawTable, name: str | None) -> bool:
    return bool(name and not table.image_shape and Names(table.header).find(name) is not None)


def open_to_score(source: Source, layout: Layout, csv: CsvSpec) -> RawTable:
    """A file without a header may lack the label's column too, or that and the exposure's."""
    columns, expected = csv.columns or [], [reading.name for reading in layout.feature_readings()]
    for name in filter(None, map(Names(columns).find, filter(None, [layout.label.name, layout.exposure]))):
        with suppress(OtherWidth):
            return open_table(source, csv, expected)
        columns = [one for one in columns if one != name]
        csv = csv.model_copy(update={"columns": columns})
    return open_table(source, csv, expected)


def _feature_positions(table: RawTable, readings: list[Reading], file: str) -> dict[str, int]:
    positions = Names(reading.name for reading in readings).positions(table.header)
    if lacking := [reading.name for reading in readings if reading.name not in positions]:
        hint = header_hint(table.header, table.header_line)
        raise InputError(f"{file} has no column {listed(lacking)}, which the live model needs.{hint}")
    for reading in readings:
        if reading.shape != list(table.image_shape):
            found = f"images of the shape {list(table.image_shape)}" if table.image_shape else "no images"
            raise InputError(f"{file} has {found}, and the live model needs {reading.shape or 'a table'}.")
    return positions


def _kept_positions(table: RawTable, keep: Sequence[str], file: str) -> list[int]:
    names, positions = [] if table.image_shape else table.header, []
    for name in keep:
        if (found := Names(names).find(name)) is None:
            raise InputError(f"{file} has no column {quoted(name)} to keep.{did_you_mean(name, names)}")
        positions.append(names.index(found))
    return positions
