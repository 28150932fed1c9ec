"""A given model in Python and in SQL."""
