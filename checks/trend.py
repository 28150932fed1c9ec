"""The score over the runs: one that sinks a little each night, and one that leaps."""

from collections.abc import Mapping, Sequence

from tfx_linear.checks.metrics import Interval, chance_gap, score_name

LOST_EDGE = 0.1
LEAP = 5  # How many times fewer pairs are ranked wrongly.


def decline(
    metrics: Mapping[str, float],
    intervals: Mapping[str, Interval],
    constant: Mapping[str, float],
    earlier: Sequence[tuple[int, Mapping[str, float]]],
) -> str | None:
    """`earlier` has the number and metrics of each run that pushed a model of this kind, oldest first."""
    name = score_name(intervals)
    runs = [(run, found[name]) for run, found in earlier if name and name in found]
    if not name or not runs:
        return None
    # The middle of three in a row, so that one lucky night is no peak.
    middles = [sorted(runs[start : start + 3], key=lambda run: run[1]) for start in range(max(len(runs) - 2, 1))]
    run, peak = max((three[(len(three) - 1) // 2] for three in middles), key=lambda run: run[1])
    score, matters = metrics[name], min(LOST_EDGE * (peak - constant[name]), 1 - peak)
    if peak - score <= max(chance_gap(score, intervals[name]), matters, 0.01):
        return None
    return (
        f"the test {name} has fallen from {peak:.3f} in run {run} to {score:.3f}. The columns tell less of the label"
        " than they did"
    )


def leap(metrics: Mapping[str, float], earlier: Sequence[tuple[int, Mapping[str, float]]]) -> str | None:
    """Above all earlier runs, so that data that was mended after a bad night is no leap."""
    peak = max((found["auc"] for _, found in earlier if "auc" in found), default=1)
    if "auc" not in metrics or LEAP * (1 - metrics["auc"]) >= 1 - peak:
        return None
    return f"Under the same spec, its AUC is {metrics['auc']:.3f}, where no earlier model had over {peak:.3f}."
