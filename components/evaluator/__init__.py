"""The test of a candidate model, and its verdict."""
