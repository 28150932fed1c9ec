"""A table's cells, read as `data.parsing.conversion` reads a file's. The query cannot know a column's type."""

import unicodedata
from collections.abc import Iterable, Sequence
from functools import cache
from itertools import islice, product

import pyarrow as pa
from sqlglot import exp

from tfx_linear.data.names import quoted
from tfx_linear.data.parsing.cells import MISSING_WORDS, SPACES, lower
from tfx_linear.data.parsing.notations import PLAINLY, THIN_SPACES, marks_of
from tfx_linear.data.parsing.numerals import listed_numbers
from tfx_linear.data.schema.layout import Reading
from tfx_linear.features.backends.primitives import compositions
from tfx_linear.features.backends.sql.dialects import SqlDialect
from tfx_linear.features.backends.sql.values import Value, as_value, cases, chained, formula, is_among, table_column
from tfx_linear.spec import CsvSpec

_LAST_CAPITAL = 0x1E921
_MOST_NESTED_CALLS = 12  # Before 3.46, SQLite's parser has a small stack.
_SIGMA = "∑"  # Stands in for Σ, whose small form depends on its place in the word.
_MOST_SPELLINGS = 256
NULL = formula("NULL")
MINUS_SIGNS = [("−", "-"), ("–", "-")]


class SqlCell:
    def __init__(self, reading: Reading, csv: CsvSpec, dialect: SqlDialect) -> None:
        self.reading, self.csv, self.dialect = reading, csv.with_missing(reading.missing), dialect
        self.raw = table_column(reading.name)
        self.text, self.is_text = formula("CAST(a AS TEXT)", self.raw), formula(dialect.is_text, self.raw)
        self.listed = lower(pa.array([word.strip(SPACES) for word in self.csv.missing], pa.string())).to_pylist()

    def number(self) -> Value:
        # A table may have a thousand plain numbers, whose query must stay short.
        trimmed = formula("TRIM(a)", self.text) if self.reading.notation == PLAINLY else self.trimmed()
        typed = formula("CAST(a AS DOUBLE)", self.raw)
        parsed = cases([(self.is_missing(trimmed), NULL)], self._parsed(trimmed))
        return self.without_listed(cases([(self.is_text, parsed), (formula(self.dialect.is_nan, typed), NULL)], typed))

    def trimmed(self) -> Value:
        return formula(self.dialect.trim, self.text, SPACES).named()

    def without_listed(self, number: Value) -> Value:
        number = number.named()
        listed = [one for one in listed_numbers(self.csv, self.reading.notation) if abs(one) < float("inf")]
        return cases([(is_among(number, listed), NULL)], number).named() if listed else number

    def is_missing(self, trimmed: Value) -> Value:
        """Of a number or a date."""
        words = "|".join(["", *MISSING_WORDS, *(form for word in self.listed for form in spellings(word)), ""])
        return formula("STR_POSITION(b, '|' || a || '|') > 0", self.lowered(trimmed, self.listed), words)

    def lowered(self, text: Value, wanted: Iterable[str]) -> Value:
        """Equal to one of the `spellings` of a wanted text, just where `data.parsing.cells.lower` would give that."""
        letters = {letter for one in wanted for form in compositions(one) for letter in form}
        pairs = [pair for letter in sorted(letters) for pair in _capitals().get(letter, ())]
        if self.dialect.lowers_unicode:
            pairs = [pair for pair in pairs if pair[0] in "İΣ"]
        return formula("LOWER(a)", replaced(text, list(dict.fromkeys(pairs))))

    def failure(self, fault: str, shown: Value) -> Value:
        """`shown` must not be the cell itself: of a view's constant, PostgreSQL would fail as it plans the query."""
        message = formula("a || CAST(b AS TEXT)", f"column {quoted(self.reading.name)} {fault}: ", shown)
        return formula(self.dialect.failure, message)

    def as_double(self, plain: Value, shown: Value) -> Value:
        """Of a text that should be a plain number."""
        number = formula("CAST(a AS DOUBLE)", plain)
        if not self.dialect.is_number:
            return number
        return cases([(formula(self.dialect.is_number, plain), number)], self.failure("needs a number", shown))

    def _parsed(self, text: Value) -> Value:
        """As `data.parsing.notations.rewrites`, without patterns."""
        notation = self.reading.notation
        decimal, marks = marks_of(self.csv, notation)
        signed = replaced(text, MINUS_SIGNS)
        if not (notation.unit or notation.decimal or marks or decimal == ","):
            return self.as_double(signed, text)
        dropped = [notation.unit, *THIN_SPACES] if notation.unit else [one for one in marks if one in THIN_SPACES]
        signed = replaced(signed, [(one, "") for one in dropped]).named()
        inner = "'-' || SUBSTRING(a, b, LENGTH(a) - b)"
        forms = {"(%)": formula(inner, signed, 2), "%_-": formula(inner, signed, 1)} if notation.decimal else {}
        branches = [(formula("a LIKE b", signed, form), result) for form, result in forms.items()]
        branches += [(formula("a = '-' AND b <> '-'", signed, text), as_value("0"))] if notation.unit else []
        signed = cases(branches, signed).named()
        if notation.comma_too:
            signed = cases([(_may_have_thousands(signed), signed)], replaced(signed, [(",", ".")])).named()
        plain = replaced(signed, [(one, "") for one in marks] + [(",", ".")] * (decimal == ","))
        return cases(
            [(_has_stray_mark(signed, decimal, marks), self.failure("needs a number", text))],
            self.as_double(plain, text),
        )


