"""What the Transform step and the Trainer do, for typed rows in memory. It loads no TFX."""

from collections.abc import Sequence
from functools import reduce
from operator import add

import pyarrow as pa

from tfx_linear.data.examples import RowKeys
from tfx_linear.data.matrices import exposures
from tfx_linear.data.schema.layout import Layout
from tfx_linear.features.encoder import Encoder
from tfx_linear.features.encoding import Encoding, learn_encoding
from tfx_linear.features.search.search import search
from tfx_linear.features.search.wishes import wants_search
from tfx_linear.features.summary import summarise
from tfx_linear.models import Fit, Weights, family_of, fit
from tfx_linear.models.intervals.held_out import HeldOut
from tfx_linear.models.intervals.interval import PredictionInterval
from tfx_linear.serving.influence import Influence
from tfx_linear.spec import FeaturesSpec, ModelSpec, TrainSpec

type Batches = Sequence[tuple[pa.RecordBatch, RowKeys]]


def learn_terms(
    batches: Batches,
    layout: Layout,
    features: FeaturesSpec,
    model: ModelSpec,
    seed: int = 0,
    live: Encoding | None = None,
) -> tuple[Encoding, Weights | None]:
    """With the weights that the search ended with, if it found any curve or pair."""
    summary = reduce(add, (summarise(batch, keys.row, layout, with_pixels=True) for batch, keys in batches))
    encoding = learn_encoding(summary, layout, features, seed)
    if not wants_search(features, encoding):
        return encoding, None
    return search(batches, encoding, features, family_of(model), seed, live)


def fit_in_memory(
    batches: Batches, layout: Layout, features: FeaturesSpec, model: ModelSpec, train: TrainSpec, seed: int = 0
) -> tuple[Influence, Fit]:
    encoding, start = learn_terms(batches, layout, features, model, seed)
    encoder = Encoder(encoding)
    chunks = (encoder.training_rows(batch, keys.group, keys.time) for batch, keys in batches if len(batch))
    terms, clustered = encoding.design(), bool(layout.origin.choices.by)
    result = fit(
        chunks, terms, layout.classes, model, train, seed=seed, start=start, inference=True, clustered=clustered
    )
    return Influence(encoding, result.weights, result.term_means, family_of(model)), result


def calibrate_interval(batches: Batches, model: Influence, result: Fit, seed: int = 0) -> PredictionInterval | None:
    if not model.family.model.interval:
        return None
    layout = model.encoding.layout
    chunks = (
        (model.encoder.training_rows(batch, keys.group, keys.time), exposures(batch, layout))
        for batch, keys in batches
        if len(batch)
    )
    return PredictionInterval.calibrated(HeldOut.of(chunks, result.fold_fits, seed), model.family)
