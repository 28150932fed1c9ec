"""The metrics as the page lists them, with the Gini and KS that a risk model is judged by."""

from dataclasses import dataclass

from tfx_linear.checks.evaluation.findings import Evaluation
from tfx_linear.checks.evaluation.losses import ComparedLoss
from tfx_linear.checks.metrics.catalog import METRICS, MetricInfo
from tfx_linear.checks.metrics.mean import Interval
from tfx_linear.checks.verdict.requirements import EDGE_OVER_CONSTANT

_OF_TWO_CLASSES = {
    "gini": MetricInfo("Gini", "2 × AUC − 1; 0 is by chance"),
    "ks": MetricInfo("KS", "widest gap between the two classes' score distributions"),
}
_FIRST = ("log_loss", "mse", "deviance", "r2", "d2", "auc", "gini", "ks")


@dataclass(frozen=True)
class Figures:
    about: dict[str, MetricInfo]  # In the page's order, which begins with the loss.
    by_side: dict[str, dict[str, float]]  # test, train, baseline and constant
    intervals: dict[str, Interval]

    @classmethod
    def of(cls, evaluation: Evaluation) -> "Figures":
        sides = {
            "test": evaluation.metrics,
            "train": evaluation.train_metrics,
            "baseline": evaluation.live_metrics,
            "constant": evaluation.constant_metrics,
        }
        about, intervals = dict(METRICS), dict(evaluation.intervals)
        if len(evaluation.confusion) == 2:
            ks = evaluation.ks | {"constant": 0}
            sides = {side: _with_gini_and_ks(found, ks.get(side)) for side, found in sides.items()}
            about |= _OF_TWO_CLASSES
            if auc := intervals.get("auc"):
                intervals["gini"] = 2 * auc[0] - 1, 2 * auc[1] - 1
        return cls({key: about[key] for key in (*_FIRST, *about) if key in sides["test"]}, sides, intervals)


def _with_gini_and_ks(metrics: dict[str, float], ks: float | None) -> dict[str, float]:
    if "auc" not in metrics:
        return metrics
    return metrics | {"gini": 2 * metrics["auc"] - 1} | ({} if ks is None else {"ks": ks})


def deciding_loss(evaluation: Evaluation) -> ComparedLoss | None:
    """That by which the model beat a constant, or else its own."""
    losses = [loss for loss in evaluation.losses if loss.against == "constant"]
    has_passed = not evaluation.reasons and losses and losses[0].model >= losses[0].other * (1 - EDGE_OVER_CONSTANT)
    return losses[-1] if has_passed else next(iter(losses), None)
