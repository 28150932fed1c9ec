"""A light pass over a file's labels and times. The classes and the cut of a time split depend on all files."""

from collections import Counter
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tfx_linear.data import limits
from tfx_linear.data.ingest.row_checks.finding import first_cell
from tfx_linear.data.ingest.scanning import ScannedFile
from tfx_linear.data.names import quoted
from tfx_linear.data.parsing.cells import distinct_texts, is_true, trim
from tfx_linear.data.parsing.dates import to_seconds
from tfx_linear.data.parsing.zones import offsets_in, zones_of
from tfx_linear.data.schema.layout import Layout, Reading
from tfx_linear.data.schema.profiles import Profile
from tfx_linear.data.split import Times
from tfx_linear.spec.errors import InputError
from tfx_linear.store.cache import Cache, load, save


@dataclass(frozen=True)
class Survey:
    name: str
    is_test: bool
    counts: Counter[str]  # Of a classifier's labels, by spelling.
    first_lines: dict[str, int]  # Of the same.
    times: Times  # Of the labelled rows, under a time split.


def survey(file: ScannedFile, layout: Layout, time_column: str | None, cache: Cache | None = None) -> Survey:
    readings, has_classes = layout.origin.readings, layout.label.type == "category"
    label, time = readings[layout.label.name], readings.get(time_column or "")
    # Name a units row or a stray word now, before its label is taken for one more class.
    if suspects := [one for one in readings.values() if one.type == "number" and _has_words(file.profile(one.name))]:
        for rows in file.read_rows(suspects):
            file.converter(label.name).typed(rows, suspects)
    if not has_classes and not time:
        return Survey(file.name, file.is_test, Counter(), {}, Times())
    if not cache:
        return _take(file, label, has_classes, time)
    columns = [(one, file.positions[one.name]) for one in (label, time) if one]
    entry = cache.entry("survey", file.job.entry.name, has_classes, columns)
    if not (found := load(entry)):
        save(entry, found := _take(file, label, has_classes, time))
    return replace(found, name=file.name, is_test=file.is_test)  # Files of equal content share an entry.


def _has_words(profile: Profile) -> bool:
    return profile.words > (profile.clocks if profile.holds_times else 0)


def instants_of(values: pa.Array, cells: pa.Array) -> tuple[np.ndarray, dict[str, bool]]:
    """Of a time column, typed and as written. Also its zones, and whether each is known. The others count as UTC."""
    if not pa.types.is_dictionary(values.type):
        return values.to_numpy(zero_copy_only=False), {}
    seconds, (texts, indices) = np.array(to_seconds(values)), distinct_texts(cells)
    zones, known = zones_of(trim(texts)).dictionary_encode(), {}
    codes = zones.indices.take(indices).fill_null(-1).to_numpy()
    for code, zone in enumerate(zones.dictionary.to_pylist()):
        rows = (codes == code) & ~np.isnan(seconds)
        offsets = offsets_in(zone, seconds[rows])
        known[zone] = offsets is not None
        seconds[rows] -= 0 if offsets is None else offsets
    return seconds, known


def _take(file: ScannedFile, label: Reading, has_classes: bool, time: Reading | None) -> Survey:
    readings = [label, time] if time else [label]
    counts: Counter[str] = Counter()
    first_lines: dict[str, int] = {}
    times, zones = list[Times](), dict[str, bool]()
    for rows in file.read_rows(readings):
        typed = file.converter(label.name).typed(rows, readings)
        labelled = is_true(pc.is_valid(typed[label.name]))
        lines = rows.lines[labelled]
        if has_classes:
            texts, indices = distinct_texts(typed[label.name])
            codes = indices.drop_null().to_numpy().astype(np.min_scalar_type(len(texts)))  # Short ones sort by radix.
            found, firsts, sizes = np.unique(codes, return_index=True, return_counts=True)
            names = texts.take(found).to_pylist()
            counts.update(dict(zip(names, sizes.tolist(), strict=True)))
            first_lines = dict(zip(names, lines[firsts].tolist(), strict=True)) | first_lines
            if len(counts) > 100 * limits.CLASSES:
                raise too_many_classes(label.name, len(counts))
        if time:
            instants, its_zones = instants_of(typed[time.name], rows.columns[file.positions[time.name]])
            times.append(Times(*np.unique(instants := instants[labelled], return_counts=True)))
            if len(times[0].values) < sum(len(one.values) for one in times[1:]):
                times = [Times.merged(times)]
            zones |= its_zones
            if np.isnan(instants).any():
                raise InputError(
                    f"{file.name}:{lines[np.isnan(instants).argmax()]} column {quoted(time.name)} is missing, so"
                    " data.split.time cannot place this row. Fill the cell, or remove the row."
                )
    if time and len(zones) > 1 and (unknown := [zone for zone, is_known in zones.items() if not is_known]):
        line, cell = first_cell(file, time.name, lambda texts: is_true(pc.equal(zones_of(texts), unknown[0]))) or (
            1,
            "",
        )
        raise InputError(
            f"{file.name}:{line} column {quoted(time.name)} has {quoted(cell)}, whose zone is ambiguous or unknown, so"
            " data.split.time cannot place this row.\n  Write an offset such as +05:30, or a name such as Asia/Kolkata."
        )
    return Survey(file.name, file.is_test, counts, first_lines, Times.merged(times))


def too_many_classes(label: str, count: int) -> InputError:
    return InputError(
        f"data.label: {quoted(label)} has at least {count:,} distinct values, and the limit for classes is"
        f" {limits.CLASSES:,}. To predict a number, set model.type to linear."
    )
