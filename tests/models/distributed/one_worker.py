"""One fit in a process of its own, for tests that need several processes, other devices or a kill.

Usage: one_worker.py JSON. Prints one line of JSON per fit.
"""

import json
import logging
import os
import signal
import sys
from pathlib import Path

from models.cases import flat, random_case

from tfx_linear import models
from tfx_linear.spec.errors import FitFailed, WorkerLost
from tfx_linear.spec.keys import TrainSpec


def main(fits, cluster=(), index=0, devices=1, die_at=None, checkpoints=None):
    if devices > 1:
        import tensorflow as tf

        (cpu,) = tf.config.list_physical_devices("CPU")
        tf.config.set_logical_device_configuration(cpu, [tf.config.LogicalDeviceConfiguration()] * devices)
    workers = models.join_workers(TrainSpec(cluster=list(cluster), device="cpu"), index)

    def on_progress(progress):
        if progress.step == die_at:
            os.kill(os.getpid(), signal.SIGKILL)

    for settings in fits:
        case = random_case(**settings["case"]).part(slice(*settings.get("share", [None])))
        try:
            fit = case.fit(
                **settings["fit"],
                workers=workers,
                on_progress=on_progress,
                checkpoints=checkpoints and Path(checkpoints),
            )
        except FitFailed as failure:
            print(json.dumps({"reasons": failure.reasons}), flush=True)
            continue
        facts = {name: getattr(fit, name) for name in ("objective", "converged", "l2", "workers", "resumed_from")}
        facts["variances"] = fit.inference and fit.inference.covariance.diagonal().tolist()
        facts["fold_fits"] = [flat(one.weights).tolist() for one in fit.fold_fits]
        print(
            json.dumps({**facts, "weights": flat(fit.weights).tolist(), "devices": len(workers.local_devices)}),
            flush=True,
        )


if __name__ == "__main__":
    log = logging.getLogger("tfx_linear")
    log.addHandler(logging.StreamHandler())
    log.propagate = False
    try:
        main(**json.loads(sys.argv[1]))
    except WorkerLost as lost:
        sys.exit(str(lost))
