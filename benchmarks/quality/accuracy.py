"""Test loss and fit time with curves and pairs, beside straight lines, InterpretML's EBM and LightGBM.

Usage: python benchmarks quality.accuracy [TABLE ...] [--peers]

The tables are in the folder that TFX_LINEAR_REFERENCE_DATA names. Every table gets the same settings. Our time is that
of the Transform and Trainer steps, with the export. EBM is slow, so the peers' figures are read from
accuracy_peers.json, and `--peers` measures and writes them anew. Only then do the times compare on your machine.
"""

import argparse
import json
import statistics
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from harness.goals import Figure
from harness.processes import measure, module, peers_python
from harness.project import CURVES, Project
from harness.work import Work
from inputs import public

RECORDED = Path(__file__).with_name("accuracy_peers.json")
FREMTPL2_GOAL = 23.62


def ours(spec: Path, *settings: str) -> dict[str, float]:
    """The loss is the log loss, the RMSE, or 100 times the mean Poisson deviance."""
    answer = Project(spec, spec.with_name("output"), settings).cold_run().answer
    metrics, seconds = answer["metrics"], answer["seconds"]
    loss = metrics.get("log_loss") or 100 * metrics.get("deviance", 0) or metrics["rmse"]
    return {"loss": loss, "seconds": seconds["FeatureTransform"] + seconds["LinearTrainer"]}


def figures(rows: dict[str, dict[str, Any]]) -> Iterator[Figure]:
    def ratios(key: str, other: str, of: dict[str, Any]) -> list[float]:
        return [row["ours"][key] / row[other][key] for row in of.values()]

    yield Figure(max(ratios("loss", "straight", rows)), "of straight lines' loss, at worst", most=1.005, digits=3)
    if "fremtpl2_freq" in rows:
        yield Figure(rows["fremtpl2_freq"]["ours"]["loss"], "on freMTPL2", most=FREMTPL2_GOAL, digits=3)
    if not (suite := {name: row for name, row in rows.items() if "ebm" in row}):
        return
    for peer in ("ebm", "lightgbm"):
        yield Figure(statistics.geometric_mean(ratios("loss", peer, suite)), f"of {peer}'s loss", most=1, digits=3)
    yield Figure(max(ratios("loss", "ebm", suite)), "of ebm's loss, at worst", most=1.04, digits=3)
    ours_seconds, ebm_seconds = (sum(row[side]["seconds"] for row in suite.values()) for side in ("ours", "ebm"))
    yield Figure(ours_seconds / ebm_seconds, "of ebm's time", most=0.1, digits=3)
    yield Figure(max(ratios("seconds", "ebm", suite)), "of ebm's time, at worst", most=1 / 3, digits=3)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("tables", nargs="*", choices=list(public.TASKS), metavar="TABLE")
    parser.add_argument("--peers", action="store_true")
    arguments = parser.parse_args()
    peers, rows = json.loads(RECORDED.read_text()), {}
    for name in arguments.tables or public.TASKS:
        spec = public.project(Work(), name)
        if arguments.peers:
            python = peers_python("lightgbm", "interpret-core")
            peers[name] = measure(*module("quality.accuracy_peers", spec.parent, python=python)).answer
            RECORDED.write_text(json.dumps(peers, indent=1) + "\n")
        rows[name] = {"straight": ours(spec), "ours": ours(spec, *CURVES), **peers[name]}
        sides = (f"{side} {its['loss']:<9.6g}{its['seconds']:6.1f} s" for side, its in rows[name].items())
        print(f"{name:<16}{'   '.join(sides)}", flush=True)
    print(*figures(rows), sep="\n")


if __name__ == "__main__":
    main()
