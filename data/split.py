"""A row's side of the split, from a hash of the row or from its time."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import batched
from typing import Literal, NamedTuple

import numpy as np
import pyarrow as pa

from tfx_linear.data.hashing import GOLDEN, distinct, hash_cells, hash_name, hash_numbers, mix
from tfx_linear.data.names import counted, quoted
from tfx_linear.data.schema.layout import Reading
from tfx_linear.spec.errors import InputError

SECONDS = {"h": 3600, "d": 86_400, "w": 7 * 86_400}
ALL_COPIES = 2**62
RENUMBERED = 0.75  # Distinct rows per row. Above this, a few equal customers stay customers.
FEWEST_GROUPS = 20
MOST_ROWS_PER_GROUP = 20  # On average.
_HASHED_AT_ONCE = 50_000  # Cells. The short columns of a wide table go together.


@dataclass(frozen=True)
class Sides:
    """The rule for one file. It holds only what matters there, so that a moved cut rewrites few shards."""

    rule: Literal["train", "test", "hash", "time"]
    share: float = 0
    seed: int = 0
    cut: float = 0  # The first time that is tested on.

    def is_test(self, keys: np.ndarray, times: np.ndarray | None) -> np.ndarray:
        if self.rule == "hash":
            salt = mix(np.array([self.seed + 1], np.uint64) * GOLDEN)
            return mix(keys ^ salt) < np.uint64(self.share * 2**64)
        if self.rule == "time" and times is not None:
            return times >= self.cut
        return np.full(len(keys), self.rule == "test")


class Times(NamedTuple):
    """Of rows: the distinct ones in order, so that dates take no memory for each row."""

    values: np.ndarray = np.empty(0)
    counts: np.ndarray = np.empty(0)

    @classmethod
    def merged(cls, parts: Iterable["Times"]) -> "Times":
        values, counts = map(np.concatenate, zip(cls(), *parts, strict=True))
        unique, places = np.unique(values, return_inverse=True)
        return cls(unique, np.bincount(places, counts, len(unique)))


def sides_by_time(times: list[Times], test: float | str, column: Reading) -> list[Sides]:
    cut = _time_cut(*Times.merged(times), test, column)
    return [
        Sides("train") if (one < cut).all() else Sides("test") if (one >= cut).all() else Sides("time", cut=cut)
        for one, _ in times
    ]


def _time_cut(unique: np.ndarray, counts: np.ndarray, test: float | str, column: Reading) -> float:
    """Rows of the same time stay together."""
    if len(unique) < 2:
        raise InputError(f"data.split.time: all rows have the same {quoted(column.name)}, so none is later.")
    if not isinstance(test, str):
        shares = 1 - np.cumsum(counts)[:-1] / counts.sum()
        return float(unique[1 + np.abs(shares - test).argmin()])
    if column.type != "date":
        raise InputError(
            f"data.split.test: a length needs dates, and {quoted(column.name)} holds numbers. Give a share."
        )
    is_far_off = unique[-1] - unique[-2] > max(unique[-2] - unique[0], 366 * SECONDS["d"])
    if is_far_off and counts[-1] < 0.05 * counts.sum():
        last, before = (np.datetime64(int(time), "s").astype("M8[D]") for time in (unique[-1], unique[-2]))
        raise InputError(
            f"data.split.test: the last {test} would hold only {counted(int(counts[-1]), 'row')} dated {last}, and all"
            f" other rows of {quoted(column.name)} end on {before}. Correct that date."
        )
    first = np.searchsorted(unique, unique[-1] - int(test[:-1]) * SECONDS[test[-1]], side="right")
    if first == 0:
        days = (unique[-1] - unique[0]) / SECONDS["d"]
        raise InputError(f"data.split.test: {test} leaves no row to train on, since the data spans {days:.3g} days.")
    return float(unique[first])


def hash_rows(columns: dict[str, pa.Array], rows: int) -> np.ndarray:
    """A sum over the columns, so that their order does not matter, and a missing value adds nothing."""
    total = np.zeros(rows, np.uint64)
    floats = [name for name, values in columns.items() if values.type == pa.float64()]
    for names in batched(floats, max(_HASHED_AT_ONCE // max(rows, 1), 1)):
        hashes = hash_numbers(np.stack([columns[name].to_numpy(zero_copy_only=False) for name in names]))
        total += np.einsum("ij,i->j", hashes, np.array(list(map(hash_name, names))))
    for name in columns.keys() - floats:
        total += hash_cells(columns[name]) * hash_name(name)
    return total


def numbered(hashes: np.ndarray, numbers: np.ndarray) -> np.ndarray:
    return mix(mix(hashes) + numbers.astype(np.uint64) * GOLDEN)


def copies_per_group(hashes: np.ndarray, without_label: np.ndarray) -> int:
    """How many identical rows of a file belong on one side.

    A model must not be tested on a copy of a training row. But where the columns take few values, rows are identical
    by chance, and each is an observation of its own. Then the same values also come with other labels, or there are
    few kinds of row. Such a table has copies only if each of its rows was written several times.
    """
    counts = np.unique(hashes, return_counts=True)[1]
    enough = max(FEWEST_GROUPS, len(hashes) / MOST_ROWS_PER_GROUP)
    relabelled = len(counts) - len(distinct(without_label))
    if len(counts) >= enough and 10 * relabelled <= np.count_nonzero(counts > 1):
        return ALL_COPIES
    times = int(np.gcd.reduce(counts))
    return times if len(hashes) / times >= enough else 1


def are_renumbered_copies(hashes: np.ndarray, without_label: np.ndarray, ids: np.ndarray) -> bool:
    """Whether many rows are copies that each got an identifier of their own, which then tells only their place."""
    return (
        len(distinct(hashes)) <= RENUMBERED * len(hashes)
        and len(distinct(ids)) == len(ids)
        and copies_per_group(hashes, without_label) == ALL_COPIES
    )


class Numberer:
    """Tells the identical rows of a file apart by their number among each other. It keeps 8 bytes a row."""

    def __init__(self) -> None:
        self._runs: list[np.ndarray] = []  # Sorted, and each much longer than the next.
        self.repeats = 0

    def numbers(self, hashes: np.ndarray) -> np.ndarray:
        ordered = hashes[order := np.argsort(hashes)]
        earlier = np.zeros(len(hashes), np.int64)
        if (ordered[1:] == ordered[:-1]).any():  # A stable sort takes five times as long.
            order = np.argsort(hashes, kind="stable")
            earlier = np.arange(len(ordered)) - np.searchsorted(ordered, ordered)
        for run in self._runs:
            first = np.searchsorted(run, ordered)
            seen = np.flatnonzero(run[np.minimum(first, len(run) - 1)] == ordered)
            earlier[seen] += np.searchsorted(run, ordered[seen], side="right") - first[seen]
        self._remember(ordered)
        self.repeats += int(np.count_nonzero(earlier))
        numbers = np.empty_like(earlier)
        numbers[order] = earlier
        return numbers

    def _remember(self, run: np.ndarray) -> None:
        while self._runs and len(self._runs[-1]) <= 8 * len(run):
            run = np.concatenate([self._runs.pop(), run])
            run.sort(kind="stable")
        if len(run):
            self._runs.append(run)
