"""Runs a spec once per named mishap, each in a forked process, which saves importing TFX every time.

Usage: doomed_runs.py SPEC MISHAP... Prints each run's exit status and the versions that exist after it.
"""

import errno
import json
import logging
import os
import signal
import sys

from tfx.orchestration.local.local_dag_runner import LocalDagRunner

import tfx_linear.pipeline.graph  # noqa: F401
from tfx_linear.pipeline import create_pipeline
from tfx_linear.spec import load_spec
from tfx_linear.store import Output


class Mishap(logging.Handler):
    """A component's name kills the process at that component's first rename, when its work is all but done."""

    def __init__(self, name):
        super().__init__()
        self.name, self.component, self.renamed = name, None, False

    def emit(self, record):
        self.component = getattr(record, "component", self.component)

    def __call__(self, event, arguments):
        staged = event in ("open", "os.rename") and "staging" in str(arguments[0])
        if self.name == "full disk" and staged and str(arguments[0]).endswith("saved_model.pb"):
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        doomed = {self.component: True, "before the rename": staged, "after the rename": self.renamed}
        if event == "os.rename" and doomed.get(self.name):
            os.kill(os.getpid(), signal.SIGKILL)
        self.renamed |= staged and event == "os.rename"


def run_with(mishap, spec):
    logger = logging.getLogger("tfx_linear")
    logger.setLevel(logging.DEBUG)
    logger.addHandler(mishap)
    sys.addaudithook(mishap)
    try:
        LocalDagRunner().run(create_pipeline(spec))
    except OSError:
        return 1
    return 0


if __name__ == "__main__":
    for name in sys.argv[2:]:
        if not (child := os.fork()):
            os._exit(run_with(Mishap(name), sys.argv[1]))
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        print(json.dumps([status, list(Output.of(load_spec(sys.argv[1])).versions.all())]), flush=True)
