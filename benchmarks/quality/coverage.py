"""The share of test labels that `model.interval: 0.9` covers, in all and in each fifth of the predictions.

Usage: python benchmarks quality.coverage

The public tables are in the folder that TFX_LINEAR_REFERENCE_DATA names, and are split as for `quality.accuracy`.
"""

import json
from pathlib import Path

import numpy as np
import pandas as pd
from harness.goals import Figure
from harness.processes import measure
from harness.project import CURVES, Project
from harness.work import Work
from inputs import public

SKEWED = "skewed"
CASES = [
    ("housing", "linear"),
    ("king_county", "linear"),
    ("king_county", "gamma"),
    (SKEWED, "linear"),
    ("bike", "poisson"),
    ("bemtpl97", "poisson"),
]


def write_skewed(folder: Path) -> None:
    """20,000 rows whose noise is log-normal, and grows with the first column."""
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.uniform(0, 10, (20_000, 3)), columns=["a", "b", "c"])
    table["y"] = table @ [3, 1, -1] + (1 + table.a / 5) * random.lognormal(size=len(table))
    table[:16_000].to_csv(folder / "train.csv", index=False)
    table[16_000:].to_csv(folder / "test.csv", index=False)
    data = {"path": "train.csv", "test_path": "test.csv", "label": "y"}
    (folder / "spec.yaml").write_text(json.dumps({"data": data, "model": {"type": "linear"}}))


def coverage(spec: Path, *settings: str) -> tuple[float, pd.Series]:
    project, test = Project(spec, spec.with_name("output"), settings), spec.with_name("test.csv")
    project.cold_run()
    measure(*project.command("predict", test, "--output", predictions := spec.with_name("predictions.csv")))
    ends, label = pd.read_csv(predictions), pd.read_csv(test)[json.loads(spec.read_text())["data"]["label"]]
    is_covered = label.between(ends.low, ends.high)
    return is_covered.mean(), is_covered.groupby(pd.qcut(ends.prediction, 5), observed=True).mean()


if __name__ == "__main__":
    for name, model in CASES:
        spec = Work().made(name, write_skewed) / "spec.yaml" if name == SKEWED else public.project(Work(), name)
        # A whole number is in or out as a whole, so counts have no upper bound.
        most = np.inf if model == "poisson" else 0.915
        for terms, settings in {"straight lines": (), "curves and pairs": CURVES}.items():
            overall, fifths = coverage(spec, f"model.type={model}", "model.interval=0.9", *settings)
            figure = Figure(overall, "covered", least=0.885, most=most, digits=3)
            print(f"{name}, {model}, {terms}: {figure}; fifths {fifths.min():.3f} to {fifths.max():.3f}", flush=True)
