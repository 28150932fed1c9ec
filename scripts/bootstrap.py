"""Build .venv from the lock file, with nothing but python3 on the machine.

Each stage ends by writing a stamp of its inputs. So an interrupted set-up is finished by the
next call, and a changed lock file is noticed. A finished set-up is only read, so it serves
users who cannot write to the clone. This file must run on any Python from 3.8.
"""

from __future__ import annotations

import hashlib
import importlib.util
import os
import platform
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Callable

ROOT = Path(__file__).resolve().parent.parent
VENV = ROOT / ".venv"
TOOLCHAIN = ROOT / ".toolchain"
INSTALLERS = TOOLCHAIN / "installers"
RUNTIME = TOOLCHAIN / "python"
COMPILER = TOOLCHAIN / "compiler"
SYSROOT = "sysroot_linux-64=2.39"
UV = [INSTALLERS / "bin/uv", "--quiet"]
INSTALLER_PACKAGES = ["uv==0.14.0", "py-rattler==0.30.0"]
# TFDV's and ML Metadata's wheels are built against this glibc.
WHEEL_GLIBC = (2, 39)
OLDEST_GLIBC = (2, 28)

INSTALL_FROM_CONDA_FORGE = """
import asyncio, os, signal, sys
from pathlib import Path
signal.signal(signal.SIGINT, signal.SIG_DFL)
import rattler

async def main(prefix, cache, *specs):
    gateway = rattler.Gateway(cache_dir=Path(cache))
    present = rattler.VirtualPackage.detect()
    records = await rattler.solve(["conda-forge"], specs, gateway=gateway, virtual_packages=present)
    await rattler.install(records, prefix, cache_dir=Path(cache), show_progress=False)

asyncio.run(main(*sys.argv[1:]))
os._exit(0)  # rattler's threads can crash an interpreter that is shutting down.
"""


def glibc_version() -> tuple[int, ...]:
    """The system's. The running Python may have brought its own, as the one in .venv does."""
    getconf = shutil.which("getconf", path=os.defpath)
    words = getconf and subprocess.run([getconf, "GNU_LIBC_VERSION"], capture_output=True, text=True).stdout.split()
    name, version = words or platform.libc_ver()
    return tuple(int(part) for part in version.split(".")[:2]) if name == "glibc" else ()


def platform_fault(system: str, machine: str, glibc: tuple[int, ...]) -> str | None:
    if (system, machine) == ("Linux", "x86_64") and glibc >= OLDEST_GLIBC:
        return None
    library = "glibc " + ".".join(map(str, glibc)) if glibc else "no glibc"
    return (
        "tfx-linear needs Linux on x86_64 with glibc 2.28 or newer, as TFX does, "
        f"and this is {system} on {machine} with {library}."
    )


def run(*command: object, **environment: str) -> None:
    # Standard output belongs to the command that the user asked for.
    subprocess.run([str(part) for part in command], check=True, stdout=sys.stderr, env={**os.environ, **environment})


def digest(inputs: str) -> str:
    return hashlib.sha256(f"{ROOT}\n{inputs}".encode()).hexdigest()


def is_finished(stamp: Path, inputs: str) -> bool:
    try:
        return stamp.read_text() == digest(inputs)
    except FileNotFoundError:
        return False


def stage(stamp: Path, inputs: str, message: str, build: Callable[[], None]) -> None:
    """Run `build` unless it has already finished for these inputs."""
    if is_finished(stamp, inputs):
        return
    print(f"set-up     {message}", file=sys.stderr, flush=True)
    stamp.unlink(missing_ok=True)
    build()
    stamp.write_text(digest(inputs))


def fetch_installers() -> None:
    shutil.rmtree(INSTALLERS, ignore_errors=True)
    python = Path(sys.executable)
    if not importlib.util.find_spec("pip"):
        if not importlib.util.find_spec("ensurepip"):
            sys.exit("This python3 comes without pip and venv: install your system's python3-venv package.")
        run(python, "-m", "venv", "--clear", TOOLCHAIN / "pip")
        python = TOOLCHAIN / "pip/bin/python"
    run(python, "-m", "pip", "install", "-qq", "--target", INSTALLERS, *INSTALLER_PACKAGES)


def fetch_from_conda_forge(folder: Path, *packages: str) -> None:
    cache = TOOLCHAIN / "downloads"
    shutil.rmtree(folder, ignore_errors=True)
    run(sys.executable, "-c", INSTALL_FROM_CONDA_FORGE, folder, cache, *packages, PYTHONPATH=str(INSTALLERS))
    shutil.rmtree(cache)


