"""PostgreSQL, with a password."""

from __future__ import annotations

import os
import secrets
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from service import LOOPBACK, NOBODY, Service, fail, free_port, launch, server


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


SERVICE = Service("postgres", ["postgresql=17"], postgres)
