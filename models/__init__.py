"""Families, penalties, solvers and inference. SciPy is loaded when a name first needs it."""

# ruff: noqa: F401
from importlib import import_module
from typing import TYPE_CHECKING, Any

from tfx_linear.models.design.blocks import paged_empty
from tfx_linear.models.distributed.cluster import in_cluster
from tfx_linear.models.results import Fit, FitRecord, Inference, Progress
from tfx_linear.models.rows import Design, PenaltyBlock, Rows, Weights, Words

if TYPE_CHECKING:
    from tfx_linear.models.distributed.workers import Workers, join_workers
    from tfx_linear.models.families import Family, family_of
    from tfx_linear.models.fitting import fit
    from tfx_linear.models.scoring import row_scores

_LATE = {
    "Family": "families",
    "family_of": "families",
    "row_scores": "scoring",
    "fit": "fitting",
    "Workers": "distributed.workers",
    "join_workers": "distributed.workers",
}


def __getattr__(name: str) -> Any:
    if name not in _LATE:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_LATE[name]}"), name)
