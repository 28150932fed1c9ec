"""The zone after a date's time. A model sees the clock time as written, but rows are put in order by their instant."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tfx_linear.data.parsing.cells import matches

_REGION = r"[A-Z][A-Za-z]+(?:/[A-Za-z][\w+-]*){1,2}"
_NAME = rf"(?:{_REGION}|[A-Z]{{2,4}}T|UTC?|MSK|MES?Z|Z)"
_OFFSET = r"[-+]\d\d?(?::?\d\d)?"
# As in EST, Europe/Paris, UTC+2, +01:00[Europe/Paris], +0100 CET and GMT+0100 (Central European Time).
ZONE = rf"(?:(?:UTC|GMT)?{_OFFSET}(?: ?\[{_NAME}\]| \([\w ]+\)| {_NAME})?|{_NAME}|\[{_NAME}\])"
_AFTER_TIME = (
    rf"(?:\d:\d\d(?::\d\d)?|\d[T ]\d{{4}}(?:\d\d)?)(?:[.,]\d+)? ?(?:[AaPp][Mm])? ?(?P<zone>{ZONE})(?: \d{{4}})?$"
)
# Hours east of Greenwich. The American ones are RFC 5322's. IST is left out: it is India's, Ireland's and Israel's.
_ABBREVIATIONS = {
    -10: "HST",
    -9: "AKST",
    -8: "PST AKDT",
    -7: "MST PDT",
    -6: "CST MDT",
    -5: "EST CDT",
    -4: "EDT AST",
    -3: "ADT BRT",
    0: "Z UT UTC GMT WET",
    1: "CET MEZ BST WEST WAT",
    2: "CEST MESZ EET SAST CAT",
    3: "EEST MSK EAT",
    8: "HKT SGT AWST",
    9: "JST KST",
    9.5: "ACST",
    10: "AEST",
    10.5: "ACDT",
    11: "AEDT",
    12: "NZST",
    13: "NZDT",
}
_HOURS = {name: hours for hours, names in _ABBREVIATIONS.items() for name in names.split()}


def zones_of(texts: pa.Array) -> pa.Array:
    """Null for a date without one. The texts are trimmed."""
    if not matches(texts, _AFTER_TIME).any():
        return pa.nulls(len(texts), pa.string())
    return pc.struct_field(pc.extract_regex(texts, _AFTER_TIME), "zone")


def fixed_offset(zone: str) -> int | None:
    """In seconds east of Greenwich."""
    if found := re.match(r"(?:UTC|GMT)?([-+])(\d\d?):?(\d\d)?(?!\d)", zone):
        return int(f"{found[1]}1") * (int(found[2]) * 3600 + int(found[3] or 0) * 60)
    return round(_HOURS[zone] * 3600) if zone in _HOURS else None


def offsets_in(zone: str, clock_seconds: np.ndarray) -> np.ndarray | int | None:
    """At these clock times. None if the zone is unknown. An hour that a region has twice counts as the first."""
    if (offset := fixed_offset(name := zone.strip("[]"))) is not None:
        return offset
    stamps = pa.array(clock_seconds.astype(np.int64), pa.timestamp("s"))
    try:
        instants = pc.assume_timezone(stamps, name, ambiguous="earliest", nonexistent="latest")
    except pa.ArrowInvalid:
        return None
    return clock_seconds - instants.cast(pa.int64()).to_numpy()
