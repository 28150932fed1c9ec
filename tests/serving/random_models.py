"""Models with random weights, whose term means are those of a table's rows."""

import numpy as np
import pandas as pd
import pyarrow as pa
from encodings_for_tests import as_batch, encode, layout_of

from tfx_linear.features.encoder import Encoder
from tfx_linear.models import Weights, family_of
from tfx_linear.serving.effects.table import effect_table
from tfx_linear.serving.explain import Explainer
from tfx_linear.serving.influence import Influence
from tfx_linear.spec import ModelSpec

TYPES = {"day": "date", "note": "text"}
FEATURES = {
    "buckets": {"age": 5, "grade": [4, 7]},
    "crosses": [["age", "plan"], ["income", "age"], ["plan", "day.weekday", "grade"]],
}


def applicants(rows=600):
    random = np.random.default_rng(0)
    age = random.integers(18, 80, rows)
    return pd.DataFrame(
        {
            "age": np.where(random.random(rows) < 0.1, np.nan, age),
            "income": age * 10 + random.normal(0, 30, rows),
            "grade": random.integers(1, 10, rows),
            "plan": random.choice(["Basic", "Pro", None], rows, p=[0.6, 0.3, 0.1]),
            "day": (pd.Timestamp("2024-01-01") + pd.to_timedelta(random.integers(0, 300, rows), "D")).strftime("%F"),
            "note": [" ".join(random.choice(["good", "bad", "fine", "slow", "late"], 2)) for _ in range(rows)],
        }
    )


def random_model(table, outputs=1, encoding=None, **features):
    encoding = encoding or encode(table, layout_of(table, **TYPES), **features)
    shape = encoding.dense_count + encoding.sparse_count, outputs
    weights = Weights(np.random.default_rng(1).normal(size=shape), np.ones(outputs))
    family = family_of(ModelSpec(type="softmax" if outputs > 1 else "logistic"))
    model = Influence(encoding, weights, np.zeros(shape[0]), family)
    for term, span, inputs in Encoder(encoding).by_term(model.encode(as_batch(table))):
        is_index = inputs.ndim == 1
        model.means[span] = np.bincount(inputs, minlength=term.width) / len(table) if is_index else inputs.mean(axis=0)
    return model


def answered(explainer, model, table, count):
    batch = as_batch(table)
    return pa.table(explainer(model.effects).largest(batch, model.encode(batch), model(batch), count)).to_pandas()


def explained(model, table):
    """All contributions, with a column for each name."""
    listed = answered(Explainer, model, table, 20).reset_index()
    listed = pd.wide_to_long(listed, ["term", "contribution"], "index", "rank", sep="_").dropna().reset_index()
    return listed.pivot(index="index", columns="term", values="contribution")


def listed_effects(model, classes=("No", "Yes")):
    return pa.Table.from_batches(effect_table(model, classes)).to_pandas()
