"""What an evaluation found, as the pusher and the report read it."""

import operator
from collections import defaultdict
from functools import reduce
from pathlib import Path

from pydantic import BaseModel, ConfigDict

from tfx_linear.checks.evaluation.losses import ComparedLoss
from tfx_linear.checks.metrics.catalog import INTERVAL_METRICS, METRICS, headline_metrics
from tfx_linear.checks.metrics.classification import ClassificationSums
from tfx_linear.checks.metrics.deviance import DevianceSums
from tfx_linear.checks.metrics.lorenz import Decile
from tfx_linear.checks.metrics.mean import Interval
from tfx_linear.checks.metrics.sums import MetricSums, Sums
from tfx_linear.data.parsing.cells import fold_categories
from tfx_linear.spec.model_types import MODEL_TYPES

EVALUATION_FILE = "evaluation.json"
CURVE_POINTS = 400


class Slice(BaseModel):
    column: str
    value: str | float | None
    rows: int
    metrics: dict[str, float]
    # The means of `outcomes`, and the standard error of the first.
    observed: float | None = None
    predicted: float | None = None
    error: float | None = None


class Evaluation(BaseModel):
    model_config = ConfigDict(ser_json_inf_nan="constants")

    reasons: list[str] = []  # To reject the model.
    comparison: str = ""  # With the baseline model.
    leak: str | None = None  # A warning that some columns give the label away.
    decline: str | None = None  # A warning that the score has sunk over the runs.
    metrics: dict[str, float]
    intervals: dict[str, Interval]
    train_metrics: dict[str, float]  # On a sample.
    live_metrics: dict[str, float] = {}
    constant_metrics: dict[str, float]
    losses: list[ComparedLoss] = []  # What the verdict rests on.
    ks: dict[str, float] = {}  # Of two classes: for "test", "train" and "baseline".
    slices: list[Slice] = []
    confusion: list[list[float]] = []
    ranking: dict[str, list[float]] = {}  # Of two classes: `scores`, rising, with the `positive` and `negative` weight.
    # Of counts and amounts, from all test rows in the order of their predictions.
    lorenz: dict[str, list[float]] = {}  # The shares of `exposure` and of `label` so far, each from 0 to 1.
    deciles: list[Decile] = []
    # "train" and "test" hold `label`, `scores` by output, and `x` if the features are one or two numbers.
    # With an `exposure` they hold that too, and `label` is per unit of it.
    # "mistakes" holds `image`, `label` and `prediction`.
    samples: dict[str, dict[str, list]]

    @classmethod
    def read(cls, folder: Path) -> "Evaluation":
        return cls.model_validate_json((folder / EVALUATION_FILE).read_bytes())

    def headline(self) -> str:
        forms = {name: ",.6g" if METRICS[name].in_label_units else ".3f" for name in headline_metrics(self.metrics)}
        first, *others = forms
        if METRICS[first].in_label_units:  # All test rows have one label.
            return f"{first} {self.metrics[first]:.4g}"
        low, high = self.intervals[first]
        text = f"{first} {self.metrics[first]:z.3f} ({low:z.3f} to {high:z.3f})"
        text += "".join(f", {name} {self.metrics[name]:{forms[name]}}" for name in others)
        live = [f"{name} {self.live_metrics[name]:{form}}" for name, form in forms.items() if name in self.live_metrics]
        return text + (f"; the live model has {', '.join(live)}" if live else "")


def findings(sums: Sums) -> Evaluation:
    """The figures, as yet without a verdict."""
    test, family = sums["test"], sums["null loss"].family
    wanted = MODEL_TYPES[family.model.type].metrics + INTERVAL_METRICS

    def metrics(of: MetricSums) -> dict[str, float]:
        return {name: value for name, value in of.metrics().items() if name in wanted}

    def sliced(column: str, value: str | float | None, of: MetricSums) -> Slice:
        found = Slice(column=column, value=value, rows=of.rows, metrics=metrics(of))
        if of.rows and (observed := of.means.get("observed")):
            found.observed, found.predicted, found.error = observed.value, of.means["predicted"].value, observed.error
        return found

    samples = {"train": sums["train sample"], "test": sums["test sample"], "mistakes": sums.get("mistakes")}
    evaluation = Evaluation(
        metrics=(found := metrics(test)),
        intervals={name: interval for name, interval in test.intervals().items() if name in found},
        train_metrics=metrics(sums["train"]),
        live_metrics=sums["baseline"].metrics() if "baseline" in sums else {},
        constant_metrics={name: value for name, value in test.constant_metrics().items() if name in found},
        losses=[*sums["criterion"].against_constant(sums), *sums["criterion"].against_baseline(sums)],
        slices=[sliced(*one) for one in _slices(sums)],
        samples={name: {key: rows.tolist() for key, rows in of.columns.items()} for name, of in samples.items() if of},
    )
    if family.has_classes:
        evaluation.confusion = test.confusion.tolist()
    if isinstance(test, DevianceSums):
        evaluation.lorenz, evaluation.deciles = test.lorenz.curve(CURVE_POINTS), test.lorenz.deciles()
    if len(evaluation.confusion) == 2:
        ranking = test.rankings[1].pooled(CURVE_POINTS)
        evaluation.ranking = {name: getattr(ranking, name).tolist() for name in ("scores", "positive", "negative")}
        ranked = {name: of.rankings[1].ks() for name, of in sums.items() if _is_ranked(name, of)}
        evaluation.ks = {name: ks for name, ks in ranked.items() if ks is not None}
    return evaluation


def _is_ranked(name: object, of: object) -> bool:
    return isinstance(name, str) and isinstance(of, ClassificationSums)


def _slices(sums: Sums) -> list[tuple[str, str | float | None, MetricSums]]:
    """The spellings of a category's value are one slice, under the commonest."""
    keys = [key for key in sums if isinstance(key, tuple)]
    texts = [value for _, value in keys if isinstance(value, str)]
    folded, spellings = dict(zip(texts, fold_categories(texts), strict=True)), defaultdict(list)
    for column, value in keys:
        spellings[column, value is None, folded.get(value, value)].append(value)
    slices = []
    for (column, *_), values in sorted(spellings.items()):
        commonest = min(values, key=lambda value: (-sums[column, value].rows, str(value)))
        slices.append((column, commonest, reduce(operator.add, (sums[column, value] for value in values))))
    return slices
