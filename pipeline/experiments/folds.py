"""Which training rows each fit learns from, and which it is scored on."""

from dataclasses import dataclass

import numpy as np

from tfx_linear.data.examples import RowKeys
from tfx_linear.data.hashing import hash_integers, hash_name
from tfx_linear.data.names import counted
from tfx_linear.spec import InputError

# How many blocks of scored rows an interval rests on. Stretches of time must be long to count as independent.
BLOCKS = {"group": 30, "time": 10}


@dataclass(frozen=True)
class FoldPlan:
    """Each row has a position: its time, or else a hash of its group. A fold is an interval of positions."""

    starts: np.ndarray  # The first position of each fold. Rows before the first period are only learned from.
    is_backtest: bool
    seed: int

    @classmethod
    def of(cls, keys: RowKeys, count: int, seed: int) -> "FoldPlan":
        if count < 2:
            raise InputError(f"--folds: needs 2 or more, found {count}")
        is_backtest = keys.time is not None
        starts = _even_starts(_positions(keys, seed), count + is_backtest)
        if len(starts) < count + is_backtest:
            found = counted(len(starts), "distinct time" if is_backtest else "group")
            advice = "Ask for fewer folds" if len(starts) - is_backtest >= 2 else "Add rows"
            raise InputError(
                f"--folds: {count} folds need {count + is_backtest}, and the training rows have only {found}. {advice}."
            )
        return cls(starts[is_backtest:], is_backtest, seed)

    def __len__(self) -> int:
        return len(self.starts)

    def name(self, fold: int) -> str:
        return f"{'period' if self.is_backtest else 'fold'} {fold + 1} of {len(self)}"

    def fold_of(self, keys: RowKeys) -> np.ndarray:
        """-1 for a row that is never scored."""
        return np.searchsorted(self.starts, _positions(keys, self.seed), side="right") - 1

    def is_scored(self, fold: int, keys: RowKeys) -> np.ndarray:
        return self.fold_of(keys) == fold

    def is_learned(self, fold: int, keys: RowKeys) -> np.ndarray:
        return self.fold_of(keys) < fold if self.is_backtest else self.fold_of(keys) != fold

    def block_of(self, keys: RowKeys) -> np.ndarray:
        """Runs of positions that are independent of each other. -1 for a row that is never scored."""
        positions = _positions(keys, self.seed)
        starts = _even_starts(positions[positions >= self.starts[0]], BLOCKS["time" if self.is_backtest else "group"])
        return np.searchsorted(starts, positions, side="right") - 1


def _positions(keys: RowKeys, seed: int) -> np.ndarray:
    if keys.time is not None:
        return keys.time
    # Salted, so that these folds are independent of the split and of those that choose a penalty.
    return hash_integers(hash_integers(keys.group ^ hash_name("compare")) + np.uint64(seed))


def _even_starts(positions: np.ndarray, count: int) -> np.ndarray:
    """The first position of each of at most `count` runs with about as many rows. None is empty."""
    distinct, sizes = np.unique(positions, return_counts=True)
    order = np.arange(min(count, len(distinct)))
    firsts = np.searchsorted(np.cumsum(sizes) - sizes / 2, order * len(positions) / len(order))
    return distinct[np.minimum(np.maximum.accumulate(firsts - order), len(distinct) - len(order)) + order]
