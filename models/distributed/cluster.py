"""Who the workers are, and the watch that each keeps over the others."""

import json
import os
import re
import socket
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import NoReturn

from tfx_linear.spec.errors import InputError, WorkerLost
from tfx_linear.spec.keys import TrainSpec

PATIENCE_VARIABLE = "TFX_LINEAR_WORKER_TIMEOUT"
DEFAULT_PATIENCE_SECONDS = 120.0
_PROBE_SECONDS = 0.5
_REFUSALS_OF_THE_DEAD = 4
_HELLO = "tfx-linear worker"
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


def await_others(cluster: Cluster, gpus: int) -> None:
    """Returns once this worker and each other one have told each other how many GPUs they use.

    TensorFlow's own wait has no useful end, and holds the interpreter's lock. So a plain socket stands in for its
    server until all have come. Its collective ops take every worker to have as many GPUs as this one.
    """
    deadline = time.monotonic() + patience()
    counts, told = {cluster.index: gpus}, set[int]()
    with _stand_in(cluster) as server:
        while True:
            counts |= {index: count for index, count in _hear(server) if index < len(cluster.addresses)}
            # In every round, because a worker that was told may since have been started again.
            told |= {index for index, address in cluster.others if _tell(address, cluster.index, gpus)}
            absent = [(index, address) for index, address in cluster.others if index not in told & counts.keys()]
            if not absent:
                break
            if time.monotonic() > deadline:
                raise WorkerLost(
                    f"train.cluster: worker {absent[0][0]} ({absent[0][1]}) did not come in {patience():g} seconds. "
                    f"Start it, or raise {PATIENCE_VARIABLE}."
                )
    if len(set(counts.values())) > 1:
        found = ", ".join(f"worker {index} has {count}" for index, count in sorted(counts.items()))
        raise InputError(
            f"train.cluster: all workers need the same number of GPUs, but {found}. "
            "Even them out with CUDA_VISIBLE_DEVICES, or set train.device to cpu."
        )


class Watch:
    """Ends this process when another worker has died or hangs.

    A collective op that waits for such a worker cannot be interrupted, so no exception could be raised in its place.
    """

    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._stopped = threading.Event()
        self._stopped.set()
        self._ending = threading.Lock()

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
        with self._ending:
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


def _tell(address: str, index: int, gpus: int) -> bool:
    """It waits for no answer, because the other worker may be telling this one just now."""
    try:
        with socket.create_connection(_endpoint(address), timeout=5) as connection:
            connection.sendall(f"{_HELLO} {index} {gpus}\n".encode())
    except OSError:
        return False
    return True


def _hear(server: socket.socket) -> Iterator[tuple[int, int]]:
    """The index and the GPUs of each worker that calls within a moment. Any other caller is passed over."""
    end = time.monotonic() + _PROBE_SECONDS / 5
    while (left := end - time.monotonic()) > 0:
        server.settimeout(left)
        with suppress(OSError), server.accept()[0] as connection, connection.makefile("rb") as stream:
            connection.settimeout(5)
            if told := re.fullmatch(rf"{_HELLO} (\d+) (\d+)\n".encode(), stream.readline(100)):
                yield int(told[1]), int(told[2])


def _stand_in(cluster: Cluster) -> socket.socket:
    """On every interface, as TensorFlow's server will be, unless the others call on loopback."""
    address, both = cluster.addresses[cluster.index], socket.has_dualstack_ipv6()
    host, port = _endpoint(address)
    try:
        if host in ("localhost", "127.0.0.1"):
            return socket.create_server((host, port))
        return socket.create_server(("", port), family=socket.AF_INET6 if both else socket.AF_INET, dualstack_ipv6=both)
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
