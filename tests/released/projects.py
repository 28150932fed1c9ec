"""Small projects whose output folders a release wrote.

Run with that release installed, this writes the archive: projects.py ARCHIVE PROJECT...
"""

import json
import sys
import tarfile
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from running import cli, run

FEATURES = {"types": {"note": "text"}, "buckets": {"amount": 4}, "crosses": [["plan", "day.weekday"]]}
SPECS = {
    "identifier": {"data": {"label": "left"}, "model": {"type": "logistic", "l2": 0.01}},
    "plain": {"data": {"label": "spend"}, "model": {"type": "linear", "l2": 0.001}},
    "time": {"data": {"label": "spend", "split": {"time": "day"}}, "model": {"type": "linear", "l2": 0.001}},
}
# Those of 0.2.0, which first stored curves, pairs, intervals and reference rows.
LATER_SPECS = {
    "identifier": SPECS["identifier"],
    "curves": {
        "data": {"label": "spend"},
        "features": {"types": {"note": "text"}, "curves": "auto", "pairs": [["amount", "plan"]]},
        "model": {"type": "gamma", "interval": 0.9},
    },
}


def export(project, month, rows=300):
    random = np.random.default_rng(month)
    days = pd.Timestamp(2024, month, 1) + pd.to_timedelta(random.integers(0, 28, rows), "D")
    table = pd.DataFrame(
        {
            "amount": np.where(random.random(rows) < 0.05, np.nan, random.uniform(10, 90, rows).round(2)),
            "plan": random.choice(["Basic", "Plus", "Pro"], rows),
            "day": days.strftime("%F"),
            "note": [" ".join(random.choice(["good", "bad", "fine", "slow", "late"], 3)) for _ in range(rows)],
        }
    )
    score = table.amount.fillna(50) / 10 + (table.plan == "Pro") + table.note.str.contains("bad")
    if project == "identifier":
        left = np.where(score + random.logistic(size=rows) / 2 > 6, "yes", "no")
        return table.assign(order_id=[f"o{month}-{row}" for row in range(rows)], left=left)
    table["spend"] = (score + random.normal(0, 0.3, rows)).round(3)
    if project == "time":
        return table.assign(customer_id=[f"c{row % 150}" for row in range(rows)])
    return pd.concat([table, table[:100]])  # The release put copies of a row on both sides.


def build(folder, project):
    (folder / "exports").mkdir(parents=True)
    sections = (SPECS | LATER_SPECS)[project]
    spec = folder / "spec.yaml"
    data = {"path": "exports", **sections["data"]}
    spec.write_text(json.dumps({"features": FEATURES} | sections | {"output": "output", "data": data}))
    export(project, 2, 600)[-40:].to_csv(folder / "new.csv", index=False)
    for version, months in enumerate([(1, 2), (3,)], 1):
        for month in months:
            export(project, month).to_csv(folder / f"exports/{month}.csv", index=False)
        assert run(spec).version == version
        assert not cli("predict", spec, folder / "new.csv", "--explain", 2, "-o", folder / f"{version}.csv").returncode


def write_archive(path, projects):
    with tempfile.TemporaryDirectory() as scratch, tarfile.open(path, "w:xz") as archive:
        root = Path(scratch).resolve()
        for project in projects:
            build(root / project, project)
        for file in sorted(root.rglob("*")):
            if file.is_file() and "work" not in file.relative_to(root).parts:
                archive.add(
                    file, file.relative_to(root), filter=lambda entry: entry.replace(uname="", gname="", deep=False)
                )


if __name__ == "__main__":
    write_archive(sys.argv[1], sys.argv[2:])
