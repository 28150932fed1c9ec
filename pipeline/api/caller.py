"""The caller's side: start the run's process, pass on its lines, and turn its answer into a result or an error."""

import json
import os
import pickle
import subprocess
import sys
from contextlib import suppress
from tempfile import TemporaryFile
from typing import IO

from tfx_linear.pipeline.api.request import RunRequest
from tfx_linear.pipeline.api.result import RunResult
from tfx_linear.spec.errors import Failure, InputError, OutputBusy, UserError
from tfx_linear.store import Output

ERRORS = {error.exit_code: error for error in (InputError, OutputBusy)}
SECONDS_TO_END = 10


def run_in_process(request: RunRequest) -> RunResult:
    with TemporaryFile() as answers:
        try:
            code = _converse(request, answers)
        finally:
            answers.seek(0)
            if not (answer := answers.read()):
                _remove_frame(Output.of(request.spec))
    if not answer:
        how = f"was killed by signal {-code}" if code < 0 else f"ended with code {code}"
        raise Failure(f"The run's process {how}. The live model is whole.")
    result = RunResult(json.loads(answer))
    if result["status"] == "error":
        raise ERRORS.get(code, Failure)(*result["reasons"])
    return result


def _converse(request: RunRequest, answers: IO[bytes]) -> int:
    # It finds its modules where the caller does.
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))}
    program, pipe = [sys.executable, "-P", "-m", "tfx_linear.pipeline.api.process"], subprocess.PIPE
    process = subprocess.Popen(program, stdin=pipe, stdout=answers, stderr=pipe, env=environment)
    assert process.stdin and process.stderr
    try:
        with suppress(BrokenPipeError):
            pickle.dump(request, process.stdin, pickle.HIGHEST_PROTOCOL)
            process.stdin.flush()
        for line in process.stderr:  # A notebook shows only what goes through Python's own stream.
            print(line.decode(errors="replace"), end="", file=sys.stderr, flush=True)
        return process.wait()
    finally:
        process.terminate()
        with suppress(subprocess.TimeoutExpired):
            process.wait(SECONDS_TO_END)
        process.kill()
        process.wait()
        process.stderr.close()
        with suppress(BrokenPipeError):
            process.stdin.close()


def _remove_frame(output: Output) -> None:
    """What a killed run has left. A run that holds the folder now is reading its own."""
    with suppress(UserError, OSError):
        if output.frame.exists():
            with output.hold():
                output.frame.unlink()
