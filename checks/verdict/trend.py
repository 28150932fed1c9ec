"""The score over the runs: one that sinks a little each night, and one that leaps."""

from collections.abc import Collection, Iterable, Mapping

from tfx_linear.checks.evaluation.findings import Evaluation
from tfx_linear.checks.metrics.mean import Interval
from tfx_linear.store import Record

LOST_EDGE = 0.1
LEAP = 5  # How many times fewer pairs are ranked wrongly.


def score_name(names: Collection[str]) -> str | None:
    """The metric that can be set beside one from other rows."""
    return next((name for name in ("auc", "r2", "d2", "accuracy") if name in names), None)


def chance_margin(score: float, interval: Interval) -> float:
    """How far above this score one from other rows may lie by chance. Both are uncertain, by about as much."""
    return 2**0.5 * (interval[1] - score)


def pushes_since_force(newest_first: Iterable[Record]) -> list[Record]:
    """Oldest first. Before the last push by --force, the model may have been of another kind."""
    pushes = []
    for record in newest_first:
        if record.status == "pushed":
            pushes.append(record)
            if record.forced:
                break
    return pushes[::-1]


def decline(evaluation: Evaluation, pushes: list[Record]) -> str | None:
    name = score_name(evaluation.intervals)
    runs = [(push.run, push.metrics[name]) for push in pushes if name and name in push.metrics]
    if not name or not runs:
        return None
    # The middle of three in a row, so that one lucky night is no peak.
    middles = [sorted(runs[start : start + 3], key=lambda run: run[1]) for start in range(max(len(runs) - 2, 1))]
    run, peak = max((three[(len(three) - 1) // 2] for three in middles), key=lambda run: run[1])
    score, matters = evaluation.metrics[name], min(LOST_EDGE * (peak - evaluation.constant_metrics[name]), 1 - peak)
    if peak - score <= max(chance_margin(score, evaluation.intervals[name]), matters, 0.01):
        return None
    fall = f"the test {name} has fallen from {peak:.3f} in run {run} to {score:.3f}"
    return f"{fall}. The columns tell less of the label than they did"


def leap(metrics: Mapping[str, float], pushes: list[Record]) -> str | None:
    """Above all earlier runs, so that data that was mended after a bad night is no leap."""
    peak = max((push.metrics["auc"] for push in pushes if "auc" in push.metrics), default=1)
    if "auc" not in metrics or LEAP * (1 - metrics["auc"]) >= 1 - peak:
        return None
    return f"Under the same spec, its AUC is {metrics['auc']:.3f}, where no earlier model had over {peak:.3f}."
