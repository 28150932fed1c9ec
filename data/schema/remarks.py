"""What was assumed about a column, and readings that may surprise."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator

from tfx_linear.data.names import listed, quoted
from tfx_linear.data.parsing.notations import DOTTED, marks_of
from tfx_linear.data.schema.catalog import Catalog
from tfx_linear.data.schema.evidence import IDENTIFIER, Evidence, is_mixture
from tfx_linear.data.schema.layout import Reading
from tfx_linear.data.schema.profiles import Profile
from tfx_linear.spec.keys import CsvSpec

_MONTH = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_YEAR = r"(?:19|20)\d\d"
_LIKE_A_TIME = re.compile(
    rf"(?i)(?<![\w:])\d\d?:\d\d(?!\d)|\d(?:T|\.)\d\d:\d\d|^\d\d?(?:\.\d\d)? ?[ap]\.?m\b|^\d\d?h\d\d$"
    rf"|^{_YEAR}(?:[-/.]?[01]\d[-/.]?[0-3]\d(?:[T _]|$)|[-/][01]\d$|-?W\d\d|[- ]?Q[1-4]$|-[0-3]\d\d$)"
    rf"|^(?:Q[1-4]|[01]?\d|{_MONTH})[-/ ]{_YEAR}$|^{_MONTH}[- ]\d\d$|^\d\d?\.? [^\W\d]{{3,9}}\.? {_YEAR}$"
    r"|^-?P(?:\d+[YMWD])+(?:T|$)|^-?[\d.]+ ?(?:ms|(?:sec|second|min|minute|hour|day|week|mon|month|year)s?\b)"
)


def notices_of_notations(catalog: Catalog, readings: Iterable[Reading]) -> Iterator[str]:
    names = defaultdict(list)
    for reading in readings:
        if reading.type == "number" and (how := _assumed(reading, catalog.evidence[reading.name].whole, catalog.csv)):
            names[how].append(reading.name)
    return (f"read {listed(its)} as {how}" for how, its in names.items())


def _assumed(reading: Reading, profile: Profile, csv: CsvSpec) -> str:
    if reading.clock:
        pair = f"{reading.clock} and {'minutes' if reading.clock == 'hours' else 'seconds'}"
        has_pairs = any(text.count(":") == 1 for text in profile.examples)
        return "times of day or lengths of time, in seconds" + f", assuming that 12:30 is {pair}" * has_pairs
    if not reading.decimal or not (profile.dressed or (reading.thousands == "." and DOTTED in profile.shapes)):
        return ""
    decimal, marks = marks_of(csv, reading.notation)
    groups = not csv.thousands and any(mark in shape for shape in profile.shapes for mark in marks)
    found = {
        "a decimal comma": decimal == "," and not csv.decimal,
        f"{quoted(marks[:1])} between thousands": groups,
        f"the sign {quoted(reading.unit)} dropped{', so that 45% is 45' * (reading.unit == '%')}": reading.unit,
        "negatives written as (5) or 5-": profile.late_signs,
    }
    return f"numbers, assuming {' and '.join(how)}" if (how := [one for one, is_so in found.items() if is_so]) else ""


def notices_of_type(evidence: Evidence, kind: str) -> Iterator[str]:
    """Of a type that was inferred in this run."""
    name, profile = quoted(evidence.name), evidence.whole
    otherwise = f"If they are amounts, set features.types.{evidence.name} to number"
    if kind == "category" and evidence.holds_codes:
        why = "have more digits than a number keeps" if profile.long_integers else "are named like codes"
        yield f"{name} is read as a category, since its whole numbers {why}. {otherwise}"
    elif kind == "date" and profile.digit_dates:
        yield f"{name} is read as dates, assuming YYYYMMDD. {otherwise}"
    elif kind == "category" and not profile.leading_zeros and is_mixture(profile):
        yield (
            f"{name} mixes {'numbers' if profile.numbers else 'dates'} with words such as"
            f" {quoted(profile.examples[0])}, and is read as a category"
        )
    elif kind in ("category", "text"):
        yield from _unread_times(evidence, f"read as {'text' if kind == 'text' else 'a category'}")
    elif kind == "number":
        yield from _numbered_times(evidence)


def notices_of_unread_times(catalog: Catalog, ignored: dict[str, str]) -> Iterator[str]:
    for name, reason in ignored.items():
        if reason == IDENTIFIER and name in catalog.evidence:
            yield from _unread_times(catalog.evidence[name], "left out")


def _unread_times(evidence: Evidence, outcome: str) -> Iterator[str]:
    examples = evidence.whole.examples
    times = [text for text in examples if len(text) < 50 and _LIKE_A_TIME.search(text)]
    if 2 * len(times) > len(examples):
        yield (
            f"{quoted(evidence.name)} looks like times, such as {quoted(times[0])}, but not all can be read as such, so"
            f" it is {outcome}. Write them in ISO 8601, or for dates set data.csv.date_format"
        )


def _numbered_times(evidence: Evidence) -> Iterator[str]:
    start, profile = f"{quoted(evidence.name)} is read as numbers. If these are", evidence.whole
    for form, scale in () if profile.fractions else (("%Y%m%d", 1), ("%Y%m%d%H%M", 10**4), ("%Y%m%d%H%M%S", 10**6)):
        if 19000101 * scale <= profile.least < profile.most < 21001232 * scale:
            yield f"{start} dates, set data.csv.date_format to {form} and features.types to date"
    if 20_000 < profile.least <= profile.most < 60_000 and re.search(r"(?i)date|day|time|日期", evidence.name):
        yield f"{start} a spreadsheet's serial dates, export them as dates"
