"""Fits alone, from features in memory to final weights."""
