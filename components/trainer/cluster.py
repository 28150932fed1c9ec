"""A fit on several workers, which find their job in the output folder that they share.

A process can join a TensorFlow cluster only before its first op, and the pipeline's process is long past that.
So the chief's part runs in a child process: this module, as a program.
"""

import json
import logging
import os
import subprocess
import sys
import threading
import time
import traceback
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import TextIO

import psutil

from tfx_linear.components.trainer.job import Job
from tfx_linear.models import Progress
from tfx_linear.models.distributed.cluster import find_cluster, patience
from tfx_linear.models.distributed.watch import ADVICE
from tfx_linear.spec import UserError, WorkerLost
from tfx_linear.spec.errors import as_user_error
from tfx_linear.store import Output
from tfx_linear.store.files import write_atomically
from tfx_linear.store.lifeline import end_with_parent

JOB_FILE = "job.json"
BEAT_SECONDS = 0.5
WAIT_FOR_RUN_SECONDS = 600
ERRORS = {kind.__name__: kind for kind in UserError.__subclasses__()}


def lead(job: Job, folder: Path, on_progress: Callable[[Progress], None]) -> None:
    private, shared, errors = job.scratch / JOB_FILE, folder / JOB_FILE, job.scratch / "chief.log"
    cluster, seconds = find_cluster(job.train), patience()
    assert cluster
    private.write_text(job.model_dump_json())
    command = [sys.executable, "-P", "-m", __name__, str(private), str(shared)]
    failure: UserError = WorkerLost(f"train.cluster: {cluster.name(0)} was lost: it was killed or stopped. {ADVICE}")
    with (
        errors.open("w") as stderr,
        subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=stderr, text=True) as chief,
    ):
        assert chief.stdout
        child = psutil.Process(chief.pid)
        threading.Thread(target=_when_stopped, args=(child, seconds, chief.kill), daemon=True).start()
        for message in map(json.loads, chief.stdout):
            if "error" in message:
                failure = ERRORS[message["error"]](*message["reasons"])
            else:
                on_progress(Progress(**message))
    shared.unlink(missing_ok=True)
    print(errors.read_text(errors="replace"), file=sys.stderr)
    if chief.returncode:
        raise failure


def follow(output: Output, worker: int, on_progress: Callable[[Progress], None]) -> bool:
    """Work on the next job. False if the run ended before it came to train."""
    job = _wait_for_job(output)
    if job:
        job.work(worker, on_progress)
    return job is not None


def _when_stopped(process: psutil.Process, seconds: float, end: Callable[[], None]) -> None:
    """The run and its child watch each other, because either would wait for ever at the pipe between them."""
    beats = 0  # Not by the clock, which goes on while both are stopped.
    with suppress(psutil.NoSuchProcess):
        while beats * BEAT_SECONDS < seconds:
            time.sleep(BEAT_SECONDS)
            beats = beats + 1 if process.status() == psutil.STATUS_STOPPED else 0
        end()


def _keep_fresh(path: Path) -> None:
    while True:
        os.utime(path)
        time.sleep(BEAT_SECONDS)


def _wait_for_job(output: Output) -> Job | None:
    """Only a job whose file is being touched counts, because a killed run leaves its file behind."""
    path, deadline = output.work / JOB_FILE, time.monotonic() + WAIT_FOR_RUN_SECONDS
    before = next(output.records(), None)
    touched = None
    while time.monotonic() < deadline:
        try:
            if touched not in (None, now := path.stat().st_mtime_ns):
                return Job.model_validate_json(path.read_bytes())
            touched = now
        except FileNotFoundError:
            touched = 0
        latest = next(output.records(), None)
        if latest and latest != before:
            # A record that a killed run left open is closed by the next run, which is the one to wait for.
            if latest.status != "running" and (
                not before or latest.run > before.run or latest.seconds != before.seconds
            ):
                return None
            before, deadline = latest, time.monotonic() + WAIT_FOR_RUN_SECONDS
        time.sleep(BEAT_SECONDS)
    raise WorkerLost(f"No run in {output.folder} came to train within {WAIT_FOR_RUN_SECONDS} seconds.")


class _Parent(logging.Handler):
    """Tells the run of progress and of failure, also of one that `Watch` can only log."""

    def __init__(self, pipe: TextIO) -> None:
        super().__init__(logging.CRITICAL)
        self._pipe = pipe

    def tell(self, message: dict[str, object]) -> None:
        print(f"{json.dumps(message)}\n", end="", file=self._pipe, flush=True)

    def fail(self, error: UserError) -> int:
        self.tell({"error": type(error).__name__, "reasons": error.reasons})
        return error.exit_code

    def emit(self, record: logging.LogRecord) -> None:
        self.fail(WorkerLost(record.getMessage()))


def _be_chief(private: Path, shared: Path, parent: _Parent) -> int:
    logging.getLogger("tfx_linear").addHandler(parent)
    try:
        # Only now, or the others' wait for the chief would run out while it loads TensorFlow.
        write_atomically(shared, text := private.read_bytes())
        threading.Thread(target=_keep_fresh, args=(shared,), daemon=True).start()
        Job.model_validate_json(text).work(0, lambda progress: parent.tell(asdict(progress)))
    except Exception as error:
        traceback.print_exc()
        return parent.fail(as_user_error(error))
    return 0


if __name__ == "__main__":
    end_with_parent()
    run = psutil.Process(os.getppid())
    threading.Thread(target=_when_stopped, args=(run, patience(), lambda: os._exit(1)), daemon=True).start()
    pipe = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    # Without clean-up, which would wait for the other workers.
    os._exit(_be_chief(Path(sys.argv[1]), Path(sys.argv[2]), _Parent(pipe)))