def _may_have_thousands(text: Value) -> Value:
    return formula("a LIKE '%_,___' AND LENGTH(a) < 8 AND NOT a LIKE '0,%'", formula("LTRIM(a, '+-')", text))


def _has_stray_mark(text: Value, decimal: str, marks: str) -> Value:
    """A number with the other decimal mark would come out 10 or 100 times too large."""
    other = ".,"[decimal == "."]
    forms = (
        [f"%{other}_", f"%{other}__", f"%{decimal}%{other}%", f"0{other}%", f"-0{other}%"]
        if other in marks
        else [f"%{other}%"]
    )
    return chained(exp.Or, [formula("a LIKE b", text, form) for form in forms])


def replaced(text: Value, pairs: Sequence[tuple[str, str]]) -> Value:
    for count, (old, new) in enumerate(pairs, 1):
        text = formula("REPLACE(a, b, c)", text, old, new)
        text = text if count % _MOST_NESTED_CALLS else text.named()
    return text


def spellings(lowered: str) -> list[str]:
    """What `SqlCell.lowered` makes of the cells that mean this text. Few engines can normalise Unicode."""
    forms = list(dict.fromkeys([*compositions(lowered), lowered.lower()]))  # An engine may know newer capitals.
    if not {"σ", "ς"} & set(lowered):
        return forms
    choices = ([("Σ", letter) if letter in "σς" else letter for letter in form] for form in forms)
    tried = ["".join(letters) for its in choices for letters in islice(product(*its), _MOST_SPELLINGS)]
    return list(dict.fromkeys(forms + [one.replace("Σ", _SIGMA) for one in tried if one.lower() in forms]))


@cache
def _capitals() -> dict[str, list[tuple[str, str]]]:
    """By small letter: the capitals beyond ASCII whose small forms start with it, each with that form."""
    every = [one for one in map(chr, range(0x80, _LAST_CAPITAL + 1)) if one.lower() != one and one != "Σ"]
    found = {letter: [("Σ", _SIGMA)] for letter in "σς"}
    for capital, small in zip(every, lower(pa.array(every)).to_pylist(), strict=True):
        if small != capital and unicodedata.is_normalized("NFC", capital):
            found.setdefault(small[0], []).append((capital, small))
    return found
