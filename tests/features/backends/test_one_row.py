"""A single row gets the inputs that it has among others."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from encodings_for_tests import as_batch, encode, layout_of

from tfx_linear.features.backends.arrow import ArrowBackend
from tfx_linear.features.backends.one_row import OneRowBackend
from tfx_linear.features.encoder import Encoder

KNOWN = {
    "number": [0.0, 1, 2.5, 7, None],
    "full": [1, 2, 3, 5],
    "category": ["007", "7", "Zürich", "New York", "ΟΔΟΣ", None],
    "code": ["7", "x"],
    "date": ["2024-02-29", "1969-12-31 23:59:59", "2023-12-31 12:30:00", None],
    "text": ["Win £100, NOW!", "免费中奖 ok", "café now now", "$5 a_b", None],
    "remark": ["now late", "late"],
}
LATER = {
    "number": [-1e15, np.nextafter(2.5, 0)],
    "full": [None, 9],
    "category": ["7.00", " new\u00a0york", "Zu\u0308rich", "οδος", "", "x"],
    "code": [None, "Zürich"],
    "date": ["1000-01-01", "9999-12-31 23:59:59", "1900-03-01"],
    "text": ["", "!!", "cafe\u0301", "late WIN$", "a_b\t5$$"],
    "remark": ["win", None],
}
FEATURES = {
    "buckets": {"number": [0, 2.5], "full": 2},
    "crosses": [["code", "category"], ["date.hour", "full", "code"], ["number", "date.month"]],
}


def table_of(values):
    random = np.random.default_rng(0)
    return pd.DataFrame({name: [its[at % len(its)] for at in random.permutation(120)] for name, its in values.items()})


@pytest.mark.parametrize("features", [FEATURES, {"kernel": {"size": 8}}])
def test_every_primitive_agrees_with_arrows(features):
    table = table_of(KNOWN)
    encoder = Encoder(encode(table, layout_of(table, date="date", text="text", remark="text"), **features))
    batch = as_batch(table_of({name: KNOWN[name] + LATER[name] for name in KNOWN}))
    coded = pa.record_batch(
        [one.dictionary_encode() if one.type == "string" else one for one in batch], batch.schema.names
    )
    together = encoder(ArrowBackend(batch))
    for at in range(len(batch)):
        alone = encoder(OneRowBackend((coded if at % 2 else batch).slice(at, 1)))
        np.testing.assert_allclose(alone.dense[0], together.dense[at], rtol=0, atol=1e-4 * ("kernel" in features))
        np.testing.assert_array_equal(alone.categories[0], together.categories[at])
        start, end = together.words.row_splits[at : at + 2]
        np.testing.assert_array_equal(alone.words.indices, together.words.indices[start:end])
        assert alone.words.row_splits.tolist() == [0, end - start]
