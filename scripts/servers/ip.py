"""iproute2's `ip`, with which tests make their own hosts. Its address is the program's path, or empty without one."""

from __future__ import annotations

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from bootstrap import run
from service import Service


@contextmanager
def ip(_: Path, folder: Path) -> Iterator[str]:
    found = shutil.which("ip", path=f"{os.environ['PATH']}:/usr/sbin:/sbin")
    yield found or (str(unpack_from_debian(folder)) if shutil.which("apt-get") and os.geteuid() == 0 else "")


def unpack_from_debian(folder: Path) -> Path:
    """With the libraries that the system lacks, and without installing anything. conda-forge has no iproute2."""
    folder.chmod(0o755)  # apt downloads as a user of its own.
    for name in ("lists", "archives"):
        (folder / name / "partial").mkdir(parents=True)
    apt = ["apt-get", "-qq", f"-oDir::State::Lists={folder}/lists", f"-oDir::Cache={folder}"]
    run(*apt, "update")
    run(*apt, "install", "--download-only", "--reinstall", "--no-install-recommends", "iproute2")
    for package in folder.glob("archives/*.deb"):
        run("dpkg-deb", "--extract", package, folder / "root")
    libraries = ":".join(map(str, folder.glob("root/**/lib/*-linux-gnu")))
    program, wrapper = next(folder.glob("root/**/bin/ip")), folder / "ip"
    wrapper.write_text(f'#!/bin/sh\nLD_LIBRARY_PATH="{libraries}" exec "{program}" "$@"\n')
    wrapper.chmod(0o755)
    return wrapper


SERVICE = Service("ip", [], ip)