def fetch_python(own_glibc: bool) -> None:
    shutil.rmtree(VENV, ignore_errors=True)
    fetch_from_conda_forge(RUNTIME, "python=3.12", "libstdcxx", *([SYSROOT, "patchelf"] if own_glibc else []))
    if own_glibc:
        use_own_glibc()


def use_own_glibc() -> None:
    libraries = RUNTIME / "x86_64-conda-linux-gnu/sysroot/lib64"
    patchelf, python, patched = (RUNTIME / "bin" / name for name in ("patchelf", "python3.12", "patched"))
    shutil.copy2(python, patched)
    run(patchelf, "--set-interpreter", libraries / "ld-linux-x86-64.so.2", patched)
    run(patchelf, "--force-rpath", "--set-rpath", f"{libraries}:{RUNTIME / 'lib'}", patched)
    # A wheel with a search path of its own, as ML Metadata's, would otherwise find the system's older copies first.
    for library in ("libstdc++.so.6", "libgcc_s.so.1", "librt.so.1", "libresolv.so.2"):
        run(patchelf, "--add-needed", library, patched)
    patched.replace(python)


def install_packages(lock: Path) -> None:
    shutil.rmtree(VENV, ignore_errors=True)
    run(*UV, "venv", "--python", RUNTIME / "bin/python3.12", VENV)
    compilers = {}
    if not shutil.which("g++"):  # TFDV needs pyfarmhash, which comes as C++ source.
        fetch_from_conda_forge(COMPILER, "gxx_linux-64", SYSROOT)
        gcc, gxx = (COMPILER / f"bin/x86_64-conda-linux-gnu-{name}" for name in ("gcc", "g++"))
        compilers = {
            "CC": f'"{gcc}"',
            "CXX": f'"{gxx}"',
            "LDSHARED": f'"{gcc}" -shared',
            "LDCXXSHARED": f'"{gxx}" -shared',
        }
    # Without bytecode, TFX takes twice as long to import.
    run(*UV, "pip", "sync", "--python", VENV, "--compile-bytecode", lock, **compilers)
    shutil.rmtree(COMPILER, ignore_errors=True)


def install_project() -> None:
    run(*UV, "pip", "install", "--python", VENV, "--no-deps", "--no-build-isolation", "--reinstall", "--editable", ROOT)


def lock_file(nvidia_driver: Path = Path("/proc/driver/nvidia/version")) -> Path:
    return ROOT / ("requirements-gpu.lock" if nvidia_driver.exists() else "requirements.lock")


def stages() -> list[tuple[Path, str, str, Callable[[], None]]]:
    own_glibc = glibc_version() < WHEEL_GLIBC
    lock = lock_file()
    project = "".join((ROOT / name).read_text() for name in ("pyproject.toml", "setup.py"))
    return [
        (INSTALLERS / "stamp", str(INSTALLER_PACKAGES), "fetching uv and rattler", fetch_installers),
        (RUNTIME / "stamp", str(own_glibc), "fetching Python 3.12", lambda: fetch_python(own_glibc)),
        (VENV / "stamp", lock.read_text(), f"installing {lock.name} into .venv", lambda: install_packages(lock)),
        (VENV / "project-stamp", project, "installing tfx-linear", install_project),
    ]


def main() -> None:
    fault = platform_fault(platform.system(), platform.machine(), glibc_version())
    if fault:
        sys.exit(fault)
    import fcntl  # After the check: Windows has no such module.

    if all(is_finished(stamp, inputs) for stamp, inputs, _, _ in stages()):
        return
    TOOLCHAIN.mkdir(exist_ok=True)
    with open(TOOLCHAIN / "lock", "w") as guard:
        fcntl.flock(guard, fcntl.LOCK_EX)
        for arguments in stages():
            stage(*arguments)


if __name__ == "__main__":
    try:
        main()
    except subprocess.CalledProcessError as error:
        sys.exit(f"The set-up stopped because {Path(error.cmd[0]).name} failed; run the command again to finish it.")
    except OSError as error:
        sys.exit(
            f"The set-up in {ROOT} is unfinished, out of date or unreadable, and this user cannot finish it: "
            f"{error.strerror} ({error.filename or ROOT}).\n"
            f"Run `{ROOT}/scripts/tfx-linear --help` as the clone's owner. Other users then need only read the clone."
        )
    except KeyboardInterrupt:
        sys.exit("The set-up was interrupted; run the command again to finish it.")
