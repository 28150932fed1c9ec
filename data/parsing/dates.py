"""Dates as people write them. The clock time stays as written, whatever its zone."""

import re
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tfx_linear.data.parsing.cells import blank_out, distinct_texts, is_true, matches, matches_among
from tfx_linear.data.parsing.zones import ZONE

MONTHS = [
    *("january", "february", "march", "april", "may", "june"),
    *("july", "august", "september", "october", "november", "december"),
]
_MONTH_NAMES = pa.array([*MONTHS, *(month[:3] for month in MONTHS)])
_MONTH = rf"(?P<month>(?i:{'|'.join(_MONTH_NAMES.to_pylist())}|sept))\.?"
_WEEKDAY = r"(?:(?i:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th)?"
_CLOCK = r"(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d)(?:[.,]\d+)?)? ?(?P<half>[AaPp][Mm])?"
_TIME = rf"(?:(?:[T:]|,? +){_CLOCK} ?{ZONE}?)?$"
_BASIC_DAY = r"^(?P<year>(?:1[6-9]|2\d|99)\d\d)(?P<month>\d\d)(?P<day>\d\d)"
EITHER_WAY = r"^(?P<day>\d\d?)[-/.](?P<month>\d\d?)[-/.](?P<year>\d{4})" + _TIME
DOTTED_DATE = r"^\d\d?\..*"
DIGITS_ALONE = _BASIC_DAY + r"(?:\.0)?$"
NO_DATES = ["0", "0.0", "00000000", "99999999", "99999999.0"]  # What stands for none among dates such as 20240131.
USUAL_FIRST_YEAR = 1969  # Of those that strptime gives for %y.
# Those that only one reading fits. Under `date_format` they are still understood, and the two above are not.
FORMS = [
    r"^(?P<year>\d{4})[-/.年](?P<month>\d\d?)[-/.月](?P<day>\d\d?)日?" + _TIME,
    rf"^{_WEEKDAY}{_DAY}\.?[- /]?{_MONTH},?[- /]?(?P<year>\d{{4}})" + _TIME,
    rf"^{_WEEKDAY}{_MONTH}[- ]{_DAY},?[- ](?P<year>\d{{4}})" + _TIME,
    rf"{_BASIC_DAY}[T ](?P<hour>\d\d):?(?P<minute>\d\d)(?::?(?P<second>\d\d)(?:[.,]\d+)?)? ?{ZONE}?$",
    rf"^{_WEEKDAY}{_MONTH} +{_DAY} {_CLOCK} ?{ZONE}? (?P<year>\d{{4}})$",  # As Unix writes it.
]
# Which of the three is the year? Only `date_format` can tell.
_SHORT_YEAR = rf"^(?:\d\d?/\d\d?/|\d\d?-\d\d?-|\d\d\.\d\d\.|\d\d?[- ]{_MONTH}[- ])\d\d" + _TIME
_MAY_BE_DATE = r"\d[-/.年]\d\d?[-/.月]\d|^\d{8}(?:$|[T .]\d)|(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec).*\d\d"
_ISO_WITH_EXTRAS = r"^\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(?:\.\d+)?(?:Z|[-+]\d\d:?\d\d)?$"
# What a format may have beside the clock time, wherever it stands.
_PASSED_OVER = {" %Z": f" {ZONE}", "%Z": ZONE, "%z": r"(?:Z|[-+]\d\d:?\d\d)", ".%f": r"\.\d+"}
_FIRST_DAYS = np.array(["0001-01-01", "1753-01-01", "1899-12-30", "1899-12-31", "1900-01-01"], "M8[s]").astype(float)
_FAR_FUTURE = np.datetime64("2200-01-01", "s").astype(float)
_PLAIN_ISO = re.compile(rf"\d{{4}}-\d\d-\d\d|{_ISO_WITH_EXTRAS}", re.ASCII)


