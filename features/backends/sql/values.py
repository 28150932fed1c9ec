"""A value of one row: a formula of other values, which becomes a sqlglot tree when the query is written."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import cache, reduce
from itertools import batched
from numbers import Integral

import sqlglot
from sqlglot import exp

from tfx_linear.features.backends.sql.dialects import SqlDialect

ROW = "_row"  # The table's alias.
_LONGEST_CHAIN = 32  # Engines limit an expression's depth, and a + b + c is as deep as it is long.

type Operand = Value | float | str
type Reference = Callable[[NamedValue], exp.Expr]


class Value:
    def __init__(self, build: Callable[..., exp.Expr], *inputs: "Value") -> None:
        """`build` takes the dialect and the inputs' trees."""
        self.build, self.inputs = build, inputs
        self.stage: int = max((one.stage for one in inputs), default=0)

    def tree(self, dialect: SqlDialect, refer: Reference) -> exp.Expr:
        return self.build(dialect, *(one.tree(dialect, refer) for one in self.inputs))

    def steps(self, dialect: SqlDialect) -> Iterator["NamedValue"]:
        """Those that its tree refers to."""
        for one in self.inputs:
            yield from one.steps(dialect)

    def named(self) -> "Value":
        """Computed once, for every row. A value that is not named is written out wherever it is used."""
        return NamedValue(self) if self.inputs else self

    def __add__(self, other: Operand) -> "Value":
        return formula("a + b", self, other)

    def __sub__(self, other: Operand) -> "Value":
        return formula("a - b", self, other)

    def __mul__(self, other: Operand) -> "Value":
        return formula("a * b", self, other)

    def __truediv__(self, other: Operand) -> "Value":
        return formula("a / b", self, other)

    def __neg__(self) -> "Value":
        return formula("-a", self)

    __radd__, __rmul__ = __add__, __mul__


class NamedValue(Value):
    """A column of one of the query's stages. It may use the table's columns, and those of earlier stages."""

    def __init__(self, value: Value) -> None:
        self.value, self.inputs, self.stage = value, (), value.stage + 1

    def tree(self, dialect: SqlDialect, refer: Reference) -> exp.Expr:
        return refer(self)

    def steps(self, dialect: SqlDialect) -> Iterator["NamedValue"]:
        yield self


class ByDialect(Value):
    """The first value in a dialect that passes the test, and else the second."""

    def __init__(self, test: Callable[[SqlDialect], bool], first: Value, second: Value) -> None:
        self._test, self.inputs, self.stage = test, (first, second), max(first.stage, second.stage)

    def tree(self, dialect: SqlDialect, refer: Reference) -> exp.Expr:
        return self.inputs[not self._test(dialect)].tree(dialect, refer)

    def steps(self, dialect: SqlDialect) -> Iterator[NamedValue]:
        return self.inputs[not self._test(dialect)].steps(dialect)


def formula(template: str, *operands: Operand) -> Value:
    """SQL in sqlglot's own dialect, in which a, b, c and so on stand for the operands."""

    def build(_: SqlDialect, *trees: exp.Expr) -> exp.Expr:
        root, unused = exp.Paren(this=_parsed(template).copy()), set(range(len(trees)))
        for place in list(root.find_all(exp.Column)):
            at = ord(place.name) - ord("a")
            tree = trees[at] if at in unused else trees[at].copy()
            unused.discard(at)
            place.replace(_enclosed(tree) if _is_operator(place.parent) else tree)
        return root.this

    return Value(build, *map(as_value, operands))


def as_value(operand: Operand) -> Value:
    return operand if isinstance(operand, Value) else Value(lambda _: literal(operand))


def table_column(name: str) -> Value:
    return Value(lambda _: exp.column(exp.to_identifier(name, quoted=True), ROW))


def cases(branches: Sequence[tuple[Operand, Operand]], otherwise: Operand) -> Value:
    """The result beside the first condition that holds. No other result is computed."""

    def build(_: SqlDialect, default: exp.Expr, *trees: exp.Expr) -> exp.Expr:
        return exp.Case(ifs=[exp.If(this=test, true=result) for test, result in batched(trees, 2)], default=default)

    operands = [otherwise, *(one for branch in branches for one in branch)]
    return Value(build, *map(as_value, operands)) if branches else as_value(otherwise)


def chained(operator: type[exp.Binary], operands: Sequence[Operand]) -> Value:
    return Value(lambda _, *trees: _chain(operator, trees), *map(as_value, operands))


def is_among(value: Value, options: Sequence[Operand]) -> Value:
    """DuckDB would turn each IN into a join."""
    return chained(exp.Or, [formula("a = b", value, one) for one in options])


def literal(constant: float | str) -> exp.Expr:
    if isinstance(constant, str):
        return _text(constant)
    if isinstance(constant, Integral):
        digits = str(abs(constant))
    else:  # Without an exponent it would be a decimal, of a limited precision.
        digits = repr(abs(float(constant)))
        digits += "e0" * ("e" not in digits)
    number = exp.Literal(this=digits, is_string=False)
    return exp.Neg(this=number) if constant < 0 else number


def _text(text: str) -> exp.Expr:
    """What a backslash means depends on a server's settings, and editors change line ends, so these go by number."""
    parts = [
        exp.Chr(expressions=[literal(ord(part))]) if at % 2 else exp.Literal.string(part)
        for at, part in enumerate(re.split(r"([\\\x00-\x1f])", text))
        if part or not text
    ]
    return _chain(exp.DPipe, parts)


def _chain(operator: type[exp.Binary], trees: Sequence[exp.Expr]) -> exp.Expr:
    if len(trees) > _LONGEST_CHAIN:
        return _chain(operator, [_chain(operator, some) for some in batched(trees, _LONGEST_CHAIN)])
    if len(trees) == 1:
        return trees[0]
    return reduce(lambda left, right: operator(this=left, expression=right), map(_enclosed, trees))


def _is_operator(tree: exp.Expr | None) -> bool:
    return isinstance(tree, exp.Binary | exp.Predicate | exp.Neg | exp.Not)


def _enclosed(tree: exp.Expr) -> exp.Expr:
    return exp.Paren(this=tree) if _is_operator(tree) else tree


@cache
def _parsed(template: str) -> exp.Expr:
    tree = sqlglot.parse_one(template)
    for division in tree.find_all(exp.Div):
        division.set("typed", True)  # So that sqlglot adds no cast.
    return tree
