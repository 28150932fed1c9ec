"""Work on several blocks at once. NumPy, LAPACK and TensorFlow all release the interpreter's lock."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor

# Each thread holds a block and its temporaries, and TensorFlow spreads the large ops over further cores itself.
_THREADS = min(len(os.sched_getaffinity(0)), 8)
_POOL = ThreadPoolExecutor(_THREADS, thread_name_prefix="tfx-linear")


def in_order[Item, Result](work: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """Like `map`. It looks only a few items ahead, so that memory stays bounded."""
    running: deque[Future[Result]] = deque()
    for item in items:
        running.append(_POOL.submit(work, item))
        if len(running) > _THREADS:
            yield running.popleft().result()
    while running:
        yield running.popleft().result()
