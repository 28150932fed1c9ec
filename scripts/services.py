"""Install and start the servers that some tests need, run a command, and stop them: services.py COMMAND...

Each listens on loopback only, and keeps its data in a temporary folder. This file must run on any Python from 3.8.
"""

from __future__ import annotations

import fcntl
import os
import secrets
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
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


@contextmanager
def postgres(installed: Path, folder: Path) -> Iterator[str]:
    port, password, data = free_port(), secrets.token_hex(16), folder / "data"
    (folder / "password").write_text(password)
    if os.geteuid() == 0:  # PostgreSQL refuses root, and another user may not be let into the clone.
        installed = Path(shutil.copytree(installed, folder / "installed", symlinks=True))
        subprocess.run(["chown", "-R", f"{NOBODY}:{NOBODY}", folder], check=True)
    options = ["--username=tests", "--pwfile=password", "--auth=scram-sha-256", "--encoding=UTF8", "--locale=C"]
    if launch([installed / "bin/initdb", "--no-sync", *options, data], folder).wait():
        fail("initdb failed", folder)
    settings = [f"--listen_addresses={LOOPBACK}", f"--port={port}", "--unix_socket_directories=", "--fsync=off"]
    probe = [installed / "bin/pg_isready", "--quiet", f"--host={LOOPBACK}", f"--port={port}", "--username=tests"]
    with server([installed / "bin/postgres", "-D", data, *settings], folder, lambda: not subprocess.call(probe)):
        yield f"postgresql://tests:{password}@{LOOPBACK}:{port}/postgres"


SERVICES = [Service("postgres", ["postgresql=17"], postgres)]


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


def run_with(services: list[Service], command: list[str]) -> int:
    with ExitStack() as started:
        environment = dict(os.environ)
        for service in services:
            folder = Path(started.enter_context(tempfile.TemporaryDirectory(prefix=f"tfx-linear-{service.name}-")))
            address = started.enter_context(service.start(install(service), folder))
            environment[f"TFX_LINEAR_TEST_{service.name.upper()}"] = address
        process = subprocess.Popen(command, env=environment)
        started.callback(stop, process)
        return process.wait()


if __name__ == "__main__":
    for ending in (signal.SIGTERM, signal.SIGHUP):  # So that the servers are stopped then too.
        signal.signal(ending, signal.default_int_handler)
    try:
        sys.exit(run_with(SERVICES, sys.argv[1:]))
    except subprocess.CalledProcessError as error:
        sys.exit(f"The services' set-up stopped because {Path(error.cmd[0]).name} failed; run the command again.")
    except KeyboardInterrupt:
        sys.exit("Interrupted. The services have been stopped.")
