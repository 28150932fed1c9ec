"""Whole runs, each a new process, beside stock TFX and a plain script.

Usage: .venv/bin/python benchmarks/runs.py WORK_FOLDER [JOB...]
TFX_LINEAR_BASELINE names the folder of stock_pipeline.py and make_table.py. Run it on an idle machine.
"""

import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from runs_inputs import Inputs

HERE = Path(__file__).resolve().parent
BASELINE = Path(os.environ.get("TFX_LINEAR_BASELINE", HERE.parent.parent / "shared/baseline")).resolve()
TABLE_MODEL = {"type": "logistic", "l2": 1e-5}
CURVES = {"curves": "auto", "pairs": "auto"}
REPEATS = 3  # Of the jobs that are judged by another job of ours.
JOBS = ("iris", "mnist", "small", "million", "large", "wide", "many_values", "new_day", "curves")


@dataclass(frozen=True)
class Measured:
    seconds: float
    gigabytes: float
    answer: dict[str, Any]

    @property
    def accuracy(self) -> float:
        return self.answer.get("metrics", self.answer)["accuracy"]


def measure(title: str, *command: object) -> Measured:
    with (
        tempfile.TemporaryFile("w+") as out,
        tempfile.TemporaryFile("w+") as errors,
        tempfile.NamedTemporaryFile("r") as peak,
    ):
        # A child's peak starts at its parent's, so a small process stands between.
        launcher = (
            "import resource, subprocess, sys; code = subprocess.call(sys.argv[2:]); "
            "open(sys.argv[1], 'w').write(str(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)); sys.exit(code)"
        )
        started = time.perf_counter()
        code = subprocess.call(
            [sys.executable, "-S", "-c", launcher, peak.name, *map(str, command)], stdout=out, stderr=errors
        )
        seconds = time.perf_counter() - started
        out.seek(0)
        errors.seek(0)
        if code:
            sys.exit(f"{title} failed:\n{errors.read()[-3000:]}")
        result = Measured(seconds, int(peak.read()) * 1024 / 1e9, json.loads(out.read().splitlines()[-1]))
    steps = ", ".join(
        f"{name} {value:.1f}" for name, value in result.answer.get("seconds", {}).items() if value >= 0.05
    )
    print(
        f"{title:<26}{seconds:7.1f} s {result.gigabytes:5.2f} GB  accuracy {result.accuracy:.4f}  {steps}", flush=True
    )
    return result


def judge(claim: str, value: float, least: float = 0, most: float = float("inf"), digits: int = 2) -> None:
    target = f"at least {least:g}" if least else f"at most {most:g}"
    print(f"  {claim}: {value:.{digits}f} ({target}: {'met' if least <= value <= most else 'MISSED'})", flush=True)


