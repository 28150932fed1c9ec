"""What each metric is called and means, in the order in which the report lists them."""

from collections.abc import Collection
from typing import NamedTuple


class MetricInfo(NamedTuple):
    title: str
    meaning: str
    less_is_better: bool = False
    in_label_units: bool = False


METRICS = {
    "accuracy": MetricInfo("Accuracy", "share of rows predicted right"),
    "auc": MetricInfo("AUC", "how often a row of the class outranks another row"),
    "f1": MetricInfo("F1", "harmonic mean of precision and recall"),
    "precision": MetricInfo("Precision", "share right, of rows predicted as the class"),
    "recall": MetricInfo("Recall", "share found, of rows in the class"),
    "log_loss": MetricInfo("Log loss", "surprise at the true class; less is better", True),
    "r2": MetricInfo("R²", "share of the variance explained"),
    "d2": MetricInfo("D²", "share of the deviance explained"),
    "gini": MetricInfo("Gini", "how well the predictions rank the rows; 0 is by chance"),
    "deviance": MetricInfo("Deviance", "mean deviance of a row; less is better", True, True),
    "rmse": MetricInfo("RMSE", "root mean squared error, in the prediction's units", True, True),
    "mae": MetricInfo("MAE", "mean absolute error, in the prediction's units", True, True),
    "mse": MetricInfo("MSE", "mean squared error", True, True),
    "coverage": MetricInfo("Coverage", "share of the labels from low to high"),
    "width": MetricInfo("Width", "mean of high less low, in the label's units", True, True),
}
INTERVAL_METRICS = ("coverage", "width")


def headline_metrics(measured: Collection[str]) -> list[str]:
    """Those that sum a model up in one line."""
    leading = ("d2", "gini", "deviance") if "deviance" in measured else ("accuracy", "auc", "r2", "rmse")
    return [name for name in (*leading, "coverage") if name in measured]
