"""What was assumed about a column, and readings that may surprise."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator

from tfx_linear.data.names import listed, quoted
from tfx_linear.data.parsing.notations import DOTTED, marks_of
from tfx_linear.data.schema.catalog import Catalog
from tfx_linear.data.schema.evidence import ENOUGH_ROWS, IDENTIFIER, TIME_NAME, Evidence, is_mixture
from tfx_linear.data.schema.layout import Reading
from tfx_linear.data.schema.personal import words_of
from tfx_linear.spec.keys import CsvSpec

_MONTH = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_YEAR = r"(?:19|20)\d\d"
_LIKE_A_TIME = re.compile(
    rf"(?i)(?<![\w:])\d\d?:\d\d(?!\d)|\d(?:T|\.)\d\d:\d\d|^\d\d?(?:\.\d\d)? ?[ap]\.?m\b|^\d\d?h\d\d$"
    rf"|^{_YEAR}(?:[-/.]?[01]\d[-/.]?[0-3]\d(?:[T _]|$)|[-/][01]\d$|-?W\d\d|[- ]?Q[1-4]$|-[0-3]\d\d$)"
    rf"|^(?:Q[1-4]|[01]?\d|{_MONTH})[-/ ]{_YEAR}$|^{_MONTH}[- ]\d\d$|^\d\d?\.? [^\W\d]{{3,9}}\.? {_YEAR}$"
    r"|^-?P(?:\d+[YMWD])+(?:T|$)|^-?[\d.]+ ?(?:ms|(?:sec|second|min|minute|hour|day|week|mon|month|year)s?\b)"
    rf"|^{_YEAR}\D{{1,3}}[01]?\d\D{{1,3}}[0-3]?\d(?!\d)|^[0-3]?\d\D{{1,3}}[0-3]?\d\D{{1,3}}{_YEAR}(?!\d)"
    rf"|^\d\d?\D{{3,20}}{_YEAR}$|^{_YEAR}\D{{1,2}}[01]?\d[月월]$"
)
_MM, _DD = "(?:0[1-9]|1[0-2])", r"(?:0[1-9]|[12]\d|3[01])"
# By what they may be: numbers, written without leading or trailing zeros.
_NUMBERED_TIMES = {
    "dates with the year last": rf"(?:[1-3]?\d{_MM}|1?\d{_DD}){_YEAR}",
    "months": rf"{_YEAR}{_MM}|(?:[1-9]|1[0-2])\.(?:19[5-9]\d?|20[0-4]\d?|2)",
    "milliseconds since 1970": r"1\d{12}",
}
_SIGN, _MARKED = r"[^\d\s.,'’-]", r"\d{1,3}(?:[ .,'’]\d{3})"
# Marks as money has them. After a single letter they may be those of a code, such as E11.65.
_LIKE_AN_AMOUNT = re.compile(
    rf"[-(]?(?:{_SIGN}{{1,4}}\.? ?)?-?(?:{_MARKED}+[.,]\d\d|[\d .,'’]+[.,][-–—]+)(?: ?\D{{1,4}})?"
    rf"|[-(]?(?:{_SIGN}{{2,4}}\.? ?|{_SIGN}\.? )-?(?:{_MARKED}+|\d+[.,]\d{{2,3}})[-)]?|-?%\s?-?[\d.,]+"
)


def notices_of_notations(catalog: Catalog, readings: Iterable[Reading]) -> Iterator[str]:
    names = defaultdict(list)
    for reading in readings:
        if how := _assumed(reading, catalog.evidence[reading.name], catalog.csv):
            names[how].append(reading.name)
    return (f"read {listed(its)} as {how}" for how, its in names.items())


def _assumed(reading: Reading, evidence: Evidence, csv: CsvSpec) -> str:
    profile, files = evidence.whole, [*evidence.train, *evidence.test]
    if reading.first_year and profile.short_years:
        years = [reading.first_year + (year - reading.first_year) % 100 for year in profile.short_years]
        return f"dates, assuming that years of two digits are {min(years)} to {max(years)}"
    if reading.truths and (profile.numbers or {*map(str.lower, profile.examples)} - {*map(str.lower, reading.truths)}):
        return f"{' and '.join(map(quoted, reading.truths))}, however a file spells these"
    if reading.digits and profile.code_widths:
        have_lost = (not one.code_widths and one.least < 10 ** (reading.digits - 1) for one in files)
        return "codes, assuming that leading zeros make no difference" * (reading.digits == 1 or any(have_lost))
    if reading.clock:
        pair = f"{reading.clock} and {'minutes' if reading.clock == 'hours' else 'seconds'}"
        has_pairs = any(text.count(":") == 1 for text in profile.examples)
        return "times of day or lengths of time, in seconds" + f", assuming that 12:30 is {pair}" * has_pairs
    if not reading.decimal or not (profile.dressed or (reading.thousands == "." and DOTTED in profile.shapes)):
        return ""
    decimal, marks = marks_of(csv, reading.notation)
    groups = not csv.thousands and any(mark in shape for shape in profile.shapes for mark in marks)
    found = {
        "a decimal point in some files and a comma in others": reading.comma_too,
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
    if kind == "category":
        yield from _times_in_digits(evidence, "read as a category")
    if kind == "category" and evidence.holds_codes:
        why = "have more digits than a number keeps" if profile.long_integers else "are named like codes"
        yield f"{name} is read as a category, since its whole numbers {why}. {otherwise}"
    elif kind == "date" and profile.digit_dates:
        missing = ", and that 0 or 99999999 is none" * bool(profile.no_dates)
        yield f"{name} is read as dates, assuming YYYYMMDD{missing}. {otherwise}"
    elif kind == "category" and not profile.leading_zeros and is_mixture(profile):
        yield (
            f"{name} mixes {'numbers' if profile.numbers else 'dates'} with words such as"
            f" {quoted(profile.examples[0])}, and is read as a category"
        )
    elif kind in ("category", "text"):
        yield from _unread_values(evidence, f"read as {'text' if kind == 'text' else 'a category'}")
    elif kind == "number":
        yield from _numbered_times(evidence)
        yield from _times_in_digits(evidence, "read as numbers")


def notices_of_unread_values(catalog: Catalog, ignored: dict[str, str]) -> Iterator[str]:
    for name, reason in ignored.items():
        if reason == IDENTIFIER and name in catalog.evidence:
            yield from _unread_values(catalog.evidence[name], "left out")
            yield from _times_in_digits(catalog.evidence[name], "left out")


def _unread_values(evidence: Evidence, outcome: str) -> Iterator[str]:
    examples = evidence.whole.examples
    times = [text for text in examples if len(text) < 50 and _LIKE_A_TIME.search(text)]
    if 2 * len(times) > len(examples):
        yield (
            f"{quoted(evidence.name)} looks like times, such as {quoted(times[0])}, but not all can be read as such, so"
            f" it is {outcome}. Write them in ISO 8601, or for dates set data.csv.date_format"
        )
    elif 2 * len(amounts := list(filter(_LIKE_AN_AMOUNT.fullmatch, examples))) > len(examples):
        yield (
            f"{quoted(evidence.name)} looks like amounts, such as {quoted(amounts[0])}, in a notation that is not"
            f" known, so it is {outcome}. Write them as plain numbers"
        )


def _times_in_digits(evidence: Evidence, outcome: str) -> Iterator[str]:
    profile = evidence.whole
    if profile.numbers < ENOUGH_ROWS or profile.least == profile.most or profile.holds_times:
        return
    texts = [f"{number:.15g}" for number in (*profile.first_numbers, profile.least, profile.most)]
    named = (
        {"a count since 1970": r"1\d{9}(?:\.\d+)?|1\.\d+e\+1[58]"} if TIME_NAME.search(words_of(evidence.name)) else {}
    )
    for what, form in (_NUMBERED_TIMES | named).items():
        if all(re.fullmatch(form, text) for text in texts):
            yield (
                f"{quoted(evidence.name)} looks like {what}, such as {texts[0]}, but is {outcome}. If these are times,"
                " write them in ISO 8601"
            )


def _numbered_times(evidence: Evidence) -> Iterator[str]:
    start, profile = f"{quoted(evidence.name)} is read as numbers. If these are", evidence.whole
    for form, scale in () if profile.fractions else (("%Y%m%d", 1), ("%Y%m%d%H%M", 10**4), ("%Y%m%d%H%M%S", 10**6)):
        if 19000101 * scale <= profile.least < profile.most < 21001232 * scale:
            yield f"{start} dates, set data.csv.date_format to {form} and features.types to date"
    if 20_000 < profile.least <= profile.most < 60_000 and re.search(r"(?i)date|day|time|日期", evidence.name):
        yield f"{start} a spreadsheet's serial dates, export them as dates"
