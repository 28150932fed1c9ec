"""The time of `compare`, for five variants by five folds on King County, beside that of one whole run.

    .venv/bin/python benchmarks/compare.py WORK_FOLDER [JOB ...]

TFX_LINEAR_BASELINE names the folder of tables.py, which writes the table and its split. Each command is a new process
with an empty output folder. Run it on an idle machine, or go by the CPU times.
"""

import resource
import runpy
import shutil
import subprocess
import sys
import time
from pathlib import Path

from runs import BASELINE, CURVES, judge

PENALTIES = "--vary=model.l2=[0.00001, 0.0001, 0.001, 0.01, 0.1]"
WITH_CURVES = [f"--set=features.{key}={value}" for key, value in CURVES.items()]
# The settings of both commands, and what `compare` varies.
JOBS = {
    "penalties": ([], PENALTIES),
    "buckets": ([], f"--vary=features.buckets=[{', '.join(f'{{lat: {count}}}' for count in (4, 8, 16, 32, 64))}]"),
    "curves": (WITH_CURVES, PENALTIES),
    "pairs": (WITH_CURVES, "--vary=features.pairs=[0, 2, 5, 10, auto]"),
}


def seconds(folder: Path, name: str, *options: str) -> tuple[float, float]:
    """By the clock, and of the CPU."""
    shutil.rmtree(folder / "runs", ignore_errors=True)
    command = [Path(sys.executable).with_name("tfx-linear"), name, folder / "spec.yaml", *options]
    started, before = time.perf_counter(), sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    if (result := subprocess.run(command, capture_output=True, text=True)).returncode:
        sys.exit(f"{name} failed:\n{result.stderr[-3000:]}")
    return time.perf_counter() - started, sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def main() -> None:
    if not (folder := Path(sys.argv[1]).resolve() / "king_county").exists():
        suite = runpy.run_path(str(BASELINE / "tables.py"))
        suite["write"](suite["TABLES"]["king_county"], folder)
    for job in sys.argv[2:] or JOBS:
        settings, varied = JOBS[job]
        run, compare = seconds(folder, "run", *settings), seconds(folder, "compare", *settings, varied)
        print("{:<10} run {:.1f} s (CPU {:.1f})   compare {:.1f} s (CPU {:.1f})".format(job, *run, *compare))
        judge("whole runs", compare[0] / run[0], most=4)
        judge("whole runs, by CPU time", compare[1] / run[1], most=4)


if __name__ == "__main__":
    main()
