"""What a Beam worker does for us. This loads neither TFX nor TensorFlow, since a worker starts anew for each job.

Beam hands a worker only the numbers of its tasks. The work and its results lie in a folder that both sides reach.
A worker writes nowhere else: each attempt at a task has a folder of its own, and the first to finish is kept.
"""

import json
import operator
import os
import pickle
import socket
import threading
import uuid
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass, field, replace
from functools import reduce
from pathlib import Path
from typing import Any

from tfx_linear.components.run import progress
from tfx_linear.data.threads import in_threads
from tfx_linear.models.distributed.gpu import hide_gpus
from tfx_linear.spec.errors import InputError, UserError, as_user_error
from tfx_linear.store.fingerprint import product_digest

THIS_PROCESS = uuid.uuid4().hex
FILES, FUNCTION, RESULT, SUM = "files", "function", "result", "sum"
FAULT = "tfx-linear failed with "  # Then JSON, because a runner hands back no more than an error's text.
ACCESS_ADVICE = (
    "Workers need the data and the output folder at the same paths as the run, and the right to read both."
    " Let a group of the workers' user read private files, or start the workers as the run's user."
)

_umask_lock = threading.Lock()
_umasks: list[int] = []


@dataclass(frozen=True)
class Exchange:
    """The folder of one job."""

    folder: Path
    tasks: int
    driver: str = THIS_PROCESS
    product: str = field(default_factory=product_digest)

    def items(self, task: int) -> Path:
        return self.folder / f"{task}.items"

    def finished(self, task: int | str) -> Path:
        return self.folder / str(task)

    @property
    def is_elsewhere(self) -> bool:
        return self.driver != THIS_PROCESS


def apply(task: int, exchange: Exchange) -> None:
    with _reporting(exchange):
        if exchange.finished(task).exists():  # Flink starts a job over when it has lost a worker.
            return
        function, items = _read(task, exchange)
        with _attempt(exchange, task) as folder:
            items = [_writing_to(folder, item) for item in items] if exchange.is_elsewhere else items
            results = list(map(function, items) if len(items) == 1 else in_threads(function, items))
            (folder / RESULT).write_bytes(pickle.dumps(results))


def apply_and_add(task: int, exchange: Exchange) -> Any:
    with _reporting(exchange):
        return reduce(operator.add, in_threads(*_read(task, exchange)))


def add(values: Iterable[Any], exchange: Exchange) -> Any:
    with _reporting(exchange):
        present = [value for value in values if value is not None]  # Beam also combines no values at all.
        return reduce(operator.add, present) if present else None


def save_sum(total: Any, exchange: Exchange) -> None:
    with _reporting(exchange), _attempt(exchange, SUM) as folder:
        (folder / RESULT).write_bytes(pickle.dumps(total))


def entry_of(item: object) -> Path | None:
    """An item that writes files has a field `entry`, and keeps to that path's folder and those beside it."""
    return getattr(item, "entry", None)


def _writing_to(folder: Path, item: Any) -> Any:
    return replace(item, entry=folder / FILES / entry.parent.name / entry.name) if (entry := entry_of(item)) else item


def _read(task: int, exchange: Exchange) -> tuple[Callable[[Any], Any], list[Any]]:
    progress(f"part {task + 1} of {exchange.tasks}")
    if exchange.is_elsewhere:
        hide_gpus()  # A worker of Beam's never trains, and each would take memory on the card.
    if exchange.product != product_digest():
        raise InputError(f"{_worker()} has another version of tfx-linear than the run. Install the same on both.")
    return pickle.loads((exchange.folder / FUNCTION).read_bytes()), pickle.loads(exchange.items(task).read_bytes())


@contextmanager
def _attempt(exchange: Exchange, task: int | str) -> Iterator[Path]:
    model = (exchange.folder / FUNCTION).stat()  # Made by the run, so its files should be like it.
    with _removable_by_all() if model.st_uid != os.geteuid() else nullcontext():
        (folder := exchange.folder / uuid.uuid4().hex).mkdir()
        yield folder
    for path in filter(Path.is_file, folder.rglob("*")):
        path.chmod(model.st_mode)
    with suppress(OSError):  # Another attempt was first. Else the run will miss the result, and say so.
        folder.rename(exchange.finished(task))


@contextmanager
def _removable_by_all() -> Iterator[None]:
    """The run must be able to move or delete what we make, even if we are killed. Nobody else finds the folder."""
    with _umask_lock:
        _umasks.append(os.umask(0))
    try:
        yield
    finally:
        with _umask_lock:
            os.umask(_umasks.pop())


@contextmanager
def _reporting(exchange: Exchange) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        failure = as_user_error(error)
        if exchange.is_elsewhere and not isinstance(error, UserError):
            failure = _unreachable(error, exchange) or type(failure)(f"{_worker()} failed: {failure}")
        raise RuntimeError(FAULT + json.dumps([type(failure).__name__, failure.reasons])) from error


def _worker() -> str:
    return f"beam: a worker on {socket.gethostname()}, of user {os.geteuid()},"


def _unreachable(error: Exception, exchange: Exchange) -> UserError | None:
    if not isinstance(error, PermissionError | FileNotFoundError):
        return None
    path = str(error.filename).replace(exchange.folder.name, "...")
    return InputError(f"{_worker()} cannot reach {path}: {error.strerror}.\n  {ACCESS_ADVICE}")
