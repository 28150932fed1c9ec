"""Numbers as people write them."""

import re
from collections import Counter
from contextlib import suppress
from functools import cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tfx_linear.data import limits
from tfx_linear.data.parsing.cells import (
    MISSING_WORDS,
    NO_TEXT,
    as_floats,
    clean,
    is_ascii,
    is_numeric,
    is_true,
    matches,
    matches_among,
    text_bytes,
    trim,
)
from tfx_linear.data.parsing.durations import parse_durations
from tfx_linear.data.parsing.notations import (
    CURRENCY,
    PLAINLY,
    THIN_SPACES,
    Notation,
    by_shape,
    marks_of,
    number_pattern,
    rewrites,
)
from tfx_linear.spec.keys import CsvSpec

PLAIN = r"^[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?$"
INFINITY = r"^[-+]?(?i:inf|infinity|∞)$"
# Phone numbers that pass for numbers: +442079460000, 00442079460000 and 02079460000.
BARE_PHONE = r"^(?:\+[1-9]\d{9,14}|00[1-9]\d{9,12}|0[1-9]\d{8,9})$"
CALENDAR_UNIT = re.compile(r"(?i)months?|mths|years?|yrs?")  # Lengths of time that are no fixed number of seconds.
EXACT = 2**53  # Beyond it, a float64 no longer tells whole numbers apart.

_SHORT_UNIT = r"(?:[%‰元円万℃℉]|°[CF]?|[kmµ]?g|[kcm]?m|[m]?[ls]|lbs?|oz|ft|in|mi|h|hrs?|min|yrs?|k|kWh?|mph|km/h|m[2²])"
_LETTER = r"A-Za-z%‰°µÀ-я\x{2100}-\x{214F}\x{3300}-\x{9FFF}"
_ANY_UNIT = rf"[{_LETTER}][{_LETTER}/²³.łč]*"
_GROUPED = rf"\d{{1,3}}(?:[,.'’_{THIN_SPACES}]\d{{2,3}})*[,.'’_{THIN_SPACES}]\d{{3}}"
_DIGITS = rf"(?:(?:{_GROUPED}|\d+)(?:[.,]\d+)?(?:[eE][-+]?\d+)?|[.,]\d+)"
# A number with marks, a unit, or an accountant's minus. It is never taken for a category without being asked.
DRESSED = (
    rf"^['(]?[-+−–]?(?:[{THIN_SPACES}]?(?P<before>{CURRENCY})[{THIN_SPACES}]*)?\(?[-+−–]?{_DIGITS}[-)]?"
    rf"(?P<after>[{THIN_SPACES}]?(?:{CURRENCY}|{_ANY_UNIT}|m2))?[-)]?$"
    rf"|^{CURRENCY}[{THIN_SPACES}]*-$|^-[{THIN_SPACES}]*{CURRENCY}$"
    rf'|^="{_DIGITS}"$|^[-－]?[０-９][０-９.．,，]*$'
)
# Digits with letters stuck on are codes, such as 4G and 12B, unless the letters are a common unit.
_SUFFIXED = rf"^\d+{_ANY_UNIT}$"
_WITH_COMMON_UNIT = rf"^\d+(?:{CURRENCY}|{_SHORT_UNIT})$"
_MAY_BE_DRESSED = r"^(?:[^A-Za-z]|[A-Z]{1,2}[^\w-]|[A-Z]{3}|Rs|[Ii][Nn][Ff])"
_IP_ADDRESS = r"^\d{1,3}(?:\.\d{1,3}){3}$"
_NUMERAL = re.compile(r"[-+]?[\d.,]+(e[-+]?\d+)?$")
_SAMPLE_CELLS = 8


def parse_numbers(cells: pa.Array, csv: CsvSpec, notation: Notation = PLAINLY) -> tuple[pa.Array, np.ndarray | None]:
    """Float64 with null for missing values, and which cells are neither a finite number nor a missing value, if any."""
    if pa.types.is_dictionary(cells.type):
        values, bad = parse_numbers(cells.dictionary, csv, notation)
        return values.take(cells.indices), None if bad is None else _any(is_true(pa.array(bad).take(cells.indices)))
    bad = None
    if is_numeric(cells):
        numbers = as_floats(cells)
    elif (numbers := _cast_plain(cells, csv, notation)) is None:
        numbers, bad = _parse_text(cells, csv, notation)
    return _only_finite(numbers, bad, listed_numbers(csv, notation))


def starts_with_numbers(cells: pa.Array, csv: CsvSpec) -> bool:
    sample = (text.strip() for text in cells.slice(0, _SAMPLE_CELLS).tolist() if text)
    return all(_NUMERAL.match(text.lower()) or text.lower() in MISSING_WORDS or text in csv.missing for text in sample)


