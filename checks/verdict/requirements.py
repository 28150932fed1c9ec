"""What any model must do: meet `evaluate.require`, and beat a constant."""

from collections.abc import Iterator, Mapping

import numpy as np

from tfx_linear.checks.metrics.catalog import METRICS
from tfx_linear.checks.metrics.deviance import DevianceSums
from tfx_linear.checks.metrics.mean import wilson
from tfx_linear.checks.metrics.sums import Sums
from tfx_linear.spec.keys import Metric

EDGE_OVER_CONSTANT = 1e-3
NEAR_CONSTANT = 0.01  # In D². A model that is surely further below a constant has another fault than noise.
FORCE_ADVICE = "Pass --force to push it all the same."
NOISE_ADVICE = (
    " The labels are too noisy: the columns tell next to nothing of them, as is common with claim sizes. Use the"
    f" mean, add rows, or cap the largest labels. {FORCE_ADVICE}"
)


def missed_requirements(require: Mapping[Metric, float], metrics: Mapping[str, float]) -> Iterator[str]:
    for name, bound in require.items():
        is_ceiling = METRICS[name].less_is_better
        if name not in metrics:
            yield f"evaluate.require.{name}: cannot be measured, because all test rows have one label"
        elif metrics[name] > bound if is_ceiling else metrics[name] < bound:
            side = "at most" if is_ceiling else "at least"
            yield f"evaluate.require.{name}: must be {side} {bound:g}, and is {metrics[name]:.6g}"


def no_better_than_constant(sums: Sums, class_weights: list[float]) -> Iterator[str]:
    family, loss, constant = sums["null loss"].family, sums["loss"], sums["null loss"].value
    # Without probabilities, a classifier can be right far more often than a constant whose loss is lower.
    if family.has_classes and not family.has_probabilities:
        confusion = sums["test"].confusion * np.array(class_weights)[:, None]
        least_accuracy, _ = wilson(np.trace(confusion) / confusion.sum(), loss.effective_rows)
        if least_accuracy > confusion.sum(axis=1).max() / confusion.sum():
            return
    if not constant:
        yield "All test rows have the same label, so the model cannot be told from a constant. Test on more rows."
    elif not loss.value < constant * (1 - EDGE_OVER_CONSTANT):
        figures = f"its test {sums['criterion'].name} is {loss.value:.4g}, against {constant:.4g}"
        advice = f" A model.l1 of {family.model.l1:g} may be too large." if family.model.l1 else ""
        if isinstance(test := sums["test"], DevianceSums):
            deviance, null = test.metrics()["deviance"], test.constant_metrics()["deviance"]
            figures = (
                f"its test deviance is {deviance:.4g}, against {null:.4g} for the mean of the test rows, and the rule"
                f" is that it must be at least {EDGE_OVER_CONSTANT:.1%} lower. That mean is {test.label.value:,.5g},"
                f" and the model's is {test.prediction.value:,.5g}"
            )
            advice = advice or (NOISE_ADVICE if test.intervals()["d2"][1] > -NEAR_CONSTANT else "")
        yield f"The model is no better than a constant prediction: {figures}.{advice}"
