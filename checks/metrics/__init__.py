"""Sums over scored rows that can be added in any order, and the metrics that follow from them."""

from tfx_linear.checks.metrics.mean import Interval, Mean

__all__ = ["Interval", "Mean"]
