"""A fit on several workers, which find their job in the output folder that they share.

A process can join a TensorFlow cluster only before its first op, and the pipeline's process is long past that.
So the chief's part runs in a child process: this module, as a program.
"""

import json
import os
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import TextIO

from tfx_linear.components.trainer.job import Job
from tfx_linear.models import Progress
from tfx_linear.spec import UserError, WorkerLost
from tfx_linear.store import Output
from tfx_linear.store.files import write_atomically

JOB_FILE = "job.json"
BEAT_SECONDS = 0.5
WAIT_FOR_RUN_SECONDS = 600
ERRORS = {kind.__name__: kind for kind in UserError.__subclasses__()}


def lead(job: Job, folder: Path, on_progress: Callable[[Progress], None]) -> None:
    path, errors = folder / JOB_FILE, job.scratch / "chief.log"
    write_atomically(path, job.model_dump_json())
    command = [sys.executable, "-P", "-m", __name__, str(path)]
    failure: UserError | None = None
    with (
        errors.open("w") as stderr,
        subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=stderr, text=True) as chief,
    ):
        assert chief.stdout
        beat = threading.Thread(target=_keep_fresh, args=(path, chief), daemon=True)
        beat.start()
        for message in map(json.loads, chief.stdout):
            if "error" in message:
                failure = ERRORS[message["error"]](*message["reasons"])
            else:
                on_progress(Progress(**message))
        beat.join()
    path.unlink()
    print(log := errors.read_text(errors="replace"), file=sys.stderr)
    if chief.returncode:
        raise failure or WorkerLost(log.strip().rpartition("\n")[2] or "train.cluster: the chief was killed")


def follow(output: Output, worker: int, on_progress: Callable[[Progress], None]) -> bool:
    """Work on the next job. False if the run ended before it came to train."""
    job = _wait_for_job(output)
    if job:
        job.work(worker, on_progress)
    return job is not None


def _keep_fresh(path: Path, chief: subprocess.Popen[str]) -> None:
    while chief.poll() is None:
        path.touch()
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


def _be_chief(path: Path, parent: TextIO) -> int:
    def tell(message: dict[str, object]) -> None:
        print(json.dumps(message), file=parent, flush=True)

    try:
        Job.model_validate_json(path.read_bytes()).work(0, lambda progress: tell(asdict(progress)))
    except UserError as error:
        tell({"error": type(error).__name__, "reasons": error.reasons})
        return error.exit_code
    return 0


def _die_with_parent() -> None:
    os.read(0, 1)
    os._exit(1)


if __name__ == "__main__":
    threading.Thread(target=_die_with_parent, daemon=True).start()
    pipe = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    # Without clean-up, which would wait for the other workers.
    os._exit(_be_chief(Path(sys.argv[1]), pipe))
