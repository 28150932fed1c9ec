"""Whether new rows are bad data. `judgement` is the entry, and `unscored` that of `predict`."""
