"""Times our fits beside scikit-learn, glum and LIBLINEAR, to the same objective.

    .venv/bin/python benchmarks/fits.py [PROBLEM ...] [--baseline FOLDER] [--repeats N]

The peers get a venv of their own, in benchmarks/.peers. Every fit runs in a new process. Our time is the whole call
of `fit`, tracing included. A peer's is that of its best solver, at the loosest tolerance that comes within the
problem's tolerance of our objective. Each side's time is the median of its repeats.
The `claims` problems read freMTPL2 from the folder in TFX_LINEAR_REFERENCE_DATA, and are skipped without it.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from fits_problems import PROBLEMS, REFERENCE_DATA, features

HERE = Path(__file__).resolve().parent
PEERS = HERE / ".peers"
# These would hold OpenBLAS to the kernels of an older processor.
HANDICAPS = ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")


def peers_python(*packages: str) -> Path:
    python, uv = PEERS / "bin" / "python", HERE.parent / ".toolchain" / "installers" / "bin" / "uv"
    if not python.exists():
        subprocess.run([uv, "venv", "--quiet", "--clear", "--python", sys.executable, PEERS], check=True)
    subprocess.run([uv, "pip", "install", "--quiet", "--python", python, "scikit-learn", *packages], check=True)
    return python


def run(python: str | Path, script: str, *arguments: object) -> Any:
    environment = {name: value for name, value in os.environ.items() if name not in HANDICAPS}
    command = [python, HERE / script, *map(str, arguments)]
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stderr)
    return json.loads(done.stdout)


def median(runs: list[dict[str, Any]]) -> dict[str, Any]:
    return sorted(runs, key=lambda result: result["seconds"])[len(runs) // 2]


def spread(runs: list[dict[str, Any]]) -> str:
    return f"{median(runs)['seconds']:.2f} s ({', '.join(f'{result["seconds"]:.2f}' for result in runs)})"


def compare(name: str, path: Path, repeats: int) -> bool:
    problem, ours = PROBLEMS[name], [run(sys.executable, "fits_ours.py", name, path)]
    objective = ours[0]["objective"]
    best = run(peers_python("glum"), "fits_peers.py", name, path, objective * (1 + problem.tolerance))
    if not best:
        print(f"{name}: no peer reached our objective of {objective:.8g}; we took {spread(ours)}")
        return ours[0]["converged"]
    theirs = [best]
    for _ in range(repeats - 1):  # In turns, so that a busy spell hits both sides.
        ours.append(run(sys.executable, "fits_ours.py", name, path))
        theirs.append(run(peers_python("glum"), "fits_peers.py", name, path, best["solver"], best["tol"]))
    ratio = median(theirs)["seconds"] / median(ours)["seconds"]
    exact = ours[0]["converged"] and objective <= best["objective"] * (1 + problem.tolerance)
    goal = f", for a goal of {problem.goal:g}" if problem.goal else ""
    print(f"{name}: {ratio:.2f} times as fast{goal}{'' if exact else '; NOT EXACT'}")
    print(f"  ours    {spread(ours)}, objective {objective:.8g}, {ours[0]['iterations']} iterations")
    print(f"  theirs  {spread(theirs)}, objective {best['objective']:.8g}, {best['solver']}, tol {best['tol']:g}")
    if name.startswith("mnist"):
        auto = run(sys.executable, "fits_ours.py", name, path, "auto")
        fits = auto["seconds"] / median(ours)["seconds"]
        print(f"  l2: auto  {auto['seconds']:.2f} s, or {fits:.1f} single fits; it chose {auto['l2']:g}")
    return exact and ratio >= problem.goal


def report_pass(name: str, path: Path) -> None:
    one = run(sys.executable, "fits_ours.py", name, path, "pass")
    print(
        f"  a pass  {one['seconds'] * 1e3:.0f} ms: it reads {one['bytes_per_second'] / 1e9:.1f} of the machine's "
        f"{one['machine_bytes_per_second'] / 1e9:.1f} GB/s, and computes {one['flops'] / 1e9:.0f} of its "
        f"{one['machine_flops'] / 1e9:.0f} GFLOP/s",
        flush=True,
    )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("problems", nargs="*", choices=PROBLEMS, help="default: all")
    default = os.environ.get("TFX_LINEAR_BASELINE", HERE.parents[1] / "shared" / "baseline")
    parser.add_argument("--baseline", type=Path, default=default, help="the folder with make_table.py")
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    met = []
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "features.npz")
        for name in options.problems or PROBLEMS:
            if name.startswith("claims") and REFERENCE_DATA not in os.environ:
                print(f"{name}: skipped, because {REFERENCE_DATA} is not set")
                continue
            np.savez(path, **features(name, options.baseline))
            met.append(compare(name, path, options.repeats))
            report_pass(name, path)
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
