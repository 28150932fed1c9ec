"""`export --sql`: a stored model as one SELECT."""

from tfx_linear.features.backends.sql.dialects import dialect_named
from tfx_linear.serving.card import StoredModel
from tfx_linear.serving.model import Model
from tfx_linear.serving.sql.columns import predicted_columns
from tfx_linear.serving.sql.query import Query


def sql_of(stored_model: StoredModel, dialect: str, table: str) -> str:
    """All columns of the table, then those of `predict`. Without a semicolon, so that it can stand in other SQL."""
    chosen = dialect_named(dialect)
    return Query(predicted_columns(Model.of(stored_model), stored_model.interval, chosen), chosen).over(table)
