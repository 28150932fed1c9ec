"""What is stored of a model's prediction intervals, and which kind a family gets."""

import math
from typing import Annotated, Self

import numpy as np
from pydantic import BaseModel, Field

from tfx_linear.models.families import Family
from tfx_linear.models.families.regression import Regression
from tfx_linear.models.intervals.held_out import HeldOut
from tfx_linear.models.intervals.residuals import ResidualQuantiles
from tfx_linear.models.intervals.totals import AmountTotals, CountTotals
from tfx_linear.models.rows import Array
from tfx_linear.spec.errors import InputError


class PredictionInterval(BaseModel):
    rows: int  # That it was calibrated on.
    rule: Annotated[ResidualQuantiles | CountTotals | AmountTotals, Field(discriminator="kind")]

    @classmethod
    def calibrated(cls, rows: HeldOut, family: Family) -> Self:
        level, count = family.model.interval, len(rows.label)
        assert level and isinstance(family, Regression)
        _require_rows(rows, level)
        if not family.has_totals:
            return cls(rows=count, rule=ResidualQuantiles.calibrated(rows, family, level))
        is_count = not family.has_dispersion and np.allclose(rows.label, np.round(rows.label), rtol=1e-12, atol=0)
        return cls(rows=count, rule=(CountTotals if is_count else AmountTotals).calibrated(rows, level))

    def served(self, family: Family, scores: Array) -> dict[str, Array]:
        """`low` and `high` of arrays or tensors, or nothing where they need an exposure."""
        assert isinstance(family, Regression)
        return self.rule.bounds(family, scores) if isinstance(self.rule, ResidualQuantiles) else {}

    def bounds(self, family: Family, scores: np.ndarray, exposure: np.ndarray) -> dict[str, np.ndarray]:
        """`low` and `high` of the label as a file has it."""
        if isinstance(self.rule, ResidualQuantiles):
            return self.served(family, scores)
        return self.rule.bounds(scores, exposure)


def _require_rows(rows: HeldOut, level: float) -> None:
    """From the least to the greatest of n values lies (n - 1) / (n + 1) of their distribution."""
    needed, count = math.ceil((1 + level) / (1 - level) - 1e-6), int(rows.effective_rows + 1e-6)
    if count >= needed:
        return
    found = f"{len(rows.label):,} could be held out"
    found += f", which their unequal weights make worth {count:,}" * (count < len(rows.label))
    lower = f"lower the level to {math.floor(100 * (count - 1) / (count + 1)) / 100:g}, " * (count > 2)
    raise InputError(
        f"model.interval: a level of {level:g} needs {needed:,} held-out training rows, and {found}. Groups are held "
        f"out whole, and under data.split.time only the latest fifth is. Add rows, {lower}or remove this key."
    )
