"""Numbers and names as the page shows them."""

import math
from collections.abc import Mapping

from tfx_linear.data.names import shorten
from tfx_linear.data.schema.personal import masked

ABSENT = "–"
METRIC_NAMES = {
    "accuracy": "Accuracy",
    "auc": "AUC",
    "f1": "F1",
    "precision": "Precision",
    "recall": "Recall",
    "log_loss": "Log loss",
    "r2": "R²",
    "rmse": "RMSE",
    "mae": "MAE",
    "mse": "MSE",
}
_IN_LABEL_UNITS = ("rmse", "mae", "mse")


def name(text: object) -> str:
    """A name or a value from the data. A long one keeps its end, which is where a term has its level."""
    whole = str(text)
    return shorten(whole if len(whole) <= 70 else f"{whole[:40]}…{whole[-24:]}", 70)


def number(value: float | None, digits: int = 4) -> str:
    if value is None or not math.isfinite(value):
        return ABSENT
    if 10 ** (digits - 1) <= abs(value) < 1e12:
        return _typeset(f"{value:{grouping(value)}.0f}")
    return _typeset(f"{value:z.{digits}g}")


def grouping(size: float) -> str:
    """Four digits go without a comma, so that years look like years."""
    return "," if abs(size) >= 1e4 else ""


def metric(key: str, value: float | None) -> str:
    if value is None or not math.isfinite(value):
        return ABSENT
    if key not in _IN_LABEL_UNITS and abs(value) < 100:
        return _typeset(f"{value:z.3f}")
    return number(value) if 1e-4 <= abs(value) < 1e7 else _typeset(f"{value:.3g}")


def percent(share: float) -> str:
    if 0 < share < 0.001:
        return "<0.1%"
    return f"{share:.1%}".replace(".0%", "%")


def headline_metric(metrics: Mapping[str, float]) -> str | None:
    return next((key for key in ("accuracy", "r2", "rmse") if key in metrics), None)


def bounded(lines: list[str], most: int = 20) -> list[str]:
    """Messages, of which a wide table can cause thousands."""
    rest = [f"And {len(lines) - most:,} more, which are in this run's record."] if len(lines) > most else []
    return [shorten(masked(line), 1200) for line in lines[:most]] + rest


def _typeset(text: str) -> str:
    return text.replace("e-0", "e-").replace("e+0", "e").replace("e+", "e").replace("-", "−")
