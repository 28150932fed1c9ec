"""The search that every calibration ends with."""

from collections.abc import Callable

_HALVINGS = 40


def largest_tail(is_rare_enough: Callable[[float], bool]) -> float:
    """The largest probability that passes, or else a tiny one. The test must pass below any value that passes."""
    low, high = 2.0**-_HALVINGS, 1.0
    for _ in range(_HALVINGS):
        middle = (low + high) / 2
        low, high = (middle, high) if is_rare_enough(middle) else (low, middle)
    return low
