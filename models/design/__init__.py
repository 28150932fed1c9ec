"""The design matrix in blocks of rows, and the passes over it."""
