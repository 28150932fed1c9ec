"""Which rows of a file are identical, from their ids alone: `numbered` can be undone."""

import numpy as np

from tfx_linear.data.hashing import GOLDEN, inverse, mix, unmix


def serials(rows: np.ndarray) -> np.ndarray:
    """Identical rows have consecutive ones."""
    return unmix(rows) * inverse(GOLDEN)


def run_lengths(ordered: np.ndarray) -> np.ndarray:
    """Of serials in order: how often each kind of row occurs."""
    return np.diff(np.flatnonzero(np.r_[True, np.diff(ordered) != 1, True]))


def as_loaded_once(rows: np.ndarray, groups: np.ndarray, has_group_column: bool) -> np.ndarray:
    """The id that each row would have in a file without copies. Rows that are identical by chance stay apart."""
    order = np.argsort(numbers := serials(rows))
    numbers, groups = numbers[order], groups[order]
    counts = run_lengths(numbers)
    first = np.repeat(np.cumsum(counts) - counts, counts)
    if has_group_column and len(np.unique(groups)) < len(counts):
        # Groups of several rows do not tell copies from chance. Then copies are as many for most kinds of row.
        usual = np.bincount(counts).argmax()
        times = usual if 2 * np.count_nonzero(counts == usual) > len(counts) else np.gcd.reduce(counts)
        places = (np.arange(len(rows)) - first) // times
    else:
        changes = np.cumsum(np.r_[False, groups[1:] != groups[:-1]])
        places = changes - changes[first]
    ids = np.empty_like(rows)
    ids[order] = mix((numbers[first] + places.astype(np.uint64)) * GOLDEN)
    return ids
