"""The primitives as sqlglot expressions on one row of a table."""
