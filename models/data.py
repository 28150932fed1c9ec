"""Runs a pass over the rows of all workers.

The chief alone runs the solver, and tells the others which pass is next. If each ran its own copy, one bit of
difference between two processors could send them down different branches.
"""

from collections.abc import Iterator, Sequence
from copy import copy
from functools import lru_cache
from typing import Any

import numpy as np
import tensorflow as tf

from tfx_linear.models.batches import Batches
from tfx_linear.models.intake import Census
from tfx_linear.models.passes import Passes, traced
from tfx_linear.models.shelf import Shelf
from tfx_linear.models.threads import in_order
from tfx_linear.models.workers import Workers

# A block's number, and the pass's arguments that are that block's own.
Task = tuple[int, tuple[np.ndarray, ...]]


class Data:
    def __init__(self, passes: Passes, census: Census, shelf: Shelf, workers: Workers, batches: Batches) -> None:
        self.passes = passes
        self.census = census
        self.batches = batches
        self.stride = 1
        self._shelf = shelf
        self._workers = workers
        # Successive batches mostly come from one block, which may be on disk.
        self._recent_block = lru_cache(maxsize=1)(shelf.get)

    @property
    def rows(self) -> int:
        return sum(sum(lengths[:: self.stride]) for lengths in self.census.block_lengths)

    def thinned(self, stride: int) -> "Data":
        """Every so many of each worker's blocks."""
        thin = copy(self)
        thin.stride = stride
        return thin

    def total(self, name: str, *arguments: Any, batch: int | None = None) -> list[np.ndarray]:
        """On the chief: the sums of the named pass over all rows, or over those of one batch."""
        return self._order(name=name, arguments=arguments, batch=batch)

    def collect(self, name: str, *arguments: Any) -> list[list[np.ndarray]]:
        """On the chief: what the named pass gives for each block."""
        return self._order(name=name, arguments=arguments, batch=None, summed=False)

    def serve(self) -> dict[str, Any]:
        """On the other workers: run passes as told. Returns what the chief gave to `dismiss`."""
        while "outcome" not in (message := self._workers.broadcast(None)):
            self._run(**message)
        return message["outcome"]

    def dismiss(self, outcome: dict[str, Any]) -> None:
        self._workers.broadcast({"outcome": outcome})

    def _order(self, **message: Any) -> Any:
        return self._run(**self._workers.broadcast(message | {"stride": self.stride}))

    def _run(self, name: str, arguments: Sequence[Any], batch: int | None, stride: int, summed: bool = True) -> Any:
        function, shelf = traced(self.passes, name), self._shelf
        if batch is None:
            tasks: list[Task] = [(number, ()) for number in range(0, len(shelf.lengths), stride)]
        else:
            tasks = [(number, (chosen,)) for number, chosen in self.batches.rows_of(batch)]
        get_block = shelf.get if batch is None else self._recent_block

        def on_blocks(place: int) -> Iterator[Sequence[tf.Tensor]]:
            with tf.device(shelf.devices[place]):
                shared = [tf.constant(np.asarray(argument, np.float64)) for argument in arguments]

            def on_block(task: Task) -> Sequence[tf.Tensor]:
                number, own = task
                block = get_block(number) if number >= 0 else shelf.to_device(self.census.layout.empty_block(), place)
                with tf.device(shelf.devices[place]):
                    return function(*block, *map(tf.constant, own), *shared)

            # A device without rows still has to bring sums of the right shape.
            idle: Task = (-1, () if batch is None else (np.zeros(0, np.int64),))
            mine = [task for task in tasks if shelf.place_of(task[0]) == place] or [idle]
            return map(on_block, mine) if len(mine) == 1 else in_order(on_block, mine)

        if summed:
            return self._workers.total(lambda place: _add_up(on_blocks(place), shelf.devices[place]))
        own = [[part.numpy() for part in parts] for place in range(len(shelf.devices)) for parts in on_blocks(place)]
        return [parts for share in self._workers.gather(own) for parts in share]


def _add_up(parts: Iterator[Sequence[tf.Tensor]], device: str) -> Sequence[tf.Tensor]:
    sums = next(parts)
    for part in parts:
        with tf.device(device):
            sums = [tf.add(left, right) for left, right in zip(sums, part, strict=True)]
    return sums
