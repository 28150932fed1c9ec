"""The reasons to reject a model."""

from collections.abc import Mapping, Sequence

import numpy as np

from tfx_linear.checks.metrics import LESS_IS_BETTER, Tally, wilson
from tfx_linear.models import family_of
from tfx_linear.spec import ModelSpec
from tfx_linear.spec.keys import Metric

EDGE_OVER_CONSTANT = 1e-3


def missed_requirements(require: Mapping[Metric, float], metrics: Mapping[str, float]) -> list[str]:
    reasons = []
    for name, bound in require.items():
        if name not in metrics:
            reasons.append(f"evaluate.require.{name}: cannot be measured, because all test rows have one label")
        elif metrics[name] > bound if name in LESS_IS_BETTER else metrics[name] < bound:
            side = "at most" if name in LESS_IS_BETTER else "at least"
            reasons.append(f"evaluate.require.{name}: must be {side} {bound:g}, and is {metrics[name]:.6g}")
    return reasons


def constant_loss(model: ModelSpec, test: Tally, class_weights: Sequence[float]) -> float:
    """The loss of the constant prediction that is best on these very rows."""
    if model.type == "linear":
        return test.means["label"].squares / test.means["label"].weight / 2
    totals = test.confusion.sum(axis=1) * class_weights
    shares = totals / totals.sum()
    if shares.max() == 1:
        return 0
    logs = np.log(np.maximum(shares, 1e-300))
    if model.type == "svm":
        best = np.sign(shares - 0.5) if model.loss == "hinge" else 2 * shares - 1
    else:
        best = logs if model.type == "softmax" else logs - logs[::-1]
    best = best[1:] if len(best) == 2 and model.type != "softmax" else best
    return float(shares @ family_of(model).row_losses(np.arange(len(shares)), np.tile(best, (len(shares), 1))))


def no_better_than_constant(model: ModelSpec, loss: float, constant: float) -> list[str]:
    if not constant:
        return ["All test rows have the same label, so the model cannot be told from a constant. Test on more rows."]
    if loss < constant * (1 - EDGE_OVER_CONSTANT):
        return []
    figures = f"its test loss is {loss:.4g}, against {constant:.4g}"
    advice = f" A model.l1 of {model.l1:g} may be too large." if model.l1 else ""
    return [f"The model is no better than a constant prediction: {figures}.{advice}"]


def is_right_more_often(test: Tally, class_weights: Sequence[float], rows: float) -> bool:
    """Than any constant, beyond chance. `rows` is how many of equal weight the test rows are worth."""
    confusion = test.confusion * np.array(class_weights)[:, None]
    least, _ = wilson(np.trace(confusion) / confusion.sum(), rows)
    return bool(least > confusion.sum(axis=1).max() / confusion.sum())
