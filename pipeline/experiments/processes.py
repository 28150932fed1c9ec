"""Long fits side by side. Much of the search for curves is Python, in which threads would wait for each other."""

import os
import resource
import time
from collections.abc import Callable, Generator, Sequence
from multiprocessing.connection import Connection, Pipe

from joblib.externals import loky  # Unlike multiprocessing's, its workers do not run the caller's script again.

from tfx_linear.models.design.block_store import default_memory
from tfx_linear.store.lifeline import end_with_parent

MOST_PROCESSES = 8
WORTH_SECONDS = 5  # Of work that is left. A process takes about one to start.
_ONE_CORE = {"OPENBLAS_NUM_THREADS": "1", "CUDA_VISIBLE_DEVICES": ""}


def results_of[R](jobs: Sequence[Callable[[], R]], may_share: bool) -> Generator[R]:
    """In order. The first jobs run here, and tell how much time and memory the rest will take."""
    for done, job in enumerate(jobs, 1):
        started = time.process_time()  # Not the clock: on a busy machine more processes would not help.
        result, seconds = job(), time.process_time() - started
        yield result
        is_long = seconds * (len(jobs) - done) > WORTH_SECONDS
        if may_share and is_long and (count := min(_affordable(), len(jobs) - done)) > 1:
            yield from in_processes(jobs[done:], count)
            return


def in_processes[R](jobs: Sequence[Callable[[], R]], count: int) -> Generator[R]:
    theirs, _ours = Pipe(duplex=False)
    pool = loky.ProcessPoolExecutor(count, initializer=_start, initargs=(theirs,), env=_ONE_CORE)
    try:
        for future in [pool.submit(job) for job in jobs]:
            yield future.result()
    finally:
        pool.shutdown(kill_workers=True)


def _affordable() -> int:
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
    return min(loky.cpu_count(), MOST_PROCESSES, default_memory("cpu") // peak)


def _start(lifeline: Connection) -> None:
    end_with_parent(os.dup(lifeline.fileno()))
