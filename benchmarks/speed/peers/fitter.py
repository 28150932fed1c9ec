"""One peer's solver, kept warm. Usage: speed.peers.fitter PROBLEM FILE SOLVER

For each line of input, a tolerance and a limit in seconds, it fits anew and prints a line of JSON.
Past the limit the process dies, which stops compiled code too.
"""

import json
import signal
import sys
import time
import warnings
from importlib.metadata import packages_distributions, version

import numpy as np
from inputs.features import Arrays

from speed.fits.problems import PROBLEMS, objective
from speed.peers.solvers import Solver, solvers

WARM_UP_ROWS = 500


def warm_up(solver: Solver, data: Arrays) -> None:
    """A few steps on a few rows, so that neither compiling nor late imports are timed."""
    features = solver.features({name: array[:WARM_UP_ROWS] for name, array in data.items()})
    features = features[:, :WARM_UP_ROWS] if "words" in data else features
    solver.make(1e-9).set_params(max_iter=2).fit(features, data["label"][:WARM_UP_ROWS])


def main(problem_name: str, file: str, name: str) -> None:
    warnings.simplefilter("ignore")
    problem, data = PROBLEMS[problem_name], dict(np.load(file))
    (solver,) = (solver for solver in solvers(problem, data) if solver.name == name)
    features, weights = solver.features(data), {"sample_weight": data["weight"]} if "weight" in data else {}
    release = version(packages_distributions()[solver.estimator.split(":")[0].split(".")[0]][0])
    warm_up(solver, data)
    for tolerance, limit in map(json.loads, sys.stdin):
        estimator = solver.make(tolerance)
        signal.setitimer(signal.ITIMER_REAL, limit)
        start = time.perf_counter()
        estimator.fit(features, data["label"], **weights)
        seconds = time.perf_counter() - start
        signal.setitimer(signal.ITIMER_REAL, 0)
        reached = objective(problem, data, np.atleast_2d(estimator.coef_).T, estimator.intercept_)
        about = f"{name}, release {release}, tolerance {tolerance:g}"
        print(json.dumps({"seconds": seconds, "objective": reached, "about": about}), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
