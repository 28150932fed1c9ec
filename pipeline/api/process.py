"""The run's process: a request on standard input, and the answers of `run --json`."""

import os
import pickle
import signal
import sys
from contextlib import ExitStack
from typing import NoReturn

from tfx_linear.models.distributed.gpu import hide_gpus
from tfx_linear.pipeline.cli import command
from tfx_linear.pipeline.commands.run import Outcome, run_pipeline
from tfx_linear.spec.errors import as_user_error
from tfx_linear.spec.urls import Url
from tfx_linear.store import Output
from tfx_linear.store.lifeline import end_with_parent


def main() -> None:
    with command(as_json=True) as this, ExitStack() as frame:
        from tfx_linear.pipeline.api.request import RunRequest, frame_as_file  # Late, because it loads Arrow.

        def finish(outcome: Outcome) -> NoReturn:
            frame.close()  # The process ends without unwinding.
            if outcome.status == "error":  # The caller raises it, so it is not printed too.
                this.console.err = open(os.devnull, "w")  # noqa: SIM115
            this.finish(outcome)

        signal.signal(signal.SIGTERM, signal.default_int_handler)
        request: RunRequest = pickle.load(sys.stdin.buffer)
        end_with_parent(by=signal.SIGTERM)
        for url in request.urls:
            Url.of(url)
        spec, this.document = request.spec, request.document
        options, no_push = (request.orchestrator, request.force, request.accept_data), not request.push
        if spec.train.device == "cpu":
            hide_gpus()
        try:
            if request.table is not None:
                frame.enter_context((output := Output.of(spec)).hold())
                frame.enter_context(frame_as_file(request.table, output.frame))
            del request
            finish(run_pipeline(spec, *options, this.console, finish, no_push))
        except Exception as error:
            finish(Outcome.of_error(as_user_error(error)))


if __name__ == "__main__":
    main()
