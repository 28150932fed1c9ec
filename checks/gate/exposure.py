"""Whether the exposure of new rows comes in another unit, such as days for years."""

import numpy as np
import pyarrow as pa

from tfx_linear.checks.gate.columns import FEWEST_ROWS, Amounts
from tfx_linear.checks.gate.harm import CERTAINTY
from tfx_linear.checks.gate.labelled import Labelled
from tfx_linear.checks.metrics.mean import Mean
from tfx_linear.data.names import quoted
from tfx_linear.serving.model import Model

LEAST_FACTOR = 3  # Below that of quarters for years.


def changed_exposure(new: pa.Array, old: pa.Array, rows: Labelled | None, live: Model) -> str | None:
    """Labels tell a new unit from a shorter period: the first leaves the totals as they were, and the second does not.

    Without labelled `rows`, the exposure is judged as any number is.
    """
    now, before = _amounts(new), _amounts(old)
    if not now or not before:
        return None
    factor = now.quantiles.mean() / before.quantiles.mean()
    if max(factor, 1 / factor) < LEAST_FACTOR:
        return None
    is_changed, advice = now.has_other_unit(before), "Has its unit changed?"
    if rows:
        gain = _gain(rows, live, factor)
        is_changed = gain.value > (0 if is_changed else CERTAINTY * gain.error)
        advice = f"The labels have not {'grown' if factor > 1 else 'shrunk'} with it. {advice}"
    figures = f"is typically {np.median(now.sizes):,.6g}, and was {np.median(before.sizes):,.6g}"
    return f"the exposure {quoted(live.encoding.layout.exposure)} {figures}. {advice}" if is_changed else None


def _amounts(column: pa.Array) -> Amounts | None:
    values = column.drop_null().to_numpy()
    values = values[values > 0]
    shares = np.linspace(0.005, 0.995, 100)
    return Amounts(np.quantile(values, shares), 0, len(values)) if len(values) >= FEWEST_ROWS else None


def _gain(rows: Labelled, live: Model, factor: float) -> Mean:
    """How much less the live model would lose, were the exposures `factor` times too large."""
    family, scores = live.family, rows.parts.sum(axis=1) + live.weights.intercept
    corrected = family.link(family.answers(scores)["prediction"][:, None] / factor)
    return Mean.of(family.row_losses(rows.label, scores) - family.row_losses(rows.label, corrected), rows.weight)
