"""What a comparison found. Its fields are those of `compare --json`."""

from pathlib import Path
from typing import Any

from pydantic import BaseModel

from tfx_linear.checks.metrics.catalog import METRICS
from tfx_linear.data.names import counted, quoted
from tfx_linear.pipeline.notebook import framed


class Difference(BaseModel):
    """A variant's metric less the best one's, with a 95% interval. That has no ends where the rows are too few."""

    value: float
    low: float | None
    high: float | None

    @property
    def is_clear(self) -> bool:
        return self.low is not None and self.high is not None and (self.low > 0 or self.high < 0)


class VariantResult(BaseModel):
    name: str
    settings: dict[str, Any]  # Of the keys that are varied, or in which the specs differ.
    metrics: dict[str, float]  # Of the held-out rows of all folds together.
    difference: Difference
    folds: list[dict[str, float]]  # The metrics in each.


class FoldFacts(BaseModel):
    train_rows: int
    test_rows: int
    # Of a period: the times of its first and last row.
    start: str | None = None
    end: str | None = None


class Experiment(BaseModel):
    status: str = "compared"
    reasons: list[str] = []
    variants: list[VariantResult]
    best: int  # Its place among the variants.
    metric: str  # That they are ranked by.
    shared_metrics: list[str]  # Those that mean the same for all variants.
    settings: dict[str, Any]  # That all have, less the defaults.
    folds: list[FoldFacts]
    notices: list[str]
    report: Path | None = None

    def __getitem__(self, key: str) -> Any:
        """As in the JSON, and as the result of `run` is read."""
        return self.model_dump(mode="json")[key]

    @property
    def is_backtest(self) -> bool:
        return self.folds[0].start is not None

    def ranked(self) -> list[VariantResult]:
        """The best first."""
        return sorted(self.variants, key=lambda variant: abs(variant.difference.value))

    def shown_metrics(self) -> list[str]:
        others = [name for name in METRICS if name in self.shared_metrics and name != self.metric]
        return [self.metric, *others]

    def method(self) -> str:
        rows = sum(fold.test_rows for fold in self.folds)
        if self.is_backtest:
            return f"a backtest on {rows:,} training rows in {len(self.folds)} periods, each by a fit to all before it"
        return f"{len(self.folds)} folds of the {rows:,} training rows"

    def conclusion(self) -> str:
        best, *others = self.ranked()
        figure = f"{self.metric} {best.metrics[self.metric]:,.5g}"
        if not others:
            return f"{quoted(best.name)} has {figure}."
        lead = f"{quoted(best.name)} is best, with {figure}"
        near = [one for one in others if not one.difference.is_clear]
        if not near:
            return f"{lead}, and its lead is beyond chance."
        close = quoted(near[0].name) if len(near) == 1 else counted(len(near), "other variant")
        return f"{lead}, but these rows do not tell it from {close}."

    def _repr_html_(self) -> str | None:
        return framed(self.report)
