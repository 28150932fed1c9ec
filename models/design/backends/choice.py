"""What a store and a dataset ask of the place that holds a block."""

from collections.abc import Iterator, Sequence
from typing import Any, Protocol

import numpy as np

from tfx_linear.models.design.backends.host import Host
from tfx_linear.models.design.blocks import Duals, RowBlock
from tfx_linear.models.design.matrix import Arrays
from tfx_linear.models.design.passes import Signature


class Processor(Protocol):
    def hold[Item: (RowBlock, Duals)](self, item: Item) -> Item:
        """From arrays on the host."""

    def run(
        self, signature: Signature, name: str, block: RowBlock, arguments: Sequence[np.ndarray], *duals: Duals
    ) -> Any:
        """The named pass on one block. Its settings are the last argument."""

    def add_up(self, parts: Iterator[Arrays]) -> Arrays: ...


def backends_for(devices: Sequence[str]) -> list[Processor]:
    """A lone CPU gets NumPy, which needs no tracing, and whose sparse products are several times as fast there."""
    if len(devices) == 1 and "CPU" in devices[0]:
        return [Host()]
    from tfx_linear.models.design.backends.device import Device  # Late, because it loads TensorFlow.

    return [Device(name) for name in devices]
