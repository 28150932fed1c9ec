"""Cold runs on one CSV file, in this process and on Flink: the seconds, and what the driver reads and holds.

Example: TFX_LINEAR_SERVICES=flink python3 scripts/services.py .venv/bin/python benchmarks flink 2000 1000000

The driver is `tfx-linear run` with its children, and `ingest` includes its start. Its bytes are those of read calls, so
they leave out mapped files: the cells of a classifier's label, and a live model's row ids.
"""

import argparse
import json
import os
import subprocess
import time
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import psutil
from harness.processes import ENVIRONMENT, Failed
from harness.project import Project
from reading import write_table

from tfx_linear.data.sources.source import CLOCK_TICK_SECONDS

STEPS = ("ingest", "validate", "train", "evaluate", "push")  # Each ends with its line on the console.
FIGURES = ("seconds", "CPU s", "MB read", "peak MB")
SETTINGS = ("model.l2=0.001", "train.memory=64MB")  # The fit streams, so that it does not hide the others' memory.


def peak_megabytes(process: psutil.Process) -> float:
    status = Path(f"/proc/{process.pid}/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) / 1000


def watch(project: Project) -> np.ndarray:
    """A row for each of the figures, and a column for each step."""
    command = list(map(str, project.emptied().command("run", "--force")))
    seen, console = {"start": (time.perf_counter(), 0, 0, 0)}, []
    with psutil.Popen(command, env=ENVIRONMENT, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as run:
        for line in run.stdout:
            console.append(line)
            if (step := line.partition(" ")[0]) in STEPS and " ... " not in line:
                read = run.io_counters().read_chars / 1e6
                seen[step] = time.perf_counter(), sum(run.cpu_times()[:4]), read, peak_megabytes(run)
    if run.returncode:
        raise Failed("".join(console))
    so_far = np.transpose(list(seen.values()))
    return np.vstack([np.diff(so_far[:-1]), so_far[-1, 1:]])


def main(sizes: Sequence[int], runners: dict[str, list[str]]) -> None:
    print(f"{'rows':>11}{'MB':>8}{'':<17}" + "".join(f"{step:>10}" for step in STEPS))
    with TemporaryDirectory() as name:
        (folder := Path(name)).chmod(0o755)  # For workers of another user.
        for rows in sizes:
            write_table("table", rows, table := folder / "rows.csv")
            time.sleep(CLOCK_TICK_SECONDS)  # A newer file would be hashed twice.
            for runner, beam in runners.items():
                project = Project.of_table(table, folder / "output", *SETTINGS, f"beam={json.dumps(beam)}")
                for figure, values in zip(FIGURES, watch(project), strict=True):
                    cells = "".join(f"{value:>10.1f}" for value in values)
                    print(f"{rows:>11,}{table.stat().st_size / 1e6:>8.0f}  {runner:<7}{figure:<8}{cells}", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("rows", type=int, nargs="*", default=[2000, 1_000_000])
    parser.add_argument("--only", choices=["local", "flink"])
    arguments = parser.parse_args()
    if not (options := os.environ.get("TFX_LINEAR_TEST_FLINK")):
        parser.error("there is no cluster. Start this under scripts/services.py, as in the example.")
    both = {"local": [], "flink": options.split()}
    main(arguments.rows, {name: beam for name, beam in both.items() if arguments.only in (None, name)})
