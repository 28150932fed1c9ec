"""Runs a command, and prints its seconds and peak memory as a last line of JSON.

It is a process of its own, because a child's peak starts at its parent's.
"""

import json
import resource
import sys
import time
from contextlib import suppress
from threading import Thread

import psutil


def watch(process: psutil.Process, peaks: list[int]) -> None:
    """The kernel keeps the peak of each process, but not that of several together."""
    while True:
        time.sleep(0.25)
        with suppress(psutil.Error):
            if children := process.children(recursive=True):
                peaks.append(sum(one.memory_full_info().pss for one in (process, *children)))


if __name__ == "__main__":
    started, process, peaks = time.perf_counter(), psutil.Popen(sys.argv[1:]), list[int]()
    Thread(target=watch, args=(process, peaks), daemon=True).start()
    process.communicate()  # Its `wait` would poll.
    seconds, usage = time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN)
    print(json.dumps({"seconds": seconds, "gigabytes": max([usage.ru_maxrss * 1024, *peaks]) / 1e9}))
    sys.exit(process.returncode)
