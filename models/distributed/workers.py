"""The devices and processes that share a fit."""

import sys
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from tfx_linear.models.distributed.cluster import find_cluster
from tfx_linear.models.distributed.gpu import has_driver
from tfx_linear.models.rows import Array
from tfx_linear.spec.keys import TrainSpec


class Workers:
    """This process's place among the workers: here, alone on its CPU. All must call the methods in the same order."""

    device, index, count = "cpu", 0, 1
    local_devices: Sequence[str] = ("/CPU:0",)

    @property
    def is_chief(self) -> bool:
        return self.index == 0

    def total(self, compute: Callable[[int], Sequence[Array]]) -> list[np.ndarray]:
        """The sums of `compute(place in local_devices)` over every device of every worker."""
        return [np.asarray(part) for part in compute(0)]

    def broadcast(self, value: Any, sender: int = 0) -> Any:
        """The sender's value, on every worker."""
        return value

    def gather(self, value: Any) -> list[Any]:
        """Each worker's value, on every worker."""
        return [self.broadcast(value, sender) for sender in range(self.count)]

    def meet(self) -> None:
        """From now until `part`, a worker that is lost ends this process."""

    def part(self) -> None:
        """Wait until all are done. From then on, a worker that exits is not lost."""


def join_workers(train: TrainSpec, index: int = 0) -> Workers:
    """In a cluster, call this before TensorFlow runs any op. It returns when every worker has come."""
    cluster = find_cluster(train, index)
    may_use_gpu = train.device == "gpu" or (train.device == "auto" and has_driver())
    # Where TensorFlow is loaded, the program may have given it devices of its own choice.
    if not (cluster or may_use_gpu or "tensorflow" in sys.modules):
        return Workers()
    from tfx_linear.models.distributed.strategy import join_strategy

    return join_strategy(train, cluster)
