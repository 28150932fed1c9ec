"""A peer at its best. What a search finds is kept in the work folder, and deleting that file starts a new one."""

import json
import math
import signal
import subprocess
from collections.abc import Callable
from contextlib import ExitStack
from itertools import product
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

import numpy as np
from harness.processes import ENVIRONMENT, Failed, Measured, module, peers_python
from harness.race import Side, every_turn

from speed.fits.problems import PROBLEMS
from speed.peers.solvers import solvers

LONGEST_SECONDS = 120
KERAS_SETTINGS = [
    {"input": form, "jit_compile": jit, "steps_per_execution": steps}
    for form, jit, steps in product(("batches", "arrays"), (True, False), (32, 1024))
]


class TooSlow(Exception):
    pass


class Fitter(ExitStack):
    """A process that answers each request with a fit."""

    def __init__(self, command: list[str]) -> None:
        super().__init__()
        self._errors, pipe = self.enter_context(TemporaryFile("w+")), subprocess.PIPE  # noqa: SIM115
        self._process = subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=self._errors, env=ENVIRONMENT)
        self.enter_context(self._process)
        self.callback(self._process.kill)

    def fit(self, *request: Any) -> Measured:
        self._process.stdin.write(f"{json.dumps(request)}\n".encode())
        self._process.stdin.flush()
        if line := self._process.stdout.readline():
            answer = json.loads(line)
            return Measured(answer["seconds"], answer=answer)
        if self._process.wait() == -signal.SIGALRM:
            raise TooSlow
        self._errors.seek(0)
        raise Failed(f"{self._process.args} ended with {self._process.returncode}:\n{self._errors.read()[-3000:]}")


def best_solver(name: str, file: Path, memo: Path, target: Callable[[], float]) -> Side:
    """The fastest solver, at the loosest tolerance with which it reaches the target objective."""
    with ExitStack() as stack:
        fitters: dict[str, Fitter] = {}

        def fitter(solver: str) -> Fitter:
            if solver not in fitters:
                command = module("speed.peers.fitter", name, file, solver, python=peers_python("glum", "skglm"))
                fitters[solver] = stack.enter_context(Fitter(command))
            return fitters[solver]

        best = json.loads(memo.read_text()) if memo.exists() else {"objective": math.inf}
        if best["objective"] > target():
            memo.write_text(json.dumps(best := _search(name, file, target(), fitter)))
        yield from every_turn(lambda: fitter(best["solver"]).fit(best["tolerance"], 0))


def _search(name: str, file: Path, target: float, fitter: Callable[[str], Fitter]) -> dict[str, Any]:
    best: dict[str, Any] = {}
    for solver in solvers(PROBLEMS[name], np.load(file)):
        loser = solver.name
        try:
            for tolerance in solver.tolerances:
                found = fitter(solver.name).fit(tolerance, best.get("seconds", LONGEST_SECONDS)).answer
                if found["objective"] <= target:
                    loser, best = best.get("solver"), found | {"solver": solver.name, "tolerance": tolerance}
                    break
        except TooSlow:
            pass
        if loser:
            fitter(loser).close()
    if not best:
        raise Failed(f"no peer reached an objective of {target:.8g} in {LONGEST_SECONDS} s")
    return best


def best_keras(name: str, file: Path, memo: Path) -> Side:
    """With the setting that is fastest in a short trial."""
    with Fitter(module("speed.peers.keras_fitter", name, file)) as fitter:
        if not memo.exists():
            memo.write_text(json.dumps(min(KERAS_SETTINGS, key=lambda setting: fitter.fit(setting, True).seconds)))
        yield from every_turn(lambda: fitter.fit(json.loads(memo.read_text()), False))
