"""Stored models with given weights, and their evaluation, without a fit and without TFX."""

import operator
from dataclasses import dataclass
from functools import reduce

import numpy as np
import pyarrow as pa
from scipy import special

from tfx_linear.checks.evaluation.baseline import Baseline, measure, obstacle
from tfx_linear.checks.evaluation.scoring import Scoring
from tfx_linear.checks.verdict.decision import Candidate
from tfx_linear.data.examples import RowKeys
from tfx_linear.data.schema.layout import Column, Layout
from tfx_linear.features.encoding import Encoding, learn_encoding
from tfx_linear.features.summary import summarise
from tfx_linear.models import FitRecord, family_of
from tfx_linear.models.families.losses import Loss
from tfx_linear.models.families.regression import Regression
from tfx_linear.serving.card import WEIGHTS, Card, StoredModel
from tfx_linear.serving.influence import Influence
from tfx_linear.serving.model import Model
from tfx_linear.serving.predictions import Predictions
from tfx_linear.spec import FeaturesSpec, ModelSpec
from tfx_linear.spec.model_types import MODEL_TYPES, ModelType


class HalfPoissonDeviance(Loss):
    def value(self, target, score):
        return special.kl_div(target, np.exp(score))

    def slope(self, target, score):
        return np.exp(score) - target

    def curvature(self, target, score):
        return np.exp(score)


class Counts(Regression, name="counts"):
    """A family that the source knows nothing of, whose score is not its prediction."""

    loss = HalfPoissonDeviance()
    score_name = "log mean"

    def link(self, mean):
        return np.log(mean)

    def mean(self, scores):
        return np.exp(scores)


def counts_model(monkeypatch):
    monkeypatch.setitem(MODEL_TYPES, "counts", ModelType("A model of counts", ("rmse", "mae", "r2")))
    return ModelSpec(type="linear").model_copy(update={"type": "counts"})


def spec_of(model):
    return ModelSpec(type=model) if isinstance(model, str) else model


def predictions(model, scores):
    return Predictions(family_of(spec_of(model)), scores.reshape(len(scores), -1))


@dataclass(frozen=True)
class MadeUpModel(StoredModel):
    """Only its weights are on disk."""

    card: Card = None
    encoding: Encoding = None


def keys_of(rows, first=0):
    ids = np.arange(first, first + rows, dtype=np.uint64)
    return RowKeys(ids, ids, None)


def layout_of(columns, classes=None, features=None, **more):
    """The last of the columns is the label."""
    kinds = {name: "number" if np.asarray(cells).dtype.kind == "f" else "category" for name, cells in columns.items()}
    *others, label = (Column(name=name, type=kind) for name, kind in kinds.items())
    if classes is None:
        classes = sorted(set(columns[label.name])) if label.type == "category" else []
    chosen = [column for column in others if features is None or column.name in features]
    return Layout(features=chosen, label=label, classes=classes, **more)


def batch_of(columns):
    return pa.record_batch({name: pa.array(cells, from_pandas=True) for name, cells in columns.items()})


def stored(folder, columns, model, weights=None, intercept=0, layout=None, **card):
    """As if it had learned from these columns. `weights` are of the first terms, in the columns' own units."""
    layout, batch, model = layout or layout_of(columns), batch_of(columns), spec_of(model)
    encoding = learn_encoding(summarise(batch, keys_of(len(batch)).row, layout), layout, FeaturesSpec(scale="none"))
    size = encoding.dense_count + encoding.sparse_count, family_of(model).outputs(len(layout.classes))
    coefficients = np.ones(size) * (weights is None)
    for term, weight in enumerate(weights or []):
        coefficients[term] = weight
    (folder / WEIGHTS).parent.mkdir(parents=True)
    means = np.full(size[0], 0.25)
    np.savez(folder / WEIGHTS, coefficients=coefficients, intercept=np.full(size[1], 1.0 * intercept), term_means=means)
    card = Card.model_construct(inputs=[], label=layout.label.name, classes=layout.classes, model=model, **card)
    return MadeUpModel(folder, card, encoding)


def made_up_fit():
    return FitRecord(
        solver="auto",
        objective=0.25,
        converged=True,
        iterations=3,
        l2=0.01,
        seconds=0.2,
        device="cpu",
        workers=1,
        resumed_from=0,
        stopped_early=False,
        class_weights=[],
        curve=[{"step": i, "objective": 1 / (i + 1), "train_score": i / 4, "test_score": i / 5} for i in range(4)],
        penalty_path=[{"l2": l2, "held_out_loss": loss} for l2, loss in ((1, 0.6), (0.01, 0.3), (0.001, 0.4))],
        notices=[],
    )


def candidate(model, columns, live=None, trained_on=lambda keys: keys.row < 0, slices=(), class_weights=None, **fit):
    """The model, scored in three parts on these test rows, which stand for its training rows too."""
    layout, batch, baseline = model.encoding.layout, batch_of(columns), None
    if live and not obstacle(live.encoding.layout, layout):
        by = measure(live.card.model, live.encoding.layout, model.card.model, layout)
        baseline = Baseline(Model.of(live), live.card.classes, by, trained_on, live.encoding.layout.exposure)
    scoring = Scoring(layout, Model.of(model), class_weights or [1] * len(layout.classes), list(slices), baseline)
    parts = np.array_split(np.arange(len(batch)), 3)
    sums = [scoring("test", batch.take(rows), keys_of(len(rows), rows[0])) for rows in parts]
    sums = reduce(operator.add, sums, scoring("train", batch, keys_of(len(batch))))
    return Candidate(scoring, sums, Influence.of(model), batch.select, made_up_fit().model_copy(update=fit))


def churn(rows=3000, seed=0):
    """The log-odds of "yes" are 2a - b."""
    random = np.random.default_rng(seed)
    a, b = random.normal(size=(2, rows))
    return {"a": a, "b": b, "y": np.where(random.random(rows) < special.expit(2 * a - b), "yes", "no")}


def claims(rows=3000, seed=0):
    """The log of the mean count is a - 1."""
    random = np.random.default_rng(seed)
    a = random.normal(size=rows)
    return {"a": a, "y": 1.0 * random.poisson(np.exp(a - 1))}
