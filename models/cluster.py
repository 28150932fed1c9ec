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
_HTTP2_GREETING = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n" + bytes([0, 0, 0, 4, 0, 0, 0, 0, 0])  # With empty settings.


@dataclass(frozen=True)
class Cluster:
    addresses: list[str]  # The chief first.
    index: int

    @property
    def others(self) -> list[tuple[int, str]]:
        return [(index, address) for index, address in enumerate(self.addresses) if index != self.index]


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


def await_others(cluster: Cluster) -> None:
    """Returns once every other worker has been seen at its address.

    TensorFlow's own wait has no useful end, and holds the interpreter's lock. So a plain socket stands in for its
    server until all have come.
    """
    deadline = time.monotonic() + patience()
    with _stand_in(cluster):
        for index, address in cluster.others:
            while not _accepts(address):
                if time.monotonic() > deadline:
                    raise WorkerLost(
                        f"train.cluster: worker {index} ({address}) did not come in {patience():g} seconds. "
                        f"Start it, or raise {PATIENCE_VARIABLE}."
                    )
                time.sleep(_PROBE_SECONDS / 5)


class Watch:
    """Ends this process when another worker has died or hangs.

    A collective op that waits for such a worker cannot be interrupted, so no exception could be raised in its place.
    """

    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._stopped = threading.Event()
        self._stopped.set()
        self._verdict = threading.Lock()

    def start(self) -> None:
        if self._stopped.is_set():
            self._stopped = threading.Event()
            for other in self._cluster.others:
                threading.Thread(target=self._watch, args=(*other, self._stopped), daemon=True).start()

    def stop(self) -> None:
        self._stopped.set()

    def explain(self, failure: str) -> NoReturn:
        """End after a failed collective op, with the lost worker's name if that is found in time."""
        time.sleep(2 * _PROBE_SECONDS * _REFUSALS_OF_THE_DEAD)
        self._end(f"the link between the workers broke ({failure}).")

    def _watch(self, index: int, address: str, stopped: threading.Event) -> None:
        refusals, last_answer = 0, time.monotonic()
        while not stopped.wait(_PROBE_SECONDS):
            try:
                probe(address)
                refusals, last_answer = 0, time.monotonic()
            except OSError as error:
                refusals += isinstance(error, ConnectionRefusedError)
                overdue = time.monotonic() - last_answer > patience()
                if (overdue or refusals >= _REFUSALS_OF_THE_DEAD) and not stopped.is_set():
                    self._end(f"worker {index} ({address}) was lost.")

    def _end(self, reason: str) -> NoReturn:
        with self._verdict:
            advice = "Start all workers again, and the fit goes on from its last checkpoint."
            print(f"train.cluster: {reason} {advice}", file=sys.stderr, flush=True)
            os._exit(WorkerLost.exit_code)


def probe(address: str) -> None:
    """Raises OSError unless a worker answers."""
    with socket.create_connection(_endpoint(address), timeout=5) as connection:
        # The kernel accepts for a frozen process too. Only a live gRPC server answers the greeting.
        connection.sendall(_HTTP2_GREETING)
        if not connection.recv(1):
            raise ConnectionResetError


def _accepts(address: str) -> bool:
    try:
        socket.create_connection(_endpoint(address), timeout=5).close()
    except OSError:
        return False
    return True


def _stand_in(cluster: Cluster) -> socket.socket:
    """On every interface, as TensorFlow's server will be."""
    address, both = cluster.addresses[cluster.index], socket.has_dualstack_ipv6()
    try:
        family = socket.AF_INET6 if both else socket.AF_INET
        return socket.create_server(("", _endpoint(address)[1]), family=family, dualstack_ipv6=both)
    except (OSError, OverflowError) as error:
        raise InputError(f"train.cluster: worker {cluster.index} cannot listen at {address} ({error})") from None


def _endpoint(address: str) -> tuple[str, int]:
    host, _, port = address.rpartition(":")
    return host.strip("[]"), int(port)


def patience() -> float:
    text = os.environ.get(PATIENCE_VARIABLE, "")
    try:
        return float(text) if text else DEFAULT_PATIENCE_SECONDS
    except ValueError:
        raise InputError(f'{PATIENCE_VARIABLE}: needs a number of seconds, found "{text}"') from None
