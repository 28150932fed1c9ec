"""Values that stand for a column without being any one row's."""

import numpy as np

from tfx_linear.features.terms.factors.category import Category


def commonest_level(factor: Category) -> str:
    """Empty where no value comes twice."""
    shared = [(count, level) for level, count in zip(factor.levels, factor.counts, strict=True) if level and count > 1]
    return max(shared, key=lambda pair: pair[0], default=(0, ""))[1]


def as_date(days: float) -> str:
    """From days since 1970, to the second."""
    return str(np.datetime64(round(days * 86400), "s")).replace("T", " ")
