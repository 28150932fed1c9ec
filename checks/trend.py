"""A score that sinks a little each night, so that each model ties with the one before."""

from collections.abc import Mapping, Sequence

import numpy as np

from tfx_linear.checks.metrics import Interval, score_name

LOST_EDGE = 0.1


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
    score = metrics[name]
    if peak - score <= max(np.sqrt(2) * (intervals[name][1] - score), LOST_EDGE * (peak - constant[name]), 0.01):
        return None
    return (
        f"the test {name} has fallen from {peak:.3f} in run {run} to {score:.3f}. The columns tell less of the label"
        " than they did"
    )
