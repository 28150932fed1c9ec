"""Who the workers are, and the watch that each keeps over the others."""

import json
import os
import socket
import sys
import threading
import time
from dataclasses import dataclass
from typing import NoReturn

from tfx_linear.spec.errors import InputError, WorkerLost
from tfx_linear.spec.keys import TrainSpec

PATIENCE_VARIABLE = "TFX_LINEAR_WORKER_TIMEOUT"
DEFAULT_PATIENCE_SECONDS = 120.0
_PROBE_SECONDS = 0.5
_REFUSALS_OF_THE_DEAD = 4


@dataclass(frozen=True)
class Cluster:
    addresses: list[str]  # The chief first.
    index: int


def in_cluster(train: TrainSpec) -> bool:
    return find_cluster(train) is not None


def find_cluster(train: TrainSpec, index: int = 0) -> Cluster | None:
    """From `train.cluster`, or else from TF_CONFIG, which brings its own index. None for a lone process."""
    cluster = Cluster(list(train.cluster), index) if train.cluster else _from_tf_config(index)
    count = max(len(cluster.addresses), 1)
    if not 0 <= cluster.index < count:
        raise InputError(f"train.cluster: has workers 0 to {count - 1}, so there is no worker {cluster.index}")
    return cluster if count > 1 else None


def _from_tf_config(index: int) -> Cluster:
    try:
        config = json.loads(os.environ.get("TF_CONFIG") or "{}")
        jobs, task = config.get("cluster", {}), config.get("task")
        chiefs = jobs.get("chief", [])
        addresses = [*chiefs, *jobs.get("worker", [])]
        if task and addresses:
            index = {"chief": 0, "worker": len(chiefs)}[task["type"]] + int(task["index"])
        if not all(address.rpartition(":")[2].isdigit() for address in addresses):
            raise ValueError("an address has no port")
    except (ValueError, TypeError, KeyError, AttributeError) as error:
        raise InputError(
            f"TF_CONFIG: needs JSON with a cluster of host:port, and a task of type chief or worker ({error})"
        ) from None
    return Cluster(addresses, index)


class Watch:
    """Ends this process when another worker has died, hangs or never comes.

    A collective op that waits for such a worker cannot be interrupted, so no exception could be raised in its place.
    """

    def __init__(self, cluster: Cluster) -> None:
        self._patience = _patience()
        self._stopped = threading.Event()
        self._verdict = threading.Lock()
        for index, address in enumerate(cluster.addresses):
            if index != cluster.index:
                threading.Thread(target=self._watch, args=(index, address), daemon=True).start()

    def stop(self) -> None:
        self._stopped.set()

    def explain(self, failure: str) -> NoReturn:
        """End after a failed collective op, with the lost worker's name if that is found in time."""
        time.sleep(2 * _PROBE_SECONDS * _REFUSALS_OF_THE_DEAD)
        self._end(f"the link between the workers broke ({failure}). Start all workers again.")

    def _watch(self, index: int, address: str) -> None:
        name = f"worker {index} ({address})"
        seen, refusals, last_answer = False, 0, time.monotonic()
        while not self._stopped.wait(_PROBE_SECONDS):
            try:
                _probe(address)
                seen, refusals, last_answer = True, 0, time.monotonic()
            except ConnectionRefusedError:
                refusals += 1
            except OSError:
                pass
            overdue = time.monotonic() - last_answer > self._patience
            if self._stopped.is_set():
                return
            if seen and (overdue or refusals >= _REFUSALS_OF_THE_DEAD):
                self._end(f"{name} was lost. Start all workers again, and the fit goes on from its last checkpoint.")
            if overdue:
                self._end(f"{name} did not come in {self._patience:g} seconds. Start it, or raise {PATIENCE_VARIABLE}.")

    def _end(self, reason: str) -> NoReturn:
        with self._verdict:
            print(f"train.cluster: {reason}", file=sys.stderr, flush=True)
            os._exit(WorkerLost.exit_code)


def _probe(address: str) -> None:
    host, _, port = address.rpartition(":")
    with socket.create_connection((host.strip("[]"), int(port)), timeout=5) as connection:
        # The kernel accepts for a frozen process too. Only a live gRPC server sends its HTTP/2 settings.
        if not connection.recv(1):
            raise ConnectionResetError


def _patience() -> float:
    text = os.environ.get(PATIENCE_VARIABLE, "")
    try:
        return float(text) if text else DEFAULT_PATIENCE_SECONDS
    except ValueError:
        raise InputError(f'{PATIENCE_VARIABLE}: needs a number of seconds, found "{text}"') from None
