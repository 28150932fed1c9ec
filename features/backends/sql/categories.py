"""A category's cell, held as text, as a number or as a boolean, to its index in a vocabulary."""

import re
from collections.abc import Mapping

import pyarrow as pa

from tfx_linear.data.parsing.cells import SPACES
from tfx_linear.data.parsing.numerals import listed_words, parse_numbers
from tfx_linear.features.backends.sql.cells import NULL, SqlCell, replaced, spellings
from tfx_linear.features.backends.sql.lookups import index_of
from tfx_linear.features.backends.sql.values import Value, cases, formula, is_among

# With the rest of Unicode's separators, as `data.parsing.cells.OUTER_SPACES` has them.
_OUTER_SPACES = SPACES + "\u1680\u2000\u2001\u2004\u2005\u2006\u2008\u200a\u2028\u2029\u205f"
# The first two of each are what engines write for a boolean. Loaders take the others for one.
_BOOLEANS = [("true", "1", "yes", "t", "y"), ("false", "0", "no", "f", "n")]


def category_index(cell: SqlCell, vocabulary: Mapping[str, int], unknown: int) -> Value:
    """The vocabulary's values are folded, with "" for the missing one."""
    indices = {form: index for value, index in vocabulary.items() for form in spellings(value)} | dict(vocabulary)
    found = index_of(_folded(cell, vocabulary), indices)
    if not (typed := _typed_spellings(cell, vocabulary, unknown)):
        return formula("COALESCE(a, b)", found, unknown)
    plain = formula("CASE WHEN a LIKE '%.%' THEN RTRIM(RTRIM(a, '0'), '.') ELSE LOWER(a) END", cell.text)
    return formula("COALESCE(a, b, c)", found, index_of(cases([(cell.is_text, NULL)], plain), typed), unknown)


def _folded(cell: SqlCell, vocabulary: Mapping[str, int]) -> Value:
    """As `data.parsing.cells.fold`, less the steps that could lead to no value of this vocabulary."""
    wanted = [*vocabulary, *cell.listed]
    text = formula(cell.dialect.trim, formula("COALESCE(a, '')", cell.text), _OUTER_SPACES)
    if any(" " in one for one in wanted):
        text = replaced(text, [("\u00a0", " "), ("\u202f", " ")])
    text = cell.lowered(text, wanted).named()
    branches = [(is_among(text, [form for one in cell.listed for form in spellings(one)]), "")] if cell.listed else []
    if not any(re.fullmatch(r"-?[0-9]+", one) for one in vocabulary):
        return cases(branches, text)
    rest = formula(cell.dialect.after_digits, text)
    is_whole = "a LIKE '%' || c || '%0' AND RTRIM(b, '0') = c AND a <> b AND a <> '-' || b AND NOT a LIKE '_%-%'"
    digits = formula("SUBSTRING(a, 1, LENGTH(a) - LENGTH(b))", text, rest)
    marks = sorted({".", cell.csv.decimal or "."})
    return cases([*branches, *((formula(is_whole, text, rest, mark), digits) for mark in marks)], text)


def _typed_spellings(cell: SqlCell, vocabulary: Mapping[str, int], unknown: int) -> dict[str, int]:
    """What a number or a boolean stands for, where its own text will not do: 7 for 007, and true for Yes."""
    values = sorted(vocabulary, key=len, reverse=True)  # Of several spellings of a number, the shortest holds.
    numbers = parse_numbers(pa.array(values, pa.string()), cell.csv.model_copy(update={"missing": []}))[0].to_pylist()
    meant = dict.fromkeys(listed_words(cell.csv), vocabulary.get("", unknown))
    meant |= {number: vocabulary[value] for value, number in zip(values, numbers, strict=True) if number is not None}
    typed = {repr(number).removesuffix(".0"): index for number, index in meant.items()}
    typed = {text: index for text, index in typed.items() if "." in text or text not in vocabulary}
    for words in _BOOLEANS:
        if known := [vocabulary[word] for word in words if word in vocabulary]:
            typed = {word: known[0] for word in words[:2] if word not in vocabulary} | typed
    return typed
