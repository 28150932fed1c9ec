"""A time limit for a driver that has none: libpq waits for ever on a server that has fallen silent."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, wait

GLANCE_SECONDS = 0.2


class Watchdog:
    def __init__(self, seconds: float) -> None:
        self.allow(seconds)

    def allow(self, seconds: float) -> None:
        """From now on."""
        self._deadline = time.monotonic() + seconds

    def result_of[R](self, work: Callable[[], R]) -> R:
        """Past the deadline this is a TimeoutError, and the work is left to a thread that holds up no exit."""
        future: Future[R] = Future()

        def run() -> None:
            try:
                future.set_result(work())
            except Exception as error:
                future.set_exception(error)

        threading.Thread(target=run, daemon=True).start()
        while not wait([future], GLANCE_SECONDS).done:
            if time.monotonic() > self._deadline:
                raise TimeoutError
        return future.result()
