"""The ways to write a number, and which of them fit a column's cells."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tfx_linear.data.parsing.cells import matches, text_bytes, trim
from tfx_linear.data.parsing.durations import Clock
from tfx_linear.spec.keys import CsvSpec

THIN_SPACES = " \u00a0\u2009\u202f"
APOSTROPHES = "'’"
CURRENCY = r"(?:[A-Z]{0,2}\p{Sc}|USD|EUR|GBP|CHF|CNY|JPY|INR|RMB|Rs\.?)"
CURRENCY_AFTER = r"(?:AUD|BRL|CAD|CZK|DKK|HUF|MXN|NOK|NZD|PLN|SEK|ZAR|Ft|Kč|kr\.?|zł|руб\.?|[元円])"
# Shapes of numbers. The first surely has a decimal point, and the others may be read in two ways.
POINTED, DOTTED, WITH_COMMA = "0.9", "9.999", "9,999"

type Marks = tuple[str, str]  # The decimal mark, and the one between thousands.

_MARKS = [(decimal, mark) for mark in ("", ",", ".", " ", "'") for decimal in ".," if mark != decimal]
_DIGITS = re.compile(rf"(?:(?<![^\W\d])[.,])?\d(?:[\d.,{APOSTROPHES}{THIN_SPACES}_]*\d)?")
_AS_NINE = np.frombuffer(bytes.maketrans(b"12345678", b"9" * 8), np.uint8)
_SAMPLE_CELLS = 16


class Notation(NamedTuple):
    """How one column writes its numbers, beyond what `data.csv` says of all."""

    unit: str = ""  # A unit or currency sign that is taken off.
    decimal: str = ""  # Where this is set, an accountant's (5) and 5- are negative.
    thousands: str = ""
    clock: Clock = ""
    comma_too: bool = False  # As a decimal mark beside the point, unless it may stand between thousands.


PLAINLY = Notation()


def marks_of(csv: CsvSpec, notation: Notation = PLAINLY) -> Marks:
    """The decimal mark, and all that may stand between thousands. The spec goes before what was assumed."""
    decimal = csv.decimal or {".": ",", ",": "."}.get(csv.thousands or "") or notation.decimal or "."
    mark = csv.thousands or notation.thousands.replace(decimal, "")
    return decimal, next((alike for alike in (THIN_SPACES, APOSTROPHES) if mark and mark in alike), mark)


def number_pattern(decimal: str, marks: str) -> str:
    """Marks must stand between thousands (or lakhs), so that 1,5 is never read as 15."""
    mark = "[" + "".join(f"\\x{{{ord(one):x}}}" for one in marks) + "]"
    whole = rf"(?:\d+|[1-9]\d{{0,2}}(?:{mark}\d{{2,3}})*{mark}\d{{3}})" if marks else r"\d+"
    return rf"^[-+]?(?:{whole}(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:[eE][-+]?\d+)?$"


def rewrites(notation: Notation) -> list[tuple[str, str]]:
    """Patterns and their replacements, which leave a sign, digits and marks. TensorFlow reads them too."""
    steps, unit, space = [("[−–]", "-")], rf"\Q{notation.unit}\E", f"[{THIN_SPACES}]*"
    if notation.unit:
        steps.append((f"^{unit}{space}-$|^-{space}{unit}$", "0"))  # A spreadsheet's accounting format.
        steps.append((rf"^([-+(]?){space}{unit}{space}|{space}{unit}([-)]?)$", r"\1\2"))
    if notation.comma_too:
        steps.append((r"^(\D*(?:0?|\d{4,})),(\d+\D*)$|^(\D*\d+),((?:\d\d?|\d{4,})\D*)$", r"\1\3.\2\4"))
    return [*steps, (r"^\((.*)\)$|^(.*\d)-$", r"-\1\2")] if notation.decimal else steps


@lru_cache(maxsize=256)
def is_currency(unit: str) -> bool:
    return bool(matches(pa.array([unit]), f"^(?:{CURRENCY}|{CURRENCY_AFTER})$")[0])


def common_sign(units: Sequence[str]) -> str:
    """The one unit of a column, if it can be taken off unasked: no code has it, as some have the G of 4G."""
    return units[0] if len(units) == 1 and (units[0] in ("%", "‰") or is_currency(units[0])) else ""


def by_shape(texts: pa.Array) -> tuple[pa.Array, np.ndarray]:
    """One of the texts that differ only in their digits above 0, and how many those are. None is null."""
    data, offsets = text_bytes(texts)
    nines = pa.StringArray.from_buffers(len(texts), pa.py_buffer(offsets), pa.py_buffer(_AS_NINE[data]))
    kinds = nines.dictionary_encode().indices.to_numpy()
    counts = np.bincount(kinds)
    examples = np.empty(len(counts), int)
    examples[kinds] = np.arange(len(kinds))
    return texts.take(examples), counts


def shapes_of(texts: pa.Array) -> Counter[str]:
    """Of trimmed numbers: how often their digits and marks stand in each way. $1,204.50 has the shape 9,999.99."""
    shapes, (examples, counts) = Counter[str](), by_shape(texts)
    for text, count in zip(examples.to_pylist(), counts.tolist(), strict=True):
        if digits := _DIGITS.search(text):
            shape = re.sub("9{5,}", "9999", re.sub(r"(?!^0)\d", "9", digits[0]))
            shapes[re.sub(r"^9{2,3}(?=[.,]999$)", "9", shape)] += count
    return shapes


def shapes_of_plain(texts: pa.Array, values: np.ndarray) -> Counter[str]:
    """As much of `shapes_of` as tells whether the point is a decimal mark. Mostly the first cells do."""
    for at, size in enumerate(np.abs(values[:_SAMPLE_CELLS]).tolist()):
        if size % 1 > 0 and (size < 1 or len(texts[at].as_py().strip().partition(".")[2]) not in (0, 3)):
            return Counter({POINTED: len(texts)})
    cells, sizes = trim(texts), np.abs(values)
    places = pc.find_substring(cells, ".").fill_null(-1).to_numpy()
    has_point = (places >= 0) & ~np.isnan(sizes)
    may_group = (np.diff(text_bytes(cells)[1]) - places == 4) & (sizes >= 1) & (sizes < 1000)
    return +Counter({POINTED if (has_point & ~may_group).any() else DOTTED: int(has_point.sum())})


def fitting_marks(shapes: Mapping[str, int], csv: CsvSpec) -> list[Marks]:
    """Those that most cells fit, the plainest first. The cells that do not are refused later."""
    fits = {marks: sum(count for shape, count in shapes.items() if _fits(shape, marks)) for marks in _allowed(csv)}
    most = max(fits.values())
    return [marks for marks, count in fits.items() if count == most]


@lru_cache(maxsize=64)
def _allowed(csv: CsvSpec) -> list[Marks]:
    if csv.thousands:
        return [(decimal, csv.thousands) for decimal in {marks_of(csv, Notation(decimal=one))[0]: 0 for one in ".,"}]
    return [marks for marks in _MARKS if csv.decimal in (None, marks[0])]


@lru_cache(maxsize=16_384)
def _fits(shape: str, marks: Marks) -> bool:
    return bool(matches(pa.array([shape]), number_pattern(*marks_of(CsvSpec(), Notation("", *marks))))[0])
