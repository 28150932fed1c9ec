"""Where a regression is wrong."""

from collections.abc import Callable

import numpy as np

from tfx_linear.data.names import counted
from tfx_linear.pipeline.report.drawing.axes import Axis
from tfx_linear.pipeline.report.drawing.plot import BLUE, Plot, dot_style
from tfx_linear.pipeline.report.facts import Facts
from tfx_linear.pipeline.report.panels import PageSection

_ROUNDING = 1e-9  # Of the label's size.


def section(facts: Facts) -> PageSection:
    actual, predicted = facts.scored("label", "test"), facts.answers()["prediction"]
    if facts.family.has_factors:
        plots = [_against_actual(facts.rate_name, actual, predicted, Axis.logarithmic)] if actual.min() > 0 else []
        plots.append(_deviance_residuals(facts, actual, predicted))
    else:
        plots = [_against_actual(facts.label, actual, predicted), _residuals(facts.label, actual, predicted)]
    return PageSection("Errors", plots, f"Each dot is one of {counted(len(actual), 'test row')}.")


def _against_actual(
    label: str, actual: np.ndarray, predicted: np.ndarray, axis: Callable[[str, np.ndarray], Axis] = Axis.around
) -> Plot:
    x, y = (axis(f"{side} {label}", np.r_[actual, predicted]) for side in ("Predicted", "Actual"))
    plot = Plot("Actual against predicted", "The closer the dots lie to the line, the better the model.", x, y)
    plot.dots(predicted, actual, BLUE, style=dot_style(len(actual)))
    plot.diagonal("perfect")
    return plot


def _residuals(label: str, actual: np.ndarray, predicted: np.ndarray) -> Plot:
    residuals, least = actual - predicted, _ROUNDING * np.abs(actual).max()
    note = "An even spread around 0 is good. A bend calls for curves or pairs, and a funnel means uneven errors."
    if np.abs(residuals).max() <= least:
        note = "The fit is exact, apart from rounding."
    x = Axis.around(f"Predicted {label}", predicted)
    plot = Plot("Residuals", note, x, Axis.around("Actual minus predicted", residuals, [-least, least]))
    plot.dots(predicted, residuals, BLUE, style=dot_style(len(actual)))
    plot.horizontal(0)
    return plot


def _deviance_residuals(facts: Facts, actual: np.ndarray, predicted: np.ndarray) -> Plot:
    """sign(actual - predicted) * sqrt(exposure * unit deviance), whose spread does not grow with the mean."""
    exposure = facts.scored("exposure", "test") if facts.layout.exposure else 1
    deviance = 2 * facts.family.row_losses(actual, facts.scored("scores", "test"))
    residuals = np.sign(actual - predicted) * np.sqrt(exposure * np.maximum(deviance, 0))
    note = "Where many labels are 0, those rows lie in a stripe below the line, and the Lift section says more."
    if actual.min() > 0:
        note = "An even spread around 0 is good. A funnel means that the errors grow otherwise than this type expects."
    x = Axis.logarithmic(f"Predicted {facts.rate_name}, on a log scale", predicted)
    plot = Plot("Deviance residuals", note, x, Axis.around("Deviance residual", residuals, [0]))
    plot.dots(predicted, residuals, BLUE, style=dot_style(len(actual)))
    plot.horizontal(0)
    return plot
