"""How the commands' own processes allocate memory."""

import ctypes
import os

M_TRIM_THRESHOLD, M_MMAP_THRESHOLD, M_ARENA_MAX = -1, -3, -8  # Of glibc's malloc.h.


def use_one_heap() -> None:
    """Before Arrow is imported. What any library or thread frees then serves the next batch of any other.

    Otherwise each keeps a reserve of its own, and still has the kernel clear new pages for every batch.
    """
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    for parameter, value in {M_ARENA_MAX: 1, M_MMAP_THRESHOLD: 2**25, M_TRIM_THRESHOLD: 2**28}.items():
        ctypes.CDLL(None).mallopt(parameter, value)
