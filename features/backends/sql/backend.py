"""The primitives on one row of a table. A missing value is NULL."""

import math
from collections.abc import Sequence
from functools import cache

import numpy as np
from sqlglot import exp

from tfx_linear.data.schema.layout import Layout
from tfx_linear.features.backends.primitives import DATE_PARTS, DatePartName, Vocabularies
from tfx_linear.features.backends.sql.categories import category_index
from tfx_linear.features.backends.sql.cells import SqlCell
from tfx_linear.features.backends.sql.dates import date_values
from tfx_linear.features.backends.sql.dialects import SqlDialect
from tfx_linear.features.backends.sql.durations import number_of
from tfx_linear.features.backends.sql.lookups import count_at_or_below
from tfx_linear.features.backends.sql.matrix import Code, SqlMatrix, Truth, each, refuse, row_of
from tfx_linear.features.backends.sql.values import Value, cases, chained, formula


class SqlBackend:
    # Words take patterns that few engines have, and the other two are computed in float32.
    words = pixels = waves = staticmethod(refuse)

    def __init__(self, layout: Layout, dialect: SqlDialect) -> None:
        cells = {one.name: SqlCell(one, layout.origin.csv, dialect) for one in layout.feature_readings()}
        # Each column is read once, however many terms use it.
        self._cells, self._dates = cells, cache(lambda name: date_values(cells[name]))
        self._number = cache(lambda name: self._dates(name)["days"] if self._is_date(name) else number_of(cells[name]))

    def numbers(self, columns: Sequence[str]) -> SqlMatrix:
        return row_of(map(self._number, columns))

    def is_missing(self, values: SqlMatrix) -> SqlMatrix:
        return values.math.as_float(row_of(Truth("a IS NULL", one) for one in values[0]))

    def fill(self, values: SqlMatrix, fills: np.ndarray) -> SqlMatrix:
        return each(lambda value, fill: formula("COALESCE(a, b)", value, fill))(values, fills)

    def scale(self, values: SqlMatrix, centres: np.ndarray, scales: np.ndarray) -> SqlMatrix:
        return each(lambda value, centre, scale: (value - centre) / scale)(values, centres, scales)

    def bin(self, values: SqlMatrix, edges: Sequence[Sequence[float]]) -> SqlMatrix:
        return row_of(map(_bin, values[0], edges))

    def date_part(self, column: str, part: DatePartName) -> SqlMatrix:
        count = len(DATE_PARTS[part])
        return row_of([Code(formula("COALESCE(CAST(a AS INT), b)", self._dates(column)[part], count).named(), count)])

    def look_up(self, columns: Sequence[str], vocabularies: Vocabularies) -> SqlMatrix:
        cells, sizes = (self._cells[name] for name in columns), vocabularies.sizes.tolist()
        indices = map(category_index, cells, vocabularies.by_column, sizes)
        return row_of(Code(index.named(), size) for index, size in zip(indices, sizes, strict=True))

    def combine(self, codes: SqlMatrix, sizes: Sequence[int], groups: Sequence[Sequence[int]]) -> SqlMatrix:
        return row_of(_combine(codes[0, group], [sizes[one] for one in group]) for group in map(list, groups))

    def take(self, matrix: SqlMatrix, positions: Sequence[int]) -> SqlMatrix:
        return row_of(matrix[0, at] for at in positions)

    def join(self, matrices: Sequence[SqlMatrix]) -> SqlMatrix:
        return SqlMatrix.math.concat(matrices)

    def _is_date(self, name: str) -> bool:
        return self._cells[name].reading.type == "date"


def _bin(value: Value, edges: Sequence[float]) -> Code:
    value, missing = value.named(), len(edges) + 1
    return Code(cases([(formula("a IS NULL", value), missing)], count_at_or_below(value, edges)).named(), missing)


def _combine(codes: np.ndarray, sizes: Sequence[int]) -> Code:
    is_known = chained(exp.And, [formula("a < b", code.value, size) for code, size in zip(codes, sizes, strict=True)])
    place = chained(exp.Add, [code.value * math.prod(sizes[at + 1 :]) for at, code in enumerate(codes)])
    return Code(cases([(is_known, place)], math.prod(sizes)).named(), math.prod(sizes))
