"""What all servers of the tests share: how one is installed, started on loopback, and stopped."""

from __future__ import annotations

import fcntl
import os
import pwd
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from pathlib import Path
from typing import NamedTuple

from bootstrap import TOOLCHAIN, fetch_from_conda_forge, stage
from namespaces import reveal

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


def is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return not probe.connect_ex((LOOPBACK, port))


def launch(command: list, folder: Path, needs: Sequence[Path] = ()) -> subprocess.Popen:
    """As the folder's owner, who gets to the folders in `needs` even where those above them are closed."""
    owner = folder.stat()

    def become_owner() -> None:
        if os.geteuid() != owner.st_uid:
            reveal(needs)
            os.setgroups(os.getgrouplist(pwd.getpwuid(owner.st_uid).pw_name, owner.st_gid))
            os.setgid(owner.st_gid)
            os.setuid(owner.st_uid)

    with open(folder / "log", "a") as log:
        return subprocess.Popen(command, cwd=folder, stdout=log, stderr=log, preexec_fn=become_owner)


@contextmanager
def server(command: list, folder: Path, is_ready: Callable[[], bool]) -> Iterator[None]:
    process = launch(command, folder)
    try:
        wait_until(is_ready, process, folder)
        yield
    finally:
        stop(process)


def wait_until(is_ready: Callable[[], bool], process: subprocess.Popen, folder: Path, patience: int = PATIENCE) -> None:
    deadline = time.monotonic() + patience
    while not is_ready():
        if process.poll() is not None or time.monotonic() > deadline:
            fail(f"{Path(process.args[0]).name} did not start", folder)
        time.sleep(0.1)


def stop(process: subprocess.Popen, ending: int = signal.SIGINT) -> None:
    process.send_signal(ending)
    try:
        process.wait(PATIENCE)
    except subprocess.TimeoutExpired:
        process.kill()


def fail(fault: str, folder: Path) -> None:
    sys.exit(f"{fault}:\n{(folder / 'log').read_text()}")


def install(service: Service) -> Path:
    folder = TOOLCHAIN / "services" / service.name
    if service.packages:
        fetch = partial(fetch_from_conda_forge, folder, *service.packages)
        once(folder / "stamp", str(service.packages), f"fetching {service.name}", fetch)
    return folder


def once(stamp: Path, inputs: str, message: str, build: Callable[[], None]) -> None:
    with open(TOOLCHAIN / "lock", "w") as guard:
        fcntl.flock(guard, fcntl.LOCK_EX)
        stage(stamp, inputs, message, build)


def end_on_signals() -> None:
    """As on Ctrl-C, so that the servers are stopped then too."""
    for ending in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(ending, signal.default_int_handler)
