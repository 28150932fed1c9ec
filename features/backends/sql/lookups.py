"""Searches and look-ups in constant tables, in logarithmic time or better. A join could reorder the rows."""

import json
from collections.abc import Callable, Mapping, Sequence
from itertools import batched

import numpy as np
from sqlglot import exp

from tfx_linear.features.backends.sql.dialects import SqlDialect
from tfx_linear.features.backends.sql.values import Value, literal

_BRANCHES = 8  # Of each CASE in a tree.
_NUMBERS_PER_TEXT = 64
_DIGITS = len("+1.2345678901234567e+000")


def count_at_or_below(value: Value, edges: Sequence[float]) -> Value:
    """Of sorted edges, for a value that is not NULL."""

    def build(dialect: SqlDialect, tree: exp.Expr) -> exp.Expr:
        if dialect.search == "built-in" and len(edges):
            return exp.Anonymous(this="WIDTH_BUCKET", expressions=[tree, _array(edges, "{}")])
        return _search(tree, [-np.inf, *map(float, edges)], literal)

    return Value(build, value.named())


def index_of(text: Value, indices: Mapping[str, int]) -> Value:
    """NULL for a text that is not among them."""

    def build(dialect: SqlDialect, tree: exp.Expr) -> exp.Expr:
        is_built_in = dialect.search == "built-in"  # PostgreSQL, whose text holds no NUL.
        storable = {key: index for key, index in indices.items() if not (is_built_in and "\0" in key)}
        if not storable:
            return exp.cast(exp.null(), "INT")
        if is_built_in and len(storable) > _BRANCHES:
            table = exp.cast(literal(json.dumps(storable, ensure_ascii=False)), "JSONB", copy=False)
            return exp.cast(exp.Anonymous(this="JSONB_OBJECT_FIELD_TEXT", expressions=[table, tree]), "INT", copy=False)
        groups = list(batched(sorted(storable), len(storable) if dialect.search == "scan" else _BRANCHES))
        return _search(tree, [one[0] for one in groups], lambda at: _switch(tree, {k: indices[k] for k in groups[at]}))

    return Value(build, text.named())


def item_at(index: Value, items: Sequence[float] | np.ndarray) -> Value:
    """A double, for an index that counts from 0."""

    def build(dialect: SqlDialect, tree: exp.Expr) -> exp.Expr:
        if dialect.arrays == "list":
            return exp.Anonymous(this="LIST_EXTRACT", expressions=[_array(items, "[]"), tree + 1])
        if dialect.arrays == "array":
            return exp.Bracket(this=exp.Paren(this=_array(items, "{}")), expressions=[tree + 1], offset=1)
        if len(items) <= 2 * _BRANCHES:
            return _switch(tree, dict(enumerate(map(float, items))))
        groups, starts = list(batched(items, _NUMBERS_PER_TEXT)), range(0, len(items), _NUMBERS_PER_TEXT)
        return _search(tree, starts, lambda at: _cut_from_text(tree - starts[at], groups[at]))

    return Value(build, index.named())


def text_at(index: Value, texts: Sequence[str]) -> Value:
    return Value(lambda _, tree: _switch(tree, dict(enumerate(texts))), index)


def _search(value: exp.Expr, starts: Sequence[float | str], leaf: Callable[[int], exp.Expr]) -> exp.Expr:
    """The leaf of the last start that is at or below the value."""

    def among(places: range) -> exp.Expr:
        if len(places) == 1:
            return leaf(places[0])
        size = -(-len(places) // _BRANCHES)
        *parts, last = (places[at : at + size] for at in range(0, len(places), size))
        tests = (exp.LT(this=value.copy(), expression=literal(starts[part.stop])) for part in parts)
        ifs = [exp.If(this=test, true=among(part)) for test, part in zip(tests, parts, strict=True)]
        return exp.Case(ifs=ifs, default=among(last))

    return among(range(len(starts)))


def _switch[K: (int, str)](value: exp.Expr, results: Mapping[K, float | str]) -> exp.Expr:
    return exp.Case(this=value.copy(), ifs=[exp.If(this=literal(k), true=literal(v)) for k, v in results.items()])


def _array(items: Sequence[float] | np.ndarray, brackets: str) -> exp.Expr:
    """As one text, which engines parse much faster than as many literals."""
    text = brackets[0] + ",".join(repr(float(one)) for one in items) + brackets[1]
    return exp.cast(literal(text), "ARRAY<DOUBLE>", copy=False)


def _cut_from_text(index: exp.Expr, items: Sequence[float]) -> exp.Expr:
    if len(set(items)) == 1:  # As are the cells of a cross that no row had.
        return literal(float(items[0]))
    text = "".join(np.format_float_scientific(one, 16, unique=False, sign=True, exp_digits=3) for one in items)
    cut = exp.Substring(this=literal(text), start=index * _DIGITS + 1, length=literal(_DIGITS))
    return exp.cast(cut, "DOUBLE", copy=False)
