"""The section on effects: each column and pair in order of importance, and the coefficients."""
