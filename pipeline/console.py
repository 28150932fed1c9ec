"""A calm terminal: our lines go to the user, and all that the libraries print goes to a log file."""

import gc
import logging
import os
import re
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

QUIET_SECONDS = 10
STEP_OF_COMPONENT = {
    "TableExampleGen": "ingest",
    "TableStatisticsGen": "validate",
    "DataGate": "validate",
    "FeatureTransform": "transform",
    "LinearTrainer": "train",
    "LinearEvaluator": "evaluate",
    "LinearRefitter": "refit",
    "AtomicPusher": "push",
    "Reporter": "report",
    "CrossValidation": "compare",
}


def printable(text: str) -> str:
    """Text from the data must not steer the terminal."""
    return "".join(letter if letter.isprintable() or letter == "\n" else repr(letter)[1:-1] for letter in text)


def _shorten_paths(text: str) -> str:
    return re.sub(rf"(?<!\S){re.escape(str(Path.cwd()))}/(?=\S)", "", text)


class Console(logging.Handler):
    """Prints the run's lines. Between them a terminal shows a live status, and a pipe gets one now and then."""

    def __init__(self) -> None:
        super().__init__()
        self.out = os.fdopen(os.dup(1), "wb")
        self.err = os.fdopen(os.dup(2), "w", errors="backslashreplace", buffering=1)
        self._step, self._detail = "start", ""
        self._step_began = self._last_line = time.monotonic()
        self._status_shown = False
        self._printing = threading.RLock()

    def line(self, text: str) -> None:
        with self._printing:
            print("\r\x1b[K" * self._status_shown + _shorten_paths(printable(text)), file=self.err)
            self._status_shown, self._last_line = False, time.monotonic()

    def emit(self, record: logging.LogRecord) -> None:
        if component := getattr(record, "component", None):
            self._step, self._detail = STEP_OF_COMPONENT.get(component, "start"), "working"
            self._step_began = time.monotonic()
        elif record.levelno >= logging.INFO:
            self.line(record.getMessage())
        else:
            self._detail = record.getMessage()

    def divert_libraries(self, log: Path) -> None:
        """For the rest of the process. At the level of file descriptors, because much of the noise comes from C++."""
        sys.stdout.flush()
        descriptor = os.open(log, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o666)
        os.dup2(descriptor, 1)
        os.dup2(descriptor, 2)
        logger = logging.getLogger("tfx_linear")
        logger.setLevel(logging.DEBUG)
        logger.propagate = False
        logger.addHandler(self)
        logger.addHandler(logging.StreamHandler(sys.stderr))

    @contextmanager
    def showing_progress(self, detail: str = "loading TensorFlow") -> Iterator[None]:
        self._detail, self._step_began = detail, time.monotonic()
        done = threading.Event()
        ticker = threading.Thread(target=self._tick, args=(done,), daemon=True)
        ticker.start()
        try:
            yield
        finally:
            done.set()
            ticker.join()
            print(end="\r\x1b[K" * self._status_shown, file=self.err, flush=True)

    def _tick(self, done: threading.Event) -> None:
        while not done.wait(0.5):
            now = time.monotonic()
            status = f"{self._step:<10} ... {self._detail} ({now - self._step_began:.0f} s)"
            if self.err.isatty():
                with self._printing:
                    print(end=f"\r\x1b[K{status[:79]}", file=self.err, flush=True)
                    self._status_shown = True
            elif now - max(self._last_line, self._step_began) > QUIET_SECONDS:
                self.line(status)


@contextmanager
def importing_quickly() -> Iterator[None]:
    """Imports make objects that live to the end. Searching TFX's millions for garbage takes seconds."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
