"""What all servers of the tests share: how one is installed, started on loopback, and stopped."""

from __future__ import annotations

import fcntl
import os
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from pathlib import Path
from typing import NamedTuple

from bootstrap import TOOLCHAIN, fetch_from_conda_forge, stage

LOOPBACK = "127.0.0.1"
NOBODY = 65534
PATIENCE = 60  # Seconds, to start or to stop.


class Service(NamedTuple):
    name: str  # The tests find its address in TFX_LINEAR_TEST_<NAME>.
    packages: list[str]  # Of conda-forge.
    start: Callable[[Path, Path], AbstractContextManager[str]]  # Of its installation and an empty folder: its address.


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind((LOOPBACK, 0))
        return probe.getsockname()[1]


def launch(command: list, folder: Path) -> subprocess.Popen:
    """As the folder's owner."""
    owner = folder.stat()

    def become_owner() -> None:
        if os.geteuid() != owner.st_uid:
            os.setgroups([])
            os.setgid(owner.st_gid)
            os.setuid(owner.st_uid)

    with open(folder / "log", "a") as log:
        return subprocess.Popen(command, cwd=folder, stdout=log, stderr=log, preexec_fn=become_owner)


@contextmanager
def server(command: list, folder: Path, is_ready: Callable[[], bool]) -> Iterator[None]:
    process, deadline = launch(command, folder), time.monotonic() + PATIENCE
    try:
        while not is_ready():
            if process.poll() is not None or time.monotonic() > deadline:
                fail(f"{Path(command[0]).name} did not start", folder)
            time.sleep(0.1)
        yield
    finally:
        stop(process)


def stop(process: subprocess.Popen) -> None:
    process.send_signal(signal.SIGINT)
    try:
        process.wait(PATIENCE)
    except subprocess.TimeoutExpired:
        process.kill()


def fail(fault: str, folder: Path) -> None:
    sys.exit(f"{fault}:\n{(folder / 'log').read_text()}")


def install(service: Service) -> Path:
    folder = TOOLCHAIN / "services" / service.name
    with open(TOOLCHAIN / "lock", "w") as guard:
        fcntl.flock(guard, fcntl.LOCK_EX)
        fetch = partial(fetch_from_conda_forge, folder, *service.packages)
        stage(folder / "stamp", str(service.packages), f"fetching {service.name}", fetch)
    return folder
