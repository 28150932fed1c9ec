"""The dialects of SQL, by what sqlglot cannot translate."""

from dataclasses import dataclass
from typing import Literal

from tfx_linear.spec import InputError, did_you_mean


@dataclass(frozen=True)
class SqlDialect:
    name: str  # sqlglot's.
    # How a query names a value to use it twice, without adding it to the table's columns:
    naming: Literal["exclude", "lateral", "json"] = "exclude"
    fence: str = ""  # Keeps the planner from pasting a named value's expression wherever it is used.
    arrays: Literal["list", "array", "text"] = "text"  # What holds many numbers.
    search: Literal["built-in", "tree", "scan"] = "tree"  # A tree of texts needs them sorted by code point.
    lowers_unicode: bool = True
    has_math: bool = True  # EXP, LN, FLOOR and CEIL.
    most_columns: int = 10_000
    # Formulas, as `values.formula` takes them:
    is_text: str = "1 = 0"  # Of a column's type. Where that cannot be asked, a cell may always be a typed one.
    is_nan: str = "LOWER(CAST(a AS TEXT)) = 'nan'"
    is_number: str = ""  # Of a text, where a cast would not fail on others.
    failure: str = "CAST(a AS DOUBLE)"  # Stops the query, and shows the text.
    trim: str = "TRIM(a, b)"
    after_digits: str = "LTRIM(a, '-0123456789')"


_DIALECTS = [
    SqlDialect(
        "duckdb",
        arrays="list",
        is_text="TYPEOF(a) = 'VARCHAR'",
        is_nan="ISNAN(a)",
        failure="ERROR(a)",
        most_columns=100_000,
    ),
    SqlDialect(
        "postgres",
        "lateral",
        fence="OFFSET 0",
        arrays="array",
        search="built-in",
        lowers_unicode=False,  # Under the C locale.
        most_columns=1664,
        is_text="PG_TYPEOF(a) IN ('text', 'varchar', 'bpchar')",
        is_nan="a = 'NaN'",
    ),
    SqlDialect(
        "sqlite",
        "json",
        fence="LIMIT 1 OFFSET 0",
        lowers_unicode=False,
        has_math=False,
        most_columns=2000,
        is_text="TYPEOF(a) = 'text'",
        is_nan="a IS NULL",  # It stores NaN so.
        is_number="CAST(a AS DOUBLE) = a",
        failure="JSON_ARRAY_LENGTH('[]', a)",  # The text is no JSON path.
    ),
    *map(SqlDialect, ("bigquery", "databricks", "redshift", "snowflake", "spark")),
    SqlDialect("clickhouse", lowers_unicode=False),
    SqlDialect("athena", "lateral"),
    SqlDialect("trino", "lateral"),
    SqlDialect("tsql", "lateral", search="scan"),
    SqlDialect(
        "mysql",
        "lateral",
        fence="LIMIT 1",
        search="scan",
        trim="TRIM(a)",  # Its second argument is one text, and no set of letters.
        after_digits="REGEXP_REPLACE(a, '^[-0-9]+', '')",
    ),
]
DIALECTS = {dialect.name: dialect for dialect in _DIALECTS}


def dialect_named(name: str) -> SqlDialect:
    if found := DIALECTS.get(name.lower().replace("postgresql", "postgres")):
        return found
    raise InputError(f'--sql: "{name}" is not a dialect that can be written.{did_you_mean(name, DIALECTS)}')
