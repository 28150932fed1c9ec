"""Where a regression is wrong."""

import numpy as np

from tfx_linear.data.names import counted
from tfx_linear.pipeline.report.drawing.axes import Axis
from tfx_linear.pipeline.report.drawing.plot import BLUE, GREY, Plot, dot_style
from tfx_linear.pipeline.report.facts import Facts
from tfx_linear.pipeline.report.panels import PageSection

_ROUNDING = 1e-9  # Of the label's size.


def section(facts: Facts) -> PageSection:
    actual, predicted = facts.scored("label", "test"), facts.answers()["prediction"]
    plots = [_against_actual(facts.label, actual, predicted), _residuals(facts.label, actual, predicted)]
    return PageSection("Errors", plots, f"Each dot is one of {counted(len(actual), 'test row')}.")


def _against_actual(label: str, actual: np.ndarray, predicted: np.ndarray) -> Plot:
    x, y = (Axis.around(f"{side} {label}", actual, predicted) for side in ("Predicted", "Actual"))
    plot = Plot("Actual against predicted", "The closer the dots lie to the line, the better the model.", x, y)
    plot.dots(predicted, actual, BLUE, style=dot_style(len(actual)))
    plot.diagonal("perfect")
    return plot


def _residuals(label: str, actual: np.ndarray, predicted: np.ndarray) -> Plot:
    residuals, least = actual - predicted, _ROUNDING * np.abs(actual).max()
    note = "An even spread around 0 is good. A bend calls for buckets or crosses, and a funnel means uneven errors."
    if np.abs(residuals).max() <= least:
        note = "The fit is exact, apart from rounding."
    x = Axis.around(f"Predicted {label}", predicted)
    plot = Plot("Residuals", note, x, Axis.around("Actual minus predicted", residuals, [-least, least]))
    plot.dots(predicted, residuals, BLUE, style=dot_style(len(actual)))
    plot.line([x.low, x.high], [0, 0], GREY, style="dashed")
    return plot
