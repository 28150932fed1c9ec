"""One SELECT of a table's columns and some values. The steps between are computed once, and add no column."""

import re
from collections.abc import Mapping
from itertools import batched, groupby

import sqlglot
from sqlglot import exp
from sqlglot.dialects.dialect import Dialect, NormalizationStrategy
from sqlglot.generator import Generator

from tfx_linear.features.backends.sql.dialects import SqlDialect
from tfx_linear.features.backends.sql.values import ROW, NamedValue, Value, formula
from tfx_linear.spec import InputError

_PART = r'"(?:[^"]|"")+"|`[^`]+`|[^.]+'
_MOST_ARGUMENTS = 100  # Of a function, in older versions of SQLite.


class Query:
    def __init__(self, columns: Mapping[str, Value], dialect: SqlDialect) -> None:
        self._columns, self._dialect = columns, dialect
        self._generator = Dialect.get_or_raise(dialect.name).generator(unsupported_level=sqlglot.ErrorLevel.RAISE)
        steps = sorted(_all_steps(columns, dialect), key=lambda step: step.stage)
        self._names = {step: f"_tfx_{number}" for number, step in enumerate(steps, 1)}
        self._stages = [list(its) for _, its in groupby(steps, lambda step: step.stage)]

    def over(self, table: str) -> str:
        source = exp.alias_(_table(table, self._dialect), ROW, table=True)
        write = {"exclude": self._by_exclusion, "lateral": self._by_lateral_joins, "json": self._by_json}
        return write[self._dialect.naming](source).sql(self._dialect.name, copy=False, pretty=True)

    def _by_exclusion(self, source: exp.Expr) -> exp.Select:
        for stage in self._stages:
            inner = exp.Select(expressions=[exp.Star(), *self._defined(stage)]).from_(source, copy=False)
            source = inner.subquery(ROW, copy=False)
        own = exp.Star(except_=[exp.column(name) for name in self._names.values()])
        return exp.Select(expressions=[own, *self._outputs(self._columns)]).from_(source, copy=False)

    def _by_lateral_joins(self, source: exp.Expr) -> exp.Select:
        joins = []
        for number, stage in enumerate(self._stages, 1):
            inner = self._fenced(self._defined(stage)).subquery(copy=False)
            alias = exp.TableAlias(this=exp.to_identifier(f"_stage_{number}"))
            if self._dialect.name == "tsql":
                joins.append(exp.Join(this=exp.Lateral(this=inner, alias=alias, cross_apply=True)))
            else:
                joins.append(exp.Join(this=exp.Lateral(this=inner, alias=alias), kind="CROSS"))
        return _beside_own(self._outputs(self._columns), source, joins)

    def _by_json(self, source: exp.Expr) -> exp.Select:
        """SQLite's only lateral join is that of a function, so a subquery hands it each row's values as JSON."""
        # JSON would round a double to 15 digits.
        exact = "CASE WHEN TYPEOF(a) = 'real' THEN JSON(QUOTE(a)) ELSE a END"
        items = [formula(exact, value) for value in self._columns.values()]
        stages, used = [], {step for item in items for step in item.steps(self._dialect)}
        for number, stage in reversed(list(enumerate(self._stages, 1))):
            used -= set(stage)
            inner = self._fenced([*map(exp.column, sorted(map(self._names.__getitem__, used))), *self._defined(stage)])
            inner = inner.from_(f"_stage_{number - 1}", copy=False) if number > 1 else inner
            stages.append(exp.CTE(this=inner, alias=exp.TableAlias(this=exp.to_identifier(f"_stage_{number}"))))
            used |= {one for step in stage for one in step.value.steps(self._dialect)}
        groups = [_call("JSON_ARRAY", *some) for some in batched(map(self._line, items), _MOST_ARGUMENTS)]
        values = _call("JSON_ARRAY", _call("JSON_ARRAY", *groups))
        inner = exp.Select(expressions=[values], with_=exp.With(expressions=stages[::-1]))
        rows = _call("JSON_EACH", inner.from_(f"_stage_{len(stages)}", copy=False).subquery(copy=False))
        outputs = {name: _json_item(at) for at, name in enumerate(self._columns)}
        join = exp.Join(
            this=exp.Table(this=rows, alias=exp.TableAlias(this=exp.to_identifier("_values"))), kind="CROSS"
        )
        return _beside_own(self._outputs(outputs), source, [join])

    def _fenced(self, columns: list[exp.Expr]) -> exp.Select:
        if len(columns) > self._dialect.most_columns:
            raise InputError(
                f"The query would hold {len(columns):,} values at once, and {self._dialect.name} allows "
                f"{self._dialect.most_columns:,}. Train on fewer columns, or export for duckdb."
            )
        select = sqlglot.parse_one(f"SELECT 1 {self._dialect.fence}", into=exp.Select)
        select.set("expressions", columns)
        return select

    def _defined(self, stage: list[NamedValue]) -> list[exp.Expr]:
        return [exp.Alias(this=self._line(step.value), alias=exp.to_identifier(self._names[step])) for step in stage]

    def _outputs(self, columns: Mapping[str, Value]) -> list[exp.Expr]:
        names = (exp.to_identifier(name, quoted=True) for name in columns)
        return [exp.Alias(this=self._line(one), alias=name) for name, one in zip(names, columns.values(), strict=True)]

    def _line(self, value: Value) -> exp.Expr:
        """Written already, because indenting a large tree would double its size."""
        tree = value.tree(self._dialect, lambda step: exp.column(self._names[step]))
        return exp.Var(this=self._generator.generate(tree, copy=False).replace("\n", Generator.SENTINEL_LINE_BREAK))


