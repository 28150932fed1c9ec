"""Submitting a function and its items as one Beam job, and collecting what the workers left."""

import json
import os
import pickle
import re
import secrets
import shutil
import stat
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import batched
from pathlib import Path
from typing import Any

import apache_beam as beam
import grpc
from apache_beam.options.pipeline_options import (
    DebugOptions,
    DirectOptions,
    PipelineOptions,
    PortableOptions,
    SetupOptions,
    StandardOptions,
)

from tfx_linear.components.beam import tasks
from tfx_linear.components.beam.tasks import Exchange
from tfx_linear.spec import errors
from tfx_linear.spec.errors import InputError, UserError, WorkerLost

# Beam's default local runner tries to download a binary, with no time-out.
LOCAL_RUNNER = "FnApiRunner"
CONNECT_SECONDS = 20
# The local runner has one thread, while the work is in Arrow, NumPy and TensorFlow, which can use more.
ITEMS_PER_TASK = 8


@dataclass(frozen=True)
class BeamJobs:
    arguments: Sequence[str]  # Beam's pipeline options.
    scratch: Path  # In a folder that the workers reach.

    def map[T, R](self, function: Callable[[T], R], items: Sequence[T], together: int = 1) -> list[R]:
        """The results come back through the file system, so keep them small. For files, see `tasks.entry_of`."""
        batches = list(batched(items, together))
        with self.exchange(function, batches) as exchange:
            try:
                with self._job(exchange) as numbers:
                    _ = numbers | beam.Map(tasks.apply, exchange)
            finally:  # The next run need not repeat the tasks that were finished.
                take_over(exchange, batches)
            return [result for task in range(len(batches)) for result in result_of(exchange, task)]

    def sum[T, R](self, function: Callable[[T], R], items: Sequence[T]) -> R:
        """The sum of a function's results, added up on the workers."""
        with self.exchange(function, list(batched(items, ITEMS_PER_TASK))) as exchange:
            with self._job(exchange) as numbers:
                sums = numbers | beam.Map(tasks.apply_and_add, exchange)
                total = sums | beam.CombineGlobally(tasks.add, exchange).without_defaults()
                _ = total | beam.Map(tasks.save_sum, exchange)
            return result_of(exchange, tasks.SUM)

    @property
    def are_elsewhere(self) -> bool:
        """Whether the workers are other processes."""
        with _refusing_options():
            options = _options(self.arguments)
            is_local = options.view_as(StandardOptions).runner == LOCAL_RUNNER
            return not is_local or options.view_as(DirectOptions).direct_running_mode == "multi_processing"

    @contextmanager
    def exchange(self, function: Callable[[Any], Any], batches: Sequence[Sequence[Any]]) -> Iterator[Exchange]:
        """Workers of any user may write to it, and others cannot learn its name, since its parent is not listable."""
        self.scratch.chmod(self.scratch.parent.stat().st_mode)
        (parent := self.scratch / uuid.uuid4().hex).mkdir(0o711)
        exchange = Exchange(parent / secrets.token_hex(16), len(batches))
        try:
            exchange.folder.mkdir()
            exchange.folder.chmod(0o777 | stat.S_ISGID)
            (exchange.folder / tasks.FUNCTION).write_bytes(pickle.dumps(function))
            for task, batch in enumerate(batches):
                exchange.items(task).write_bytes(pickle.dumps(batch))
            yield exchange
        finally:
            shutil.rmtree(parent, ignore_errors=True)

    @contextmanager
    def _job(self, exchange: Exchange) -> Iterator[beam.PCollection]:
        with _refusing_options():
            pipeline = beam.Pipeline(options=_options(self.arguments))
        is_shared = self.are_elsewhere or pipeline.options.view_as(DirectOptions).direct_num_workers != 1
        try:
            _await_job_server(pipeline.options.view_as(PortableOptions))
            with pipeline:
                yield pipeline | beam.Create(range(exchange.tasks), reshuffle=is_shared)
        except (grpc.FutureTimeoutError, grpc.RpcError) as error:
            address = pipeline.options.view_as(PortableOptions).job_endpoint or "its address"
            raise WorkerLost(f"beam: the job server at {address} {_complaint(error)}") from error
        except RuntimeError as error:
            raise _failure(str(error)) from error


def _options(arguments: Sequence[str]) -> PipelineOptions:
    options = PipelineOptions(list(arguments))
    standard = options.view_as(StandardOptions)
    if (standard.runner or "direct").lower() in ("direct", "directrunner"):
        standard.runner = LOCAL_RUNNER
    options.view_as(SetupOptions).save_main_session = False
    options.view_as(DebugOptions).add_experiment("disable_logging_submission_environment")  # Runs pip for each job.
    return options


def _await_job_server(options: PortableOptions) -> None:
    """Beam would wait five minutes. Its own time-out cannot be lowered, since on some runners that ends the job too."""
    if options.job_endpoint and options.job_endpoint != "embed":
        with grpc.insecure_channel(options.job_endpoint) as channel:
            grpc.channel_ready_future(channel).result(min(CONNECT_SECONDS, options.job_server_timeout))


@contextmanager
def _refusing_options() -> Iterator[None]:
    try:
        yield
    except (ValueError, SystemExit) as error:  # argparse exits on a value of the wrong type.
        reason = str(error.__context__ if isinstance(error, SystemExit) else error).splitlines()[0][:200]
        raise InputError(f"beam: Beam refuses these options: {reason}") from None


def result_of(exchange: Exchange, task: int | str) -> Any:
    try:
        return pickle.loads((exchange.finished(task) / tasks.RESULT).read_bytes())
    except FileNotFoundError:
        raise WorkerLost(
            "beam: the job ended, but a worker's result is not to be seen here."
            " If the output folder is on NFS, mount it with lookupcache=positive."
        ) from None


def take_over(exchange: Exchange, batches: Sequence[Sequence[Any]]) -> None:
    """Move the files of the finished tasks to where their items meant them to be."""
    for task, (item, *_) in enumerate(batches):
        if not (entry := tasks.entry_of(item)):
            continue
        written = exchange.finished(task) / tasks.FILES
        for path in filter(Path.is_file, list(written.rglob("*"))):
            target = entry.parent.parent / path.relative_to(written)
            target.parent.mkdir(parents=True, exist_ok=True)
            with suppress(PermissionError):  # Only root may.
                os.chown(path, os.geteuid(), -1)
            shutil.move(path, target)


def _complaint(error: Exception) -> str:
    if isinstance(error, grpc.FutureTimeoutError):
        return "does not answer. Start it, or correct --job_endpoint."
    cause = error.details() or error.code().name  # type: ignore[attr-defined]
    return f"failed: {cause}. Once it is up, run again: the files that were finished are kept."


def _failure(text: str) -> UserError:
    """The worker's own error, out of the runner's stack traces."""
    if start := re.search(re.escape(tasks.FAULT) + r'(?=\[")', text):
        (kind, reasons), _ = json.JSONDecoder().raw_decode(text, start.end())
        return getattr(errors, kind, InputError)(*reasons)
    cause = re.split(r"[\w.$]+(?:Error|Exception): ", text)[-1].partition("\n")[0].partition(". ")[0]
    return WorkerLost(f"beam: the job failed, as when a worker is killed or cannot start: {cause[:300]}")
