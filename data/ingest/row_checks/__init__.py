"""Rows that parse but should not be trained on as they are: totals, repeats, extremes and values out of range."""
