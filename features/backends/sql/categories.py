"""A category's cell, held as text, as a number or as a boolean, to its index in a vocabulary."""

import re
from collections.abc import Mapping

from tfx_linear.data.parsing.cells import SPACES
from tfx_linear.data.parsing.typed_spellings import BOOLEANS, typed_spellings
from tfx_linear.features.backends.sql.cells import NULL, SqlCell, replaced, spellings
from tfx_linear.features.backends.sql.lookups import index_of
from tfx_linear.features.backends.sql.values import Value, cases, formula, is_among

# With the rest of Unicode's separators, as `data.parsing.cells.OUTER_SPACES` has them.
_OUTER_SPACES = SPACES + "\u1680\u2000\u2001\u2004\u2005\u2006\u2008\u200a\u2028\u2029\u205f"


def category_index(cell: SqlCell, vocabulary: Mapping[str, int], unknown: int) -> Value:
    """The vocabulary's values are folded, with "" for the missing one."""
    indices = {form: index for value, index in vocabulary.items() for form in spellings(value)} | dict(vocabulary)
    for own, words in zip(cell.reading.truths, BOOLEANS, strict=False):
        indices |= dict.fromkeys(words, vocabulary.get(own.lower(), unknown))
    text = _folded(cell, indices if cell.reading.truths else vocabulary)
    if cell.reading.digits:
        text = formula("CASE WHEN a = '' THEN '' ELSE '0' || LTRIM(a, '0') END", text.named())
        indices = {value and f"0{value.lstrip('0')}": index for value, index in indices.items()}
    found = index_of(text, indices)
    if not (typed := typed_spellings(vocabulary, cell.csv, unknown)):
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
