"""Cold runs on one CSV file, in this process and on Flink: the seconds, and what the driver reads and holds.

Example: TFX_LINEAR_SERVICES=flink python3 scripts/services.py .venv/bin/python benchmarks flink 2000 1000000

The driver is the process of `tfx-linear run`. Its bytes are those of read calls, less what it read to start. They
leave out mapped files: the cells of a classifier's label, and a live model's row ids.
"""

import argparse
import json
import os
import subprocess
import time
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil
from harness.processes import ENVIRONMENT, Failed
from harness.project import Project
from reading import write_table

from tfx_linear.data.sources.source import CLOCK_TICK_SECONDS

# By the console's line that ends each.
STEPS = {
    "ingest": ["TableExampleGen"],
    "validate": ["TableStatisticsGen", "DataGate"],
    "train": ["FeatureTransform", "LinearTrainer"],
    "evaluate": ["LinearEvaluator"],
    "push": ["AtomicPusher"],
}
SETTINGS = ("model.l2=0.001", "train.memory=64MB")  # The fit streams, so that it does not hide the others' memory.


def peak_megabytes(process: psutil.Process) -> float:
    status = Path(f"/proc/{process.pid}/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) / 1000


def watch(project: Project) -> dict[str, tuple[float, float, float]]:
    """For each step: its seconds, and at its end the megabytes read so far and the peak of memory."""
    command = list(map(str, project.emptied().command("run", "--json", "--force")))
    seen, console = {}, []
    with psutil.Popen(command, env=ENVIRONMENT, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as run:
        for line in run.stderr:
            console.append(line)
            if (step := line.partition(" ")[0]) in STEPS and " ... " not in line:
                seen[step] = run.io_counters().read_chars / 1e6, peak_megabytes(run)
        answer = run.stdout.read()
    if run.returncode:
        raise Failed("".join(console))
    seconds = json.loads(answer)["seconds"]
    return {step: (sum(seconds[name] for name in names), *seen[step]) for step, names in STEPS.items()}


def show(rows: int, size: int, runner: str, steps: dict[str, tuple[float, float, float]], start: float) -> None:
    seconds, read, peaks = zip(*steps.values(), strict=True)
    read = [after - before for before, after in zip((start, *read), read, strict=False)]
    for name, figures in ("seconds", seconds), ("MB read", read), ("peak MB", peaks):
        cells = "".join(f"{figure:>10.1f}" for figure in figures)
        print(f"{rows:>11,}{size / 1e6:>8.0f}  {runner:<7}{name:<8}{cells}", flush=True)


def main(sizes: Sequence[int], runners: dict[str, list[str]]) -> None:
    print(f"{'rows':>11}{'MB':>8}  {'':<15}" + "".join(f"{step:>10}" for step in STEPS))
    with TemporaryDirectory() as name:
        (folder := Path(name)).chmod(0o755)  # For workers of another user.
        start = None
        for rows in sizes:
            write_table("table", rows, table := folder / "rows.csv")
            time.sleep(CLOCK_TICK_SECONDS)  # A newer file would be hashed twice.
            for runner, beam in runners.items():
                steps = watch(Project.of_table(table, folder / "output", *SETTINGS, f"beam={json.dumps(beam)}"))
                start = start or steps["ingest"][1]
                show(rows, table.stat().st_size, runner, steps, start)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("rows", type=int, nargs="*", default=[2000, 1_000_000], help="the first should be small")
    parser.add_argument("--only", choices=["local", "flink"])
    arguments = parser.parse_args()
    if not (options := os.environ.get("TFX_LINEAR_TEST_FLINK")):
        parser.error("there is no cluster. Start this under scripts/services.py, as in the example.")
    both = {"local": [], "flink": options.split()}
    main(arguments.rows, {name: beam for name, beam in both.items() if arguments.only in (None, name)})
