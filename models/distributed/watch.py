"""The watch that each worker keeps over the others."""

import logging
import os
import socket
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NoReturn

from tfx_linear.models.distributed.cluster import Cluster, patience
from tfx_linear.models.distributed.network import endpoint
from tfx_linear.spec.errors import WorkerLost

ADVICE = "Start all workers again, and the fit goes on from its last checkpoint."
_PROBE_SECONDS = 0.5
_REFUSALS_OF_THE_DEAD = 4
_HTTP2_GREETING = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n" + bytes([0, 0, 0, 4, 0, 0, 0, 0, 0])  # With empty settings.

log = logging.getLogger("tfx_linear")


class Watch:
    """Logs the reason as critical and ends this process, when another worker has died, hangs or is out of reach.

    A collective op that waits for such a worker cannot be interrupted, so no exception could be raised in its place.
    """

    def __init__(self, cluster: Cluster) -> None:
        self._cluster, self._patience = cluster, patience()
        self._last_answers: dict[int, float] = {}
        self._all_listen = False
        self._stopped = threading.Event()
        self._stopped.set()
        self._ending = threading.Lock()

    def start(self) -> None:
        if self._stopped.is_set():
            self._stopped = threading.Event()
            self._last_answers = {index: time.monotonic() for index, _ in self._cluster.others}
            for other in self._cluster.others:
                threading.Thread(target=self._watch, args=(*other, self._stopped), daemon=True).start()

    def stop(self) -> None:
        self._stopped.set()

    @contextmanager
    def joining(self) -> Iterator[None]:
        """Around the first collective op. Until that is done, a worker may refuse because its server is not yet up."""
        self.start()
        timer = threading.Timer(3 * self._patience, self._end, ["TensorFlow could not join the workers."])
        timer.start()
        try:
            yield
        finally:
            timer.cancel()
        self._all_listen = True

    def explain(self, failure: str) -> NoReturn:
        """End after a failed collective op, with the lost worker's name if one does not answer."""
        failed = time.monotonic()
        time.sleep(2 * _PROBE_SECONDS * _REFUSALS_OF_THE_DEAD)
        all_answer = min(self._last_answers.values()) > failed
        self._end(f"the link between the workers broke ({failure})." if all_answer else self._loss())

    def _watch(self, index: int, address: str, stopped: threading.Event) -> None:
        refusals = 0
        while not stopped.wait(_PROBE_SECONDS):
            try:
                probe(address, min(5, self._patience))
                refusals, self._last_answers[index] = 0, time.monotonic()
            except OSError as error:
                refusals += self._all_listen and isinstance(error, ConnectionRefusedError)
                overdue = time.monotonic() - self._last_answers[index] > self._patience
                if (overdue or refusals >= _REFUSALS_OF_THE_DEAD) and not stopped.is_set():
                    self._end(self._loss())

    def _loss(self) -> str:
        """The first to fall silent is the cause, because the others end when they miss it."""
        silences = {index: time.monotonic() - answer for index, answer in self._last_answers.items()}
        first = max(silences, key=silences.__getitem__)
        if silences[first] < self._patience:
            return f"{self._cluster.name(first)} was lost."
        silence = f"for {self._patience:g} seconds"
        if len(silences) > 1 and min(silences.values()) > self._patience / 2:
            return f"{self._cluster.name(self._cluster.index)} was lost: it has reached no other {silence}."
        return f"{self._cluster.name(first)} was lost: it has not answered {silence}."

    def _end(self, reason: str) -> NoReturn:
        with self._ending:
            log.critical("train.cluster: %s %s", reason, ADVICE)
            os._exit(WorkerLost.exit_code)


def probe(address: str, seconds: float = 5) -> None:
    """Raises OSError unless a worker answers."""
    with socket.create_connection(endpoint(address), seconds) as connection:
        # The kernel accepts for a frozen process too. Only a live gRPC server answers the greeting.
        connection.sendall(_HTTP2_GREETING)
        if not connection.recv(1):
            raise ConnectionResetError
