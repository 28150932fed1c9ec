"""A child process that does not outlive its parent."""

import os
import signal
import threading


def end_with_parent(pipe: int = 0, by: signal.Signals = signal.SIGKILL) -> None:
    """The parent holds the other end of the pipe, which closes however it dies."""

    def wait() -> None:
        os.read(pipe, 1)
        os.kill(os.getpid(), by)

    threading.Thread(target=wait, daemon=True).start()