class DateStyle(NamedTuple):
    """What a column's dates leave open. None where nothing settles it."""

    day_first: bool | None = None  # Of 01/02/2024 and 01-02-2024.
    dotted_day_first: bool | None = None  # Of 01.02.2024, which comes from other countries.
    first_year: int = USUAL_FIRST_YEAR  # Of the hundred that two digits stand for.


@dataclass(frozen=True)
class ParsedDates:
    """Seconds since 1970 under both orders, with NaN where a cell is no date. Most forms have only one order."""

    day_first: np.ndarray
    month_first: np.ndarray

    def settled(self, day_first: bool | None) -> np.ndarray:
        if day_first is not None:
            return self.day_first if day_first else self.month_first
        earlier, later = np.fmin(self.day_first, self.month_first), np.fmax(self.day_first, self.month_first)
        return np.where(earlier == later, earlier, np.nan)


def settled_dates(texts: pa.Array, date_format: str | None, style: DateStyle) -> np.ndarray:
    dates = parse_dates(texts, date_format, style.first_year)
    return np.where(matches(texts, DOTTED_DATE), dates.settled(style.dotted_day_first), dates.settled(style.day_first))


def has_short_year(date_format: str | None) -> bool:
    return bool(re.search("%[yD]", date_format or ""))


def parse_dates(texts: pa.Array, date_format: str | None, first_year: int = USUAL_FIRST_YEAR) -> ParsedDates:
    """The texts are trimmed."""
    seconds = _by_format(texts, date_format, first_year) if date_format else np.full(len(texts), np.nan)
    dates = ParsedDates(seconds, seconds.copy())
    left = np.flatnonzero(np.isnan(seconds) & matches(texts, _MAY_BE_DATE))
    if len(left) and (iso := _iso(texts.take(left))) is not None:
        dates.day_first[left] = dates.month_first[left] = iso
        return dates
    for form in FORMS if date_format else [*FORMS, EITHER_WAY, DIGITS_ALONE]:
        if len(left):
            parts = pc.extract_regex(texts.take(left), form)
            found, parts = is_true(parts.is_valid()), parts.drop_null()
            day, month = _integers(parts.field("day")), _months(parts.field("month"))
            dates.day_first[left[found]] = _seconds(parts, month, day)
            dates.month_first[left[found]] = _seconds(parts, *((day, month) if form is EITHER_WAY else (month, day)))
            left = left[~found]
    return dates


def plain_date(cell: object) -> str | None:
    """One cell as `format_dates` would write it, if it is a valid date in ISO's usual form."""
    if isinstance(cell, str) and _PLAIN_ISO.fullmatch(cell):
        with suppress(ValueError):
            return str(datetime.fromisoformat(cell[:19])).removesuffix(" 00:00:00")
    return None


def are_placeholders(seconds: np.ndarray) -> np.ndarray:
    """The dates that databases and spreadsheets write for "never" and "not known"."""
    return np.isin(seconds, _FIRST_DAYS) | (seconds >= _FAR_FUTURE)


def have_short_years(texts: pa.Array) -> np.ndarray:
    return matches_among(texts, matches(texts, r"^\d\d?[-/. ]\w+[-/. ]\d"), _SHORT_YEAR)


def is_all_digits(date_format: str | None) -> bool:
    """Under a format such as %Y%m%d, dates look like numbers."""
    return bool(re.fullmatch(r"(%[yYmdHMS]){2,}", date_format or ""))


def format_dates(seconds: np.ndarray) -> pa.Array:
    missing = np.isnan(seconds)
    stamps = pa.array(np.where(missing, 0, seconds).astype(np.int64), pa.timestamp("s"), mask=missing)
    return pc.replace_substring(stamps.cast(pa.string()), " 00:00:00", "")


def to_seconds(dates: pa.Array) -> np.ndarray:
    """Of dates as `format_dates` writes them."""
    if pa.types.is_dictionary(dates.type):
        return pa.array(to_seconds(dates.dictionary)).take(dates.indices).to_numpy(zero_copy_only=False)
    return _stamp_seconds(dates.cast(pa.timestamp("s")))


