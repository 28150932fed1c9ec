"""From the sums over all scored rows to the figures of an evaluation."""

import operator
from collections import defaultdict
from functools import reduce

import numpy as np

from tfx_linear.checks.metrics import Tally
from tfx_linear.checks.sums import Sums
from tfx_linear.components.evaluator.evaluation import Evaluation, Slice

PLOTTED_ROWS = 2000
PLOTTED_SCORES = 20_000
CURVE_POINTS = 400


def findings(sums: Sums, reasons: list[str]) -> Evaluation:
    test: Tally = sums["test"]
    sample = sums["test sample"].columns
    rows = min(PLOTTED_ROWS, PLOTTED_SCORES // sample["scores"].shape[1])
    samples = {"train": sums["train sample"], "test": sums["test sample"], "mistakes": sums.get("mistakes")}
    ranking = test.rankings[1].pooled(CURVE_POINTS) if len(test.confusion) == 2 else None
    metrics = test.metrics()
    return Evaluation(
        reasons=reasons,
        metrics=metrics,
        intervals=test.intervals(),
        train_metrics=sums["train"].metrics(),
        live_metrics=sums["live"].metrics() if "live" in sums else {},
        constant_metrics={name: value for name, value in _constant_metrics(test).items() if name in metrics},
        slices=_slices(sums),
        confusion=test.confusion.tolist(),
        ranking={name: getattr(ranking, name).tolist() for name in ("scores", "positive", "negative") if ranking},
        samples={name: sample.as_lists(rows) for name, sample in samples.items() if sample},
    )


def _constant_metrics(test: Tally) -> dict[str, float]:
    """Of predicting the test rows' mean, or their commonest class."""
    if "label" in test.means:
        variance = test.means["label"].squares / test.means["label"].weight
        return {"mse": variance, "rmse": variance**0.5, "r2": 0}
    shares = test.confusion.sum(axis=1) / test.confusion.sum()
    return {"accuracy": shares.max(), "log_loss": -shares[shares > 0] @ np.log(shares[shares > 0]), "auc": 0.5}


def _slices(sums: Sums) -> list[Slice]:
    """Values that differ only in letter case are one slice, under the commonest spelling."""
    spellings = defaultdict(list)
    for key, tally in sums.items():
        if isinstance(key, tuple):
            column, value = key
            spellings[column, value is None, value.lower() if isinstance(value, str) else value].append((value, tally))
    slices = []
    for (column, *_), found in sorted(spellings.items()):
        value, _ = min(found, key=lambda spelling: (-spelling[1].rows, str(spelling[0])))
        tally = reduce(operator.add, (tally for _, tally in found))
        slices.append(Slice(column=column, value=value, rows=tally.rows, metrics=tally.metrics()))
    return slices
