"""Arrow, NumPy and TensorFlow release the interpreter's lock, so batches can be worked on side by side."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor

import pyarrow as pa

MOST_THREADS = 4  # Each holds a batch in memory.


class Threads(ThreadPoolExecutor):
    def __init__(self, count: int) -> None:
        super().__init__(count)
        self._count = count

    def in_order[T, R](self, work: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
        """Like `map`, but only a few items ahead, so that memory stays bounded."""
        pending: deque[Future[R]] = deque()
        for item in items:
            pending.append(self.submit(work, item))
            if len(pending) > self._count:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()


def in_threads[T, R](work: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
    """On threads of its own, so `work` may call this too."""
    with Threads(min(pa.cpu_count(), MOST_THREADS)) as threads:
        yield from threads.in_order(work, items)
