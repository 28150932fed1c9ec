"""Test loss and fit time with curves and pairs, beside straight lines, InterpretML's EBM and LightGBM.

    .venv/bin/python benchmarks/accuracy.py WORK_FOLDER [TABLE ...] [--peers]

TFX_LINEAR_BASELINE names the folder of tables.py, which writes the tables and their splits. Every table gets the same
settings. Our time is that of the Transform and Trainer steps, with their graphs and the export. EBM is slow, so the
peers' figures are read from accuracy_peers.json, and `--peers` measures and writes them anew. Only then do the times
compare on your machine.
"""

import argparse
import json
import runpy
import shutil
import statistics
import subprocess
import sys
from pathlib import Path
from typing import Any

from fits import HERE, peers_python, run
from runs import BASELINE, CURVES, judge

RECORDED = HERE / "accuracy_peers.json"
FREMTPL2_GOAL = 23.62


def ours(folder: Path, features: dict[str, str]) -> dict[str, float]:
    """The loss is the log loss, the RMSE, or 100 times the mean Poisson deviance."""
    shutil.rmtree(folder / "runs", ignore_errors=True)
    settings = [f"--set=features.{key}={value}" for key, value in features.items()]
    command = [Path(sys.executable).with_name("tfx-linear"), "run", folder / "spec.yaml", "--json", *settings]
    answer = json.loads(subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL).stdout)
    if not answer.get("metrics"):
        sys.exit(f"{folder.name} failed: {answer}")
    metrics, seconds = answer["metrics"], answer["seconds"]
    loss = metrics.get("log_loss") or 100 * metrics.get("deviance", 0) or metrics["rmse"]
    return {"loss": loss, "seconds": seconds["FeatureTransform"] + seconds["LinearTrainer"]}


def summarise(rows: dict[str, dict[str, Any]]) -> None:
    def ratios(key: str, other: str, of: dict[str, Any]) -> list[float]:
        return [row["ours"][key] / row[other][key] for row in of.values()]

    judge("worst loss against straight lines", max(ratios("loss", "straight", rows)), most=1.005, digits=3)
    if "fremtpl2_freq" in rows:
        judge("freMTPL2", rows["fremtpl2_freq"]["ours"]["loss"], most=FREMTPL2_GOAL, digits=3)
    if not (suite := {name: row for name, row in rows.items() if "ebm" in row}):
        return
    for peer in ("ebm", "lightgbm"):
        judge(f"loss against {peer}", statistics.geometric_mean(ratios("loss", peer, suite)), most=1, digits=3)
    judge("worst loss against ebm", max(ratios("loss", "ebm", suite)), most=1.04, digits=3)
    ours_seconds, ebm_seconds = (sum(row[side]["seconds"] for row in suite.values()) for side in ("ours", "ebm"))
    judge("time against ebm", ours_seconds / ebm_seconds, most=0.1, digits=3)
    judge("worst time against ebm", max(ratios("seconds", "ebm", suite)), most=1 / 3, digits=3)


def main() -> None:
    suite = runpy.run_path(str(BASELINE / "tables.py"))
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("tables", nargs="*", choices=list(suite["TABLES"]), metavar="TABLE")
    parser.add_argument("--peers", action="store_true")
    arguments = parser.parse_args()
    peers, rows = json.loads(RECORDED.read_text()), {}
    for name in arguments.tables or suite["TABLES"]:
        if not (folder := arguments.folder.resolve() / name).exists():
            suite["write"](suite["TABLES"][name], folder)
        if arguments.peers:
            peers[name] = run(peers_python("pandas", "lightgbm", "interpret-core"), "accuracy_peers.py", folder)
            RECORDED.write_text(json.dumps(peers, indent=1) + "\n")
        rows[name] = {"straight": ours(folder, {}), "ours": ours(folder, CURVES), **peers[name]}
        figures = (f"{side} {its['loss']:<9.6g}{its['seconds']:6.1f} s" for side, its in rows[name].items())
        print(f"{name:<16}{'   '.join(figures)}", flush=True)
    summarise(rows)


if __name__ == "__main__":
    main()