@dataclass(frozen=True)
class Benchmark:
    inputs: Inputs

    def ours(self, title: str, data: Path | str, model: dict[str, Any], fresh: bool = True, **more: Any) -> Measured:
        spec, output = self.inputs.folder / "ours.yaml", self.inputs.folder / "output"
        if fresh:
            shutil.rmtree(output, ignore_errors=True)
        source = {"dataset": data} if isinstance(data, str) else {"path": str(data), "label": "y"}
        spec.write_text(json.dumps({"data": source, "model": model, "output": str(output), **more}))
        return measure(title, Path(sys.executable).with_name("tfx-linear"), "run", spec, "--json")

    def against_stock(self, ours: Measured, data: Path, classes: int, epochs: int, target: float) -> None:
        output = self.inputs.folder / "stock"
        shutil.rmtree(output, ignore_errors=True)
        command = [sys.executable, BASELINE / "stock_pipeline.py", data, "y", classes, epochs, output]
        judge("times as fast as stock TFX", measure("  stock TFX", *command).seconds / ours.seconds, least=target)

    def against_script(self, ours: Measured, data: Path, l2: float) -> None:
        script = measure("  plain script", sys.executable, HERE / "runs_script.py", data / "rows.csv", l2)
        print(f"  times the script's time: {ours.seconds / script.seconds:.2f}")

    def iris(self) -> None:
        model = {"type": "softmax", "l2": 0.001}
        ours = self.ours("iris", data := self.inputs.iris(), model)
        again = self.ours("  unchanged", data, model, fresh=False)
        judge("share of the first run's time", again.seconds / ours.seconds, most=0.1)
        self.against_stock(ours, data, 3, 100, 1.3)
        self.against_script(ours, data, 0.001)

    def mnist(self) -> None:
        records = self.inputs.mnist_records()
        self.against_stock(self.ours("MNIST", "mnist", {"type": "softmax", "l2": 1e-4}), records, 10, 2, 2)

    def small(self) -> None:
        ours = self.ours("200,000 rows", data := self.inputs.table(200_000), TABLE_MODEL)
        self.against_stock(ours, data, 2, 2, 5)
        self.against_script(ours, data, 1e-5)

    def million(self) -> None:
        ours = self._a_million()
        judge("GB", ours.gigabytes, most=3)
        self.against_stock(ours, self.inputs.table(1_000_000), 2, 2, 15)
        self.against_script(ours, self.inputs.table(1_000_000), 1e-5)

    def large(self) -> None:
        unit = self._a_million().seconds
        ours = self.ours("10,000,000 rows", self.inputs.table(10_000_000), TABLE_MODEL, train={"memory": "1GB"})
        judge("times the time of a million", ours.seconds / unit, most=11)
        judge("GB", ours.gigabytes, most=4)

    def wide(self) -> None:
        self._at_most_twice_a_million("2,000 columns", self.inputs.wide(), {"type": "logistic", "l2": 0.001})

    def many_values(self) -> None:
        self._at_most_twice_a_million("100,000 values", self.inputs.many_values(), TABLE_MODEL)

    def curves(self) -> None:
        """With the default penalty. The bent table gives the search something to find."""
        model, seconds = {"type": "logistic"}, []
        for title, data in (
            ("1,000,000 rows", self.inputs.table(1_000_000)),
            ("the same, bent", self.inputs.bent(1_000_000)),
        ):
            straight, ours = (
                self.ours(title, data, model),
                self.ours("  curves and pairs", data, model, features=CURVES),
            )
            judge("times the time of straight lines", ours.seconds / straight.seconds, most=3)
            judge("GB", ours.gigabytes, most=3)
            seconds.append(ours.seconds)
        more = self.ours("3,000,000 rows, bent", self.inputs.bent(3_000_000), model, features=CURVES)
        judge("times the time of a million", more.seconds / seconds[-1], most=3.3)
        straight = self.ours("500 columns, bent", data := self.inputs.wide_and_bent(), model)
        ours = self.ours("  curves and pairs", data, model, features=CURVES)
        judge("times the time of straight lines", ours.seconds / straight.seconds, most=3)

    def new_day(self) -> None:
        judge(
            "share of the cold run's time", statistics.median(self._new_day_share() for _ in range(REPEATS)), most=0.6
        )

    def _new_day_share(self) -> float:
        cold = self.ours("30 files, cold", days := self.inputs.days(), TABLE_MODEL)
        hidden = (days / "day30.csv").rename(days / ".day30.csv")
        try:
            self.ours("  29 files, cold", days, TABLE_MODEL)
        finally:
            hidden.rename(days / "day30.csv")
        return self.ours("  the 30th arrives", days, TABLE_MODEL, fresh=False).seconds / cold.seconds

    def _at_most_twice_a_million(self, title: str, data: Path, model: dict[str, Any]) -> None:
        """In turns, so that a busy spell hits both sides."""
        ratios = [self.ours(title, data, model).seconds / self._a_million().seconds for _ in range(REPEATS)]
        judge("times the time of a million", statistics.median(ratios), most=2)

    def _a_million(self) -> Measured:
        return self.ours("1,000,000 rows", self.inputs.table(1_000_000), TABLE_MODEL)


if __name__ == "__main__":
    if len(sys.argv) < 2 or not set(sys.argv[2:]) <= set(JOBS):
        sys.exit(f"{__doc__}Jobs: {', '.join(JOBS)}")
    benchmark = Benchmark(Inputs(Path(sys.argv[1]).resolve(), BASELINE))
    for job in sys.argv[2:] or JOBS:
        getattr(benchmark, job)()
