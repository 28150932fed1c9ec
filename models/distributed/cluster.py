"""Who the workers are, and the wait until all have come."""

import json
import math
import os
import re
import socket
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

from tfx_linear.models.distributed.network import confine_port, endpoint
from tfx_linear.spec.errors import InputError, WorkerLost
from tfx_linear.spec.keys import TrainSpec

PATIENCE_VARIABLE = "TFX_LINEAR_WORKER_TIMEOUT"
DEFAULT_PATIENCE_SECONDS = 120.0
_ROUND_SECONDS = 0.1
_HELLO = "tfx-linear worker"


@dataclass(frozen=True)
class Cluster:
    addresses: list[str]  # The chief first.
    index: int

    @property
    def others(self) -> list[tuple[int, str]]:
        return [(index, address) for index, address in enumerate(self.addresses) if index != self.index]

    def name(self, index: int) -> str:
        return f"worker {index} ({self.addresses[index]})"

    def confine(self) -> None:
        confine_port(self.addresses[self.index], [address for _, address in self.others])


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

    TensorFlow's own wait has no end, and cannot tell who is absent. So a plain socket stands in for its server until
    all have come. Its collective ops take every worker to have as many GPUs as this one.
    """
    deadline = time.monotonic() + patience()
    counts, told = {cluster.index: gpus}, set[int]()
    with _stand_in(cluster) as server:
        cluster.confine()
        while True:
            counts |= {index: count for index, count in _hear(server) if index < len(cluster.addresses)}
            # In every round, because a worker that was told may since have been started again.
            told |= {index for index, address in cluster.others if _tell(address, cluster.index, gpus)}
            absent = [index for index, _ in cluster.others if index not in told & counts.keys()]
            if not absent:
                break
            if time.monotonic() > deadline:
                raise WorkerLost(
                    f"train.cluster: {cluster.name(absent[0])} did not come in {patience():g} seconds. "
                    f"Start it, or raise {PATIENCE_VARIABLE}."
                )
    if len(set(counts.values())) > 1:
        found = ", ".join(f"worker {index} has {count}" for index, count in sorted(counts.items()))
        raise InputError(
            f"train.cluster: all workers need the same number of GPUs, but {found}. "
            "Even them out with CUDA_VISIBLE_DEVICES, or set train.device to cpu."
        )


def _tell(address: str, index: int, gpus: int) -> bool:
    """It waits for no answer, because the other worker may be telling this one just now."""
    try:
        with socket.create_connection(endpoint(address), timeout=5) as connection:
            connection.sendall(f"{_HELLO} {index} {gpus}\n".encode())
    except OSError:
        return False
    return True


def _hear(server: socket.socket) -> Iterator[tuple[int, int]]:
    """The index and the GPUs of each worker that calls within a moment. Any other caller is passed over."""
    end = time.monotonic() + _ROUND_SECONDS
    while (left := end - time.monotonic()) > 0:
        server.settimeout(left)
        with suppress(OSError), server.accept()[0] as connection, connection.makefile("rb") as stream:
            connection.settimeout(5)
            if told := re.fullmatch(rf"{_HELLO} (\d+) (\d+)\n".encode(), stream.readline(100)):
                yield int(told[1]), int(told[2])


def _stand_in(cluster: Cluster) -> socket.socket:
    """Not at the address itself, which NAT may stand for, unless the others call on loopback."""
    address, both = cluster.addresses[cluster.index], socket.has_dualstack_ipv6()
    host, port = endpoint(address)
    try:
        if host in ("localhost", "127.0.0.1"):
            return socket.create_server((host, port))
        return socket.create_server(("", port), family=socket.AF_INET6 if both else socket.AF_INET, dualstack_ipv6=both)
    except (OSError, OverflowError) as error:
        raise InputError(f"train.cluster: worker {cluster.index} cannot listen at {address} ({error})") from None


def patience() -> float:
    text = os.environ.get(PATIENCE_VARIABLE, "")
    with suppress(ValueError):
        if 0 < (seconds := float(text or DEFAULT_PATIENCE_SECONDS)) < math.inf:
            return seconds
    raise InputError(f'{PATIENCE_VARIABLE}: needs a number of seconds above 0, found "{text}"')
