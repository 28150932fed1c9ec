"""`worker`: one process of a cluster, for one run."""

import os
import tempfile
from functools import partial
from pathlib import Path

from tfx_linear.pipeline.console import Console, importing_quickly
from tfx_linear.spec import InputError, Spec
from tfx_linear.store import Output


def work(spec: Spec, index: int, console: Console) -> None:
    if index >= len(spec.train.cluster) and "TF_CONFIG" not in os.environ:
        raise InputError(f"train.cluster: lists {len(spec.train.cluster)} workers, so there is no worker {index}")
    # Not in the output folder, where only the chief writes.
    descriptor, log = tempfile.mkstemp(prefix=f"tfx-linear-worker-{index}-", suffix=".log")
    os.close(descriptor)
    console.line(f"worker     waiting for a run in {spec.output}; the log is {log}")
    console.divert_libraries(Path(log))
    with importing_quickly():
        from tfx_linear.components.trainer.cluster import follow
        from tfx_linear.components.trainer.component import device_notices, show_progress
    for notice in device_notices(spec.train):
        console.line(f"note       {notice}")
    trained = follow(Output.of(spec), index, partial(show_progress, spec.train))
    console.line("worker     done" if trained else "worker     the run ended before it came to train")