def find_dressed(texts: pa.Array) -> tuple[np.ndarray, np.ndarray]:
    """Of cells that are no plain numbers: which are surely meant as numbers, and which may be, or may be codes."""
    found = matches_among(texts, matches(texts, _MAY_BE_DRESSED), f"{DRESSED}|{INFINITY}|{PLAIN}")
    found &= ~matches_among(texts, found, _IP_ADDRESS)
    suffixed = matches_among(texts, found, _SUFFIXED)
    suffixed &= ~matches_among(texts, suffixed, _WITH_COMMON_UNIT)
    return found & ~suffixed, suffixed


def has_leading_zeros(texts: pa.Array) -> bool:
    """As in the code 007. The texts are trimmed numbers."""
    data, offsets = text_bytes(texts)
    starts = offsets[:-1][np.diff(offsets) > 1]
    seconds = data[starts[data[starts] == ord("0")] + 1]
    return bool(((seconds >= ord("0")) & (seconds <= ord("9"))).any())


def code_widths(texts: pa.Array) -> Counter[int]:
    """Of trimmed numbers: the widths of those with leading zeros, and of any that are shorter than these."""
    widths = pc.utf8_length(pc.replace_substring_regex(texts, r"[.,]0+$", "")).to_numpy()
    padded = widths[matches(texts, r"^0\d")]
    return Counter({*padded.tolist(), *widths[widths < padded.max(initial=0)].tolist()})


def is_measure(unit: str) -> bool:
    return bool(re.fullmatch(_SHORT_UNIT, unit) or CALENDAR_UNIT.fullmatch(unit))


def units_of(texts: pa.Array) -> list[str]:
    """The distinct units and currency signs of dressed numbers."""
    parts = pc.extract_regex(by_shape(texts)[0], DRESSED).drop_null()
    units = trim(pc.binary_join_element_wise(parts.field("before"), parts.field("after"), ""))
    return sorted(filter(None, units.unique().to_pylist()))


def listed_numbers(csv: CsvSpec, notation: Notation = PLAINLY) -> list[float]:
    """-999 under `missing` also covers -999.0, and -99,9 in a file of decimal commas covers -99,90."""
    return list(listed_words(csv, notation)) if csv.missing else []


@cache
def listed_words(csv: CsvSpec, notation: Notation = PLAINLY) -> dict[float, str]:
    """The entries of `missing` that are numbers, by their value."""
    words, without = pa.array(csv.missing, pa.string()), csv.model_copy(update={"missing": []})
    written = _parse_text(words, without, notation)[0].tolist()
    # A number in the YAML has a decimal point, whatever the files have.
    plain = {float(text): text for text in csv.missing if re.match(rf"{PLAIN}|(?i:[-+]?inf(inity)?)$", text.strip())}
    return plain | {number: text for number, text in zip(written, csv.missing, strict=True) if number is not None}


def _any(mask: np.ndarray) -> np.ndarray | None:
    return mask if mask.any() else None


def _cast_plain(texts: pa.Array, csv: CsvSpec, notation: Notation) -> pa.Array | None:
    if marks_of(csv, notation) == (".", ""):
        with suppress(pa.ArrowInvalid):
            # A cast goes on past a failure, and slowly, so a few cells are tried first.
            for size in (1, 200) if len(texts) > 5000 else (1,):
                texts.slice(0, size).cast(pa.float64())
            return texts.cast(pa.float64())
    return None


def _parse_text(cells: pa.Array, csv: CsvSpec, notation: Notation) -> tuple[pa.Array, np.ndarray | None]:
    written = texts = clean(cells, [*MISSING_WORDS, *csv.missing])
    if (numbers := _cast_plain(texts, csv, notation)) is not None:
        return numbers, None
    for pattern, replacement in [] if notation == PLAINLY and is_ascii(texts) else rewrites(notation):
        if matches(texts, pattern).any():  # To look is several times as quick as to replace.
            texts = pc.replace_substring_regex(texts, pattern, replacement)
    decimal, marks = marks_of(csv, notation)
    good = matches(texts, number_pattern(decimal, marks))
    texts = pc.if_else(good, texts, NO_TEXT)
    for mark in marks:
        texts = pc.replace_substring(texts, mark, "")
    numbers = (texts if decimal == "." else pc.replace_substring(texts, decimal, ".")).cast(pa.float64())
    if notation.clock:
        numbers = pc.coalesce(numbers, pa.array(parse_durations(written, notation.clock), from_pandas=True))
    return numbers, _any(is_true(numbers.is_null()) & is_true(written.is_valid()))


def _only_finite(numbers: pa.Array, bad: np.ndarray | None, missing: list[float]) -> tuple[pa.Array, np.ndarray | None]:
    values = numbers.to_numpy(zero_copy_only=False)
    finite = np.abs(values) <= limits.MAGNITUDE
    if not missing and np.count_nonzero(finite) + numbers.null_count == len(values):
        return numbers, bad
    listed = np.isin(values, missing)
    infinite = ~(finite | listed | np.isnan(values))
    return pa.array(values, mask=listed | ~finite), _any(infinite if bad is None else infinite | bad)
