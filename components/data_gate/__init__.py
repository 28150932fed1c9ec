"""The gate that data passes before a model learns from it."""
