"""A month of nightly retraining on synthetic exports, with one broken day and one day of scrambled labels.

Usage: churn_month.py FOLDER [DAYS]
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from tfx.orchestration.local.local_dag_runner import LocalDagRunner

from tfx_linear.pipeline import create_pipeline
from tfx_linear.spec import InvalidData

SPEC = """\
data: {path: exports/, label: churn, window: 14}
model: {type: logistic, l2: 0.001}
"""


def export(day: int, rows: int = 500) -> pd.DataFrame:
    """Prices creep up through the month, which is the drift that retraining follows."""
    random = np.random.default_rng(day)
    tenure, charges = random.integers(0, 72, rows), random.uniform(20, 120, rows) + day
    plan = random.choice(["basic", "plus", "pro"], rows)
    odds = np.exp(1 - tenure / 12 + charges / 50 - 1.5 * (plan == "pro"))
    churn = np.where(random.random(rows) < odds / (1 + odds), "yes", "no")
    return pd.DataFrame({"tenure": tenure, "charges": charges.round(2), "plan": plan, "churn": churn})


def play(folder: Path, days: int = 30) -> None:
    (folder / "exports").mkdir(parents=True)
    spec = folder / "churn.yaml"
    spec.write_text(SPEC)
    for day in range(1, days + 1):
        path, rows = folder / f"exports/day{day}.csv", export(day)
        if day == days // 2:
            rows["charges"] *= 100
        if day == days - 1:
            rows["churn"] = rows["churn"].sample(frac=1, random_state=0).to_numpy()
        rows.to_csv(path, index=False)
        try:
            LocalDagRunner().run(create_pipeline(spec))
        except InvalidData as error:
            print(f"refused: {error.reasons[0]}")
            export(day).to_csv(path, index=False)  # The export is mended before the next night.
    print(f"See the month with: tfx-linear history {spec}")


if __name__ == "__main__":
    play(Path(sys.argv[1]), *map(int, sys.argv[2:]))
