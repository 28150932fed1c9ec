"""A copy of the rows whose duals may move in one round of the primal-dual method. LIBLINEAR calls this shrinking."""

import numpy as np

from tfx_linear.models.design.backends.host import HostMatrix
from tfx_linear.models.design.block_store import THREADS, BlockStore
from tfx_linear.models.design.blocks import Duals, RowBlock, joined_blocks
from tfx_linear.models.design.passes import Signature

_LEAST_CELLS = 100_000  # Smaller blocks are joined, since a pass over one costs mostly its calls.


class WorkingSet:
    def __init__(self, whole: BlockStore[RowBlock], signature: Signature, chosen: list[np.ndarray]) -> None:
        """`chosen` has the row numbers within each block."""
        self._chosen, self._all_duals, self.store = chosen, whole.duals(signature.outputs), whole.spare()
        self._sources: list[range] = []  # Of each of its blocks.

        def rows_of(number: int) -> RowBlock:
            return HostMatrix(signature.layout, whole.on_host(number)).take(chosen[number]).block

        waiting: list[RowBlock] = []
        for count, block in enumerate(THREADS.in_order(rows_of, range(len(chosen))), 1):
            waiting.append(block)
            if count == len(chosen) or sum(one.dense.size + one.terms.size for one in waiting) >= _LEAST_CELLS:
                self.store.add(joined_blocks(waiting))
                self._sources.append(range(count - len(waiting), count))
                waiting = []
        self._duals = self.store.duals(signature.outputs)
        for number, sources in enumerate(self._sources):
            parts = [[part[chosen[source]] for part in self._all_duals.on_host(source)] for source in sources]
            self._duals.put_from_host(number, Duals(*map(np.concatenate, zip(*parts, strict=True))))

    def close(self) -> None:
        """Its duals go back to their rows."""
        for number, sources in enumerate(self._sources):
            moved = self._duals.on_host(number).current
            for source in sources:
                rows, duals = self._chosen[source], self._all_duals.on_host(source)
                current = duals.current.copy()  # It may be the anchor too.
                current[rows], moved = np.split(moved, [len(rows)])
                self._all_duals.put_from_host(source, duals._replace(current=current))
        self.store.close()
