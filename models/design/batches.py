"""The rows of each step of `sgd` and `adam`. They follow from the seed and the step's number, from 0."""

from collections.abc import Iterator
from functools import lru_cache

import numpy as np

from tfx_linear.spec.keys import TrainSpec


class Batches:
    """An epoch takes each row once: the blocks in a random order, and each block's rows in a random order.

    Each worker gives to a batch in proportion to its rows. An epoch's last batch may be short.
    """

    def __init__(self, block_lengths: list[list[int]], worker: int, train: TrainSpec, seed: int) -> None:
        self._shares = [sum(lengths) for lengths in block_lengths]
        self._rows = sum(self._shares)
        self.size = self._rows if train.batch_size == "all" else min(train.batch_size, self._rows)
        self._lengths = block_lengths[worker]
        self._worker = worker
        self._seed = seed
        self.per_epoch = -(-self._rows // self.size)
        self._shuffle = train.shuffle and self.per_epoch > 1
        self._order = lru_cache(maxsize=4)(self._permutation)

    def size_of(self, step: int) -> int:
        return sum(stop - start for start, stop in (self._span(step, share) for share in self._shares))

    def rows_of(self, step: int, count: int = 1) -> Iterator[tuple[int, np.ndarray]]:
        """This worker's part of so many steps in one epoch, as pairs of a block's number and rows in it."""
        epoch = step // self.per_epoch if self._shuffle else 0
        start, stop = self._span(step, self._shares[self._worker], count)
        for number in self._order(epoch, 0, len(self._lengths)).tolist():
            length = self._lengths[number]
            if max(start, 0) < min(stop, length):
                yield number, self._order(epoch, 1 + number, length)[max(start, 0) : stop]
            start, stop = start - length, stop - length

    def _span(self, step: int, share: int, count: int = 1) -> tuple[int, int]:
        first = step % self.per_epoch * self.size
        return first * share // self._rows, min(first + count * self.size, self._rows) * share // self._rows

    def _permutation(self, epoch: int, stream: int, length: int) -> np.ndarray:
        if not self._shuffle or length == 1:
            return np.arange(length)
        return np.random.default_rng([self._seed, self._worker, epoch, stream]).permutation(length)
