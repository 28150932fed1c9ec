"""Values far from all others of their column: a code such as -999, or a slip. One of them flattens a straight line."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from heapq import nlargest
from itertools import islice, takewhile

import numpy as np
import pyarrow as pa

from tfx_linear.data.ingest.row_checks.finding import first_cell
from tfx_linear.data.ingest.scanning import ScannedFile
from tfx_linear.data.names import counted, quoted
from tfx_linear.data.parsing.conversion import convert
from tfx_linear.data.parsing.dates import are_placeholders, to_seconds
from tfx_linear.data.schema.catalog import Catalog
from tfx_linear.data.schema.layout import Layout, Reading
from tfx_linear.data.schema.profiles import Profile
from tfx_linear.store.cache import Cache, load, save

# Distances from the other values, in units of their range. Long tails reach 10, and a cap such as 99999 about 1.5.
WILD_GAP, CODE_GAP = 20, 3
WILD_SHARE = 0.05  # Of the rows. A commoner value is meant, as 0 is for the year of a renovation that never was.
KEPT = 6  # Distinct values at each end, so that a few wild ones do not hide each other.
FEWEST_ROWS = 30
MOST_SUSPECTS, MOST_NOTICES = 50, 5
_PLACEHOLDER = re.compile("-99+|999+")
_LESSER_CODE = re.compile(r"-[1-9]|-?9+[6-9]|-?9{2,}\.9+|-?888+")  # These are often meant, and need more evidence.


@dataclass(frozen=True)
class Occurrence:
    rows: int
    line: int  # The first.
    file: str = ""


@dataclass(frozen=True)
class Finding:
    odd: list[float]
    usual: list[float]  # In order.
    is_code: bool = True


type Ends = dict[float, Occurrence]


def is_placeholder(value: float) -> bool:
    return bool(_PLACEHOLDER.fullmatch(f"{value:.10g}"))


def _may_be_code(value: float) -> bool:
    return is_placeholder(value) or bool(_LESSER_CODE.fullmatch(f"{value:.10g}"))


def notices_of_extremes(catalog: Catalog, layout: Layout, cache: Cache) -> list[str]:
    return [*_of_numbers(catalog, layout, cache), *_of_dates(catalog, layout)][:MOST_NOTICES]


def _of_dates(catalog: Catalog, layout: Layout) -> Iterator[str]:
    def are_far(texts: pa.Array) -> np.ndarray:
        return are_placeholders(to_seconds(convert(texts, reading, catalog.csv)[0]))

    for reading in layout.feature_readings():
        name, profile = reading.name, catalog.evidence[reading.name].whole
        if reading.type == "date" and 0 < profile.placeholder_dates < profile.dates + profile.digit_dates:
            file = next(file for file in catalog.files if file.profile(name).placeholder_dates)
            if found := first_cell(file, name, are_far):
                yield (
                    f"{file.name}:{found[0]} column {quoted(name)} holds {found[1]}, far from any likely date. If that"
                    f" stands for a missing value, set features.missing.{name} to [{quoted(found[1])}]"
                )


def _of_numbers(catalog: Catalog, layout: Layout, cache: Cache) -> list[str]:
    """Only columns that their profile gives away are read. A label may have a long tail, so only its codes count."""
    factors = list(filter(None, [layout.exposure, layout.weight]))
    names = dict.fromkeys([*factors, *(one.name for one in (*layout.features, layout.label) if one.type == "number")])
    suspicion = {name: _suspicion(catalog.evidence[name].whole, name == layout.label.name) for name in names}
    suspects = sorted(name for name in nlargest(MOST_SUSPECTS, names, suspicion.__getitem__) if suspicion[name])
    if not suspects:
        return []
    ends: dict[str, Ends] = {name: {} for name in suspects}
    for file in catalog.files:
        readings = [layout.origin.readings[name] for name in suspects]
        entry = cache.entry("extremes", file.job.entry.name, readings)
        if not (found := load(entry)):
            save(entry, found := _read_ends(file, readings))
        for name, its in found.items():
            ends[name] = _merged(ends[name], {at: Occurrence(one.rows, one.line, file.name) for at, one in its.items()})
    return [
        _notice(name, ends[name], finding, name in factors)
        for name in sorted(suspects, key=lambda name: name not in factors)
        for finding in islice(_findings(ends[name], name == layout.label.name, catalog.evidence[name].whole.values), 1)
    ]


def _notice(name: str, ends: Ends, finding: Finding, weighs_rows: bool) -> str:
    found, written = ends[finding.odd[0]], ", ".join(f"{value:.10g}" for value in finding.odd)
    missing = f"set features.missing.{name} to [{written}]"
    if weighs_rows:
        advice = "A row counts by this column, so a slip in it can bias every prediction. Check the cell"
    elif finding.is_code:
        advice = f"If that stands for a missing value, {missing}"
    else:
        advice = f"It can flatten the column's effect. Correct the cell, or {missing}"
    return (
        f"{found.file}:{found.line} column {quoted(name)} holds {written}"
        f" ({counted(sum(ends[value].rows for value in finding.odd), 'row')}), far from its usual"
        f" {finding.usual[0]:.10g} to {finding.usual[-1]:.10g}. {advice}"
    )


def _suspicion(profile: Profile, is_label: bool) -> float:
    """How lopsided the range is about the mean, or 0 where no value can be far out."""
    if profile.values < FEWEST_ROWS or not profile.least < profile.most:
        return 0
    if _may_be_code(profile.least) or _may_be_code(profile.most):
        return np.inf if is_placeholder(profile.least) or is_placeholder(profile.most) else WILD_GAP
    low, high = sorted([-profile.least, profile.most])
    two_signed = CODE_GAP if 0 < CODE_GAP * low < high else 0
    mean = profile.total / profile.values
    near, far = sorted([mean - profile.least, profile.most - mean])
    return 0 if is_label else far / near if 0 < WILD_GAP / 2 * near < far else two_signed


def _read_ends(file: ScannedFile, readings: list[Reading]) -> dict[str, Ends]:
    ends: dict[str, Ends] = {reading.name: {} for reading in readings}
    for rows in file.read_rows(readings):
        for reading in readings:
            typed, _ = convert(rows.columns[file.positions[reading.name]], reading, file.job.csv)
            values = typed.to_numpy(zero_copy_only=False)
            places = {at: values == at for at in _outermost(np.unique(values[~np.isnan(values)]).tolist())}
            found = {at: Occurrence(int(its.sum()), int(rows.lines[its.argmax()])) for at, its in places.items()}
            ends[reading.name] = _merged(ends[reading.name], found)
    return ends


def _outermost(ordered: list[float]) -> list[float]:
    return ordered if len(ordered) <= 2 * KEPT else ordered[:KEPT] + ordered[-KEPT:]


def _merged(earlier: Ends, later: Ends) -> Ends:
    both = later | earlier
    for at in earlier.keys() & later.keys():
        both[at] = Occurrence(earlier[at].rows + later[at].rows, earlier[at].line, earlier[at].file)
    return {at: both[at] for at in _outermost(sorted(both))}


def _gap(value: float, others: list[float]) -> float:
    return max(others[0] - value, value - others[-1]) / (others[-1] - others[0])


def _findings(ends: Ends, codes_only: bool, rows: int) -> Iterator[Finding]:
    values = sorted(ends)
    plain = [value for value in values if not is_placeholder(value)]
    if len(plain) < 2:
        return
    usual = [value for value in values if not _may_be_code(value)]
    for inward in (values, values[::-1]):
        # Codes come in families, as -7, -8 and -9 do. A longer run of such numbers is meant.
        family = list(takewhile(_may_be_code, inward))
        if 0 < len(family) < KEPT - 1 and len(usual) > 2:
            # As -1 among ages: below values that stay well clear of 0, and commoner than a slip.
            is_clear = usual[0] * len(family) > KEPT * (usual[1] - usual[0])
            is_lone_negative = family[0] < 0 and is_clear and ends[family[0]].rows > 1
            if _gap(family[-1], usual) > CODE_GAP or is_lone_negative:
                yield Finding(family, usual)
        value, others = inward[0], sorted(inward[1:])
        if is_placeholder(value) and (_gap(value, plain) > CODE_GAP or value < 0 <= plain[0]):
            yield Finding([value], plain)
        # Any number may be a code, if it is common, far out, and alone with its sign.
        is_common = not codes_only and len(others) >= KEPT and ends[value].rows > WILD_SHARE * rows
        if is_common and value and all(value * one <= 0 for one in others) and _gap(value, others) > CODE_GAP:
            yield Finding([value], others)
    # Among a few distinct values, as in 0, 1 and 50, none is wild.
    for count in range(1, 0 if codes_only or len(plain) <= KEPT else KEPT - 1):
        for wild, others in ((plain[-count:][::-1], plain[:-count]), (plain[:count], plain[count:])):
            is_rare = sum(ends[value].rows for value in wild) <= WILD_SHARE * rows
            if _gap(wild[-1], others) > WILD_GAP and is_rare and len(others) >= KEPT:
                yield Finding(wild[:1], others, is_code=False)
