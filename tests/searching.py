"""A model with curves and pairs from a DataFrame, by the search and the solver alone."""

import numpy as np
from encodings_for_tests import as_batch, layout_of

from tfx_linear.data.examples import RowKeys
from tfx_linear.data.hashing import hash_integers
from tfx_linear.data.schema.labels import labels_and_weights
from tfx_linear.features.encoder import Encoder
from tfx_linear.models import family_of, fit
from tfx_linear.pipeline.in_memory import learn_terms
from tfx_linear.serving.influence import Influence
from tfx_linear.spec import FeaturesSpec, ModelSpec, TrainSpec

AUTO = {"curves": "auto", "pairs": "auto"}


def search(table, features=AUTO, live=None, groups=None, time=None, types=None, **model):
    """The encoding, the search's weights, and the training rows. The label is `y`; `w` and `years` weigh the rows."""
    model, features = ModelSpec(**{"type": "linear", **model}), FeaturesSpec(**features)
    layout = layout_of(table.drop(columns=["w", "years"], errors="ignore"), **types or {})
    layout.weight, layout.exposure = ("w" if "w" in table else None), ("years" if "years" in table else None)
    layout.classes = sorted(set(table.y)) if layout.classes else []
    batch, ids = as_batch(table), hash_integers(np.arange(len(table), dtype=np.uint64))
    keys = RowKeys(ids, ids if groups is None else hash_integers(np.asarray(groups, np.uint64)), time)
    encoding, start = learn_terms([(batch, keys)], layout, features, model, live=live)
    encoding = type(encoding).model_validate_json(encoding.model_dump_json())
    return encoding, start, Encoder(encoding).training_rows(batch, keys.group, time)


def train(table, features=AUTO, live=None, groups=None, time=None, types=None, **model):
    encoding, start, rows = search(table, features, live, groups, time, types, **model)
    spec = ModelSpec(**{"type": "linear", **model})
    found = fit([rows], encoding.design(), encoding.layout.classes, spec, TrainSpec(), start=start)
    assert found.converged
    return Influence(encoding, found.weights, found.term_means, family_of(spec))


def scores(model, table):
    return model(as_batch(table)).raw_scores


def loss(model, table):
    label, weight = labels_and_weights(as_batch(table), model.encoding.layout)
    return np.average(model.family.row_losses(label, scores(model, table)), weights=weight)


def found(encoding, kind):
    return {term.name for term in encoding.more.get(kind, ())}
