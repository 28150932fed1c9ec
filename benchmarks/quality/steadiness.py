"""How far curves and pairs move when a week of bike rentals arrives, from the live model and from nothing.

Usage: python benchmarks quality.steadiness

TFX_LINEAR_REFERENCE_DATA names the folder of public tables. After a first year, each further week is a run. A move is
the root mean square, over the first year's rows, of the change in a column's effect, in rentals per hour.
"""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
from harness.project import CURVES
from harness.work import Work
from inputs.public import bike_weeks
from tfx.orchestration.local.local_dag_runner import LocalDagRunner

from tfx_linear.pipeline import create_pipeline
from tfx_linear.serving.card import live_model
from tfx_linear.serving.influence import Influence
from tfx_linear.spec import load_spec
from tfx_linear.store import Output

FIRST_WEEKS, LATER_WEEKS = 56, 12


def replay(table: pd.DataFrame, weeks: pd.Series, folder: Path, keeps_live: bool) -> pd.DataFrame:
    shutil.rmtree(folder, ignore_errors=True)
    (folder / "rows").mkdir(parents=True)
    keys = {"data": {"path": "rows", "label": "cnt"}, "model": {"type": "linear"}}
    (folder / "bike.yaml").write_text(json.dumps(keys))
    spec, first, steps, before = load_spec(folder / "bike.yaml", CURVES), table[weeks < FIRST_WEEKS], [], None
    for week in range(FIRST_WEEKS - 1, FIRST_WEEKS + LATER_WEEKS):
        (first if before is None else table[weeks == week]).to_csv(folder / f"rows/{week}.csv", index=False)
        if not keeps_live:
            shutil.rmtree(spec.output, ignore_errors=True)
        LocalDagRunner().run(create_pipeline(spec, force=True, accept_data=True))
        model, seconds = Influence.of(live_model(spec)), next(Output.of(spec).history.newest_first()).seconds
        effects = [
            model.profiles.at(one, first[name].to_numpy(float))[:, 0] for name, one in model.effects.columns.items()
        ]
        now = np.array(effects), {pair.name for pair in model.effects.pairs}
        if before is not None:
            moves = np.std(now[0] - before[0], axis=1)
            fit_seconds = seconds["FeatureTransform"] + seconds["LinearTrainer"]
            steps.append(
                (moves.mean(), moves.max(), len(now[1] - before[1]), len(before[1] - now[1]), len(now[1]), fit_seconds)
            )
        before = now
    return pd.DataFrame(steps, columns=["mean move", "largest move", "pairs in", "pairs out", "pairs", "seconds"])


if __name__ == "__main__":
    rows, week_of = bike_weeks()
    print(f"The label's standard deviation is {rows.cnt[week_of < FIRST_WEEKS].std():.0f}. Means per run:")
    sides = {"from the live model": True, "from nothing": False}
    means = {side: replay(rows, week_of, Work().path("steadiness"), keeps).mean() for side, keeps in sides.items()}
    print(pd.DataFrame(means).T.round(2).to_string())
