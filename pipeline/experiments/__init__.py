"""`compare`: variants of a spec, cross-validated on the same folds of the training rows."""