def _all_steps(columns: Mapping[str, Value], dialect: SqlDialect) -> list[NamedValue]:
    steps = list(dict.fromkeys(step for value in columns.values() for step in value.steps(dialect)))
    seen = set(steps)
    for step in steps:
        steps += (found := [one for one in dict.fromkeys(step.value.steps(dialect)) if one not in seen])
        seen.update(found)
    return steps


def _beside_own(outputs: list[exp.Expr], source: exp.Expr, joins: list[exp.Join]) -> exp.Select:
    own = exp.Column(this=exp.Star(), table=exp.to_identifier(ROW))
    return exp.Select(expressions=[own, *outputs], joins=joins).from_(source, copy=False)


def _json_item(at: int) -> Value:
    path = "$[{}][{}]".format(*divmod(at, _MOST_ARGUMENTS))
    return Value(lambda _: _call("JSON_EXTRACT", exp.column("value", "_values"), exp.convert(path)))


def _call(function: str, *arguments: exp.Expr) -> exp.Expr:
    return exp.Anonymous(this=function, expressions=list(arguments))


def _table(name: str, dialect: SqlDialect) -> exp.Table:
    """Each part is quoted, in the letter case that the engine would give it."""
    parts = re.findall(_PART, name)
    if not 0 < len(parts) <= 3 or ".".join(parts) != name:
        raise InputError(f'--table: needs a name such as data, sales.data or \'"a.b"\', found "{name}"')
    strategy = Dialect.get_or_raise(dialect.name).normalization_strategy
    fold = {NormalizationStrategy.LOWERCASE: str.lower, NormalizationStrategy.UPPERCASE: str.upper}.get(strategy, str)

    def identifier(part: str) -> exp.Identifier:
        if len(part) > 2 and part[0] == part[-1] in '"`':
            return exp.to_identifier(part[1:-1].replace('""', '"'), quoted=True)
        return exp.to_identifier(fold(part) if re.fullmatch(r"\w+", part, re.ASCII) else part, quoted=True)

    return exp.Table(**dict(zip(("this", "db", "catalog"), map(identifier, reversed(parts)), strict=False)))
