"""Times of day and lengths of time, as seconds. A time of day is the time since midnight, and its zone is dropped."""

from collections.abc import Callable
from typing import Any, Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tfx_linear.data.parsing.cells import is_true, matches, matches_among

type Clock = Literal["", "hours", "minutes"]  # What the 12 of 12:30 counts. Empty for a column that holds no times.

# By symbol, in the order in which they are written: the seconds, and the other spellings with the longest first.
UNITS = {
    "w": (604_800, ["weeks", "week"]),
    "d": (86_400, ["days", "day"]),
    "h": (3600, ["hours", "hour", "hrs", "hr"]),
    "m": (60, ["minutes", "minute", "mins", "min"]),
    "s": (1, ["seconds", "second", "secs", "sec"]),
    "ms": (0.001, ["millis"]),
}
_AMOUNT = r"\d{1,12}(?:\.\d{1,9})?"
_SIXTY = r"[0-5]\d"
_SECONDS = rf":{_SIXTY}(?:\.\d{{1,9}})?"
_SPELLED = {unit: f"(?:(?i:{'|'.join(words)})|{unit})" for unit, (_, words) in UNITS.items()}
_ISO_TIME = rf"T(?:{_AMOUNT}[HMS])+"
_FORMS = [
    rf"-?(?:{_AMOUNT} ?(?:{'|'.join(_SPELLED.values())})(?:,? )?)+",  # 1h 30m
    rf"-?P(?:(?:{_AMOUNT}[WD])+(?:{_ISO_TIME})?|{_ISO_TIME})",  # P2DT3H
    rf"(?:-?\d{{1,9}} ?{_SPELLED['d']},? )?[-+]?\d{{1,9}}:{_SIXTY}(?:{_SECONDS})?",  # -1 days +23:00:00
    rf"(?:0?\d|1[0-2]):{_SIXTY}(?:{_SECONDS})? ?[AaPp][Mm]",
    rf"[0-2]\d:{_SIXTY}{_SECONDS}(?:Z| UTC|[-+]\d\d(?::?\d\d)?)",
]
WRITTEN = f"^(?:{'|'.join(_FORMS)})$"
# The fields of a text that is WRITTEN so. It also holds the units to their order.
FIELDS = (
    r"(?i)^(?:(?P<minus>-)?P?"
    + "".join(rf"T?(?:(?P<{unit}>{_AMOUNT}) ?{spelled},? ?)?" for unit, spelled in _SPELLED.items())
    + r")??(?:(?:(?P<back>-)|\+)?(?P<hour>\d+):(?P<minute>\d\d)(?::(?P<second>[\d.]+))?"
    r" ?(?:am|(?P<pm>pm)|Z|UTC|[-+][\d:]+)?)?$"
)
MARKS = ("minus", "back", "pm")  # The fields that are no numbers.
# 5m may be metres, and 60:40 two shares.
_DOUBTFUL = rf"^(?:-?{_AMOUNT} ?[a-z]|{'|'.join(f'{100 - share}:{share:02}' for share in range(60))})$"
_ONLY_MINUTES = r"^-?(?:(?:2[5-9]|[3-9]\d|[1-9]\d\d+):\d\d|\d+:\d\d\.\d+)$"


def clock_rewrites(clock: Clock) -> list[tuple[str, str]]:
    """Patterns and their replacements, which come before all else."""
    twelve = (r"^12(:[\d:.]+ ?[AaPp][Mm])$", r"0\1")
    return [twelve, (rf"^(-?\d+):({_SIXTY}(?:\.\d+)?)$", r"\1m\2s")] if clock == "minutes" else [twelve]


def total_seconds(field: Callable[[str], Any]) -> Any:
    """`field` gives a field's number, which is 0 where it is absent, and 1 for a mark. It serves every back end."""
    lettered = sum(field(unit) * seconds for unit, (seconds, _) in UNITS.items())
    on_clock = (field("hour") + field("pm") * 12) * 3600 + field("minute") * 60 + field("second")
    return lettered * (field("minus") * -2 + 1) + on_clock * (field("back") * -2 + 1)


def parse_durations(texts: pa.Array, clock: Clock) -> np.ndarray:
    """NaN for a text that is none. The texts are trimmed."""
    for pattern, replacement in clock_rewrites(clock):
        texts = pc.replace_substring_regex(texts, pattern, replacement)
    seconds, found = np.full(len(texts), np.nan), matches(texts, WRITTEN)
    if found.any():
        fields = pc.extract_regex(texts.filter(found), FIELDS)

        def field(name: str) -> np.ndarray:
            cells = fields.field(name).fill_null("")
            numbers = pc.not_equal(cells, "") if name in MARKS else pc.utf8_lpad(cells, 1, "0")
            return numbers.cast(pa.float64()).to_numpy()

        seconds[found] = np.where(is_true(fields.is_valid()), total_seconds(field), np.nan)
    return seconds


def find_durations(texts: pa.Array, candidates: np.ndarray) -> dict[str, np.ndarray]:
    """Which texts read as one, which of those are nothing else, as 5m may be, and which need 12:30 to be minutes."""
    found = matches_among(texts, candidates, r"^[-+]?(?:P[T\d]|[\d.]+(?::\d\d| ?[wdhmsWDHMS]))")
    if not found.any():
        return {}
    minutes = matches_among(texts, found, _ONLY_MINUTES)
    found = matches_among(texts, found, WRITTEN) | minutes
    return {"clocks": found, "sure_clocks": found & ~matches_among(texts, found, _DOUBTFUL), "minute_clocks": minutes}
