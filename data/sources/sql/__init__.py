"""The rows of a query, through ADBC."""
