"""The peers of accuracy.py on one table's folder, with their defaults and all cores. It runs in the peers' venv."""

import json
import sys
import time
from importlib.metadata import version
from pathlib import Path

import lightgbm
import numpy as np
import pandas as pd
from interpret.glassbox import ExplainableBoostingClassifier, ExplainableBoostingRegressor
from sklearn import metrics


def measure(folder: Path) -> dict[str, dict]:
    spec = json.loads((folder / "spec.yaml").read_text())
    kind, sides = spec["model"]["type"], [pd.read_csv(folder / f"{side}.csv") for side in ("train", "test")]
    table = pd.concat(sides, ignore_index=True)
    is_test, label = table.index >= len(sides[0]), table.pop(spec["data"]["label"])
    exposure = table.pop(spec["data"]["exposure"]) if kind == "poisson" else None
    if "date" in table and table.date.dtype.kind == "O":  # As a user would, or each day would be a category.
        table["date"] = (pd.to_datetime(table.date) - pd.Timestamp(0)).dt.days
    table = table.astype(dict.fromkeys(table.select_dtypes(exclude=["number", "bool"]), "category"))
    peers = {
        "logistic": {"ebm": ExplainableBoostingClassifier(n_jobs=-1), "lightgbm": lightgbm.LGBMClassifier(verbose=-1)},
        "linear": {"ebm": ExplainableBoostingRegressor(n_jobs=-1), "lightgbm": lightgbm.LGBMRegressor(verbose=-1)},
        "poisson": {"lightgbm": lightgbm.LGBMRegressor(objective="poisson", verbose=-1)},
    }
    found = {}
    for name, model in peers[kind].items():
        started = time.perf_counter()
        if exposure is None:
            model.fit(table[~is_test], label[~is_test])
        else:
            model.fit(table[~is_test], (label / exposure)[~is_test], sample_weight=exposure[~is_test])
        seconds, rows, truth = time.perf_counter() - started, table[is_test], label[is_test]
        if kind == "logistic":
            loss = metrics.log_loss(truth, model.predict_proba(rows))
        elif kind == "linear":
            loss = np.sqrt(metrics.mean_squared_error(truth, model.predict(rows)))
        else:
            loss = 100 * metrics.mean_poisson_deviance(truth, model.predict(rows) * exposure[is_test])
        package = "interpret-core" if name == "ebm" else name
        found[name] = {"loss": float(f"{loss:.6g}"), "seconds": round(seconds, 1), "version": version(package)}
    return found


if __name__ == "__main__":
    print(json.dumps(measure(Path(sys.argv[1]))))