def days_since_1970(texts: pa.Array) -> np.ndarray:
    """Of dates as `format_dates` writes them, with NaN for a null or empty one."""
    written, indices = distinct_texts(texts)
    days, seconds = np.divmod(to_seconds(blank_out(written, [""])), 86_400)
    # Whole days plus a fraction, so that the last bit is that of the served graph.
    return pa.array(days + seconds / 86_400).take(indices).to_numpy(zero_copy_only=False)


def _stamp_seconds(stamps: pa.Array) -> np.ndarray:
    return stamps.cast(pa.int64()).cast(pa.float64()).to_numpy(zero_copy_only=False, writable=True)


def _iso(texts: pa.Array) -> np.ndarray | None:
    if matches(texts, _ISO_WITH_EXTRAS).all():
        texts = pc.utf8_slice_codeunits(texts, 0, 19)
    with suppress(pa.ArrowInvalid):
        to_seconds(texts.slice(0, 20))
        return to_seconds(texts)
    return None


def _by_format(texts: pa.Array, date_format: str, first_year: int) -> np.ndarray:
    for directive, written in _PASSED_OVER.items():
        head, found, tail = date_format.rpartition(directive)
        if found:
            rest = re.sub("%.", r"\\S+", re.escape(tail))
            date_format, texts = head + tail, pc.replace_substring_regex(texts, f"{written}({rest})$", r"\1")
    stamps = pc.strptime(texts, date_format, "s", error_is_null=True)
    # strptime takes 31 February for 3 March, and 1/2/24 under %Y for the year 24. Written back, their digits differ.
    written = pc.strftime(stamps, date_format)
    same = pc.equal(texts, written) if is_all_digits(date_format) else pc.equal(_digits(texts), _digits(written))
    valid = is_true(same) & is_true(pc.greater(pc.year(stamps), 999))
    seconds = np.where(valid, _stamp_seconds(stamps), np.nan)
    if has_short_year(date_format):
        months = seconds[valid].astype("M8[s]").astype("M8[M]")
        moved = months - (years_of(seconds[valid]) - first_year) // 100 * 1200
        seconds[valid] += (moved.astype("M8[s]") - months.astype("M8[s]")).astype(float)
    return seconds


def years_of(seconds: np.ndarray) -> np.ndarray:
    return seconds.astype("M8[s]").astype("M8[Y]").astype(np.int64) + 1970


def _digits(texts: pa.Array) -> pa.Array:
    return pc.replace_substring_regex(texts, "[^1-9]", "")


def _integers(digits: pa.Array) -> np.ndarray:
    return pc.utf8_lpad(digits, 1, "0").cast(pa.int64()).to_numpy()


def _months(texts: pa.Array) -> np.ndarray:
    named = pc.index_in(pc.ascii_lower(pc.utf8_slice_codeunits(texts, 0, 3)), _MONTH_NAMES[12:])
    return _integers(texts) if named.null_count else named.to_numpy().astype(np.int64) + 1


def _seconds(parts: pa.StructArray, month: np.ndarray, day: np.ndarray) -> np.ndarray:
    fields = defaultdict(lambda: pa.repeat("", len(parts)), {one.name: parts.field(one.name) for one in parts.type})
    year, hour, minute, second = (_integers(fields[name]) for name in ("year", "hour", "minute", "second"))
    morning, afternoon = (matches(fields["half"], half) for half in ("^[Aa]", "^[Pp]"))
    hour = np.where((morning | afternoon) & (hour <= 12), hour % 12 + 12 * afternoon, hour)
    months = ((year - 1970) * 12 + month - 1).astype("datetime64[M]")
    days = months.astype("datetime64[D]") + (day - 1).astype("timedelta64[D]")
    exists = (month >= 1) & (month <= 12) & (days.astype("datetime64[M]") == months)
    exists &= (hour < 24) & (minute < 60) & (second < 60)
    return np.where(exists, days.astype(np.int64) * 86_400 + hour * 3600 + minute * 60 + second, np.nan)
