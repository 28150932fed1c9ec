"""The commands of both sides, and what one run of a command took."""

import json
import os
import shlex
import subprocess
import sys
from collections.abc import Container
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

BENCHMARKS = Path(__file__).resolve().parents[1]
REPOSITORY = BENCHMARKS.parent
TFX_LINEAR = Path(sys.executable).with_name("tfx-linear")
# These would hold OpenBLAS to the kernels of an older processor.
_HANDICAPS = ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")
ENVIRONMENT = {name: value for name, value in os.environ.items() if name not in _HANDICAPS}


class Failed(SystemExit):
    """There is no figure to report."""


@dataclass(frozen=True)
class Measured:
    seconds: float
    gigabytes: float = 0
    answer: dict[str, Any] = field(default_factory=dict)  # The last line of its output, if that is a JSON object.


def module(name: str, *arguments: object, python: Path | str = sys.executable) -> list[str]:
    """The command that runs a module of the benchmarks."""
    return list(map(str, [python, BENCHMARKS, name, *arguments]))


@cache
def peers_python(*packages: str) -> Path:
    """Peers have a venv of their own, so that our lock does not hold them to older releases."""
    venv, uv = BENCHMARKS / ".peers", REPOSITORY / ".toolchain/installers/bin/uv"
    if not (python := venv / "bin/python").exists():
        subprocess.run([uv, "venv", "--quiet", "--clear", "--python", sys.executable, venv], check=True)
    shared = ("scikit-learn", "pandas", "pyarrow")
    subprocess.run([uv, "pip", "install", "--quiet", "--python", python, *shared, *packages], check=True)
    return python


def measure(*command: object, exit_codes: Container[int] = (0,)) -> Measured:
    done = subprocess.run(module("harness.stopwatch", *command), env=ENVIRONMENT, capture_output=True, text=True)
    if done.returncode not in exit_codes:
        raise Failed(f"{shlex.join(map(str, command))}\n{done.stdout[-1000:]}{done.stderr[-3000:]}")
    *_, last, figures = ["", *done.stdout.splitlines()]
    return Measured(**json.loads(figures), answer=json.loads(last) if last.startswith("{") else {})
