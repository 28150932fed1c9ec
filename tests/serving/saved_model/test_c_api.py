"""The C++ loader, which TensorFlow Serving uses, answers as Python does, for every family and every kind of term."""

import inspect
import os
import pickle
import subprocess
import sys
from itertools import chain, repeat
from pathlib import Path
from typing import get_args

import numpy as np
import pandas as pd
import pytest
import tensorflow as tf
from features.backends.test_agreement import TERMS, encoding_of, table_of
from served import Served, write
from tensorflow.core.protobuf.saved_model_pb2 import SavedModel
from tensorflow_serving.apis.prediction_log_pb2 import PredictionLog

from tfx_linear.components.transform import write_transform_graph
from tfx_linear.data.parsing.durations import Clock
from tfx_linear.data.schema.layout import Column
from tfx_linear.features.backends.primitives import DATE_PARTS
from tfx_linear.features.terms.term import Factor, Term
from tfx_linear.models import Weights, family_of
from tfx_linear.models.intervals.interval import PredictionInterval
from tfx_linear.models.intervals.residuals import ResidualQuantiles
from tfx_linear.serving.card import CARD, ENCODING, Card
from tfx_linear.serving.saved_model.export import MISSING_IN_JSON, TableFrontEnd, export
from tfx_linear.serving.saved_model.scorer import Scorer
from tfx_linear.serving.saved_model.warmup import WARMUP, write_warmup
from tfx_linear.spec import ModelSpec
from tfx_linear.spec.model_types import MODEL_TYPES

LIBRARY = os.environ.get("TFX_LINEAR_TEST_LIBTENSORFLOW")
pytestmark = [
    pytest.mark.services,
    pytest.mark.skipif(not LIBRARY, reason="needs `scripts/test --services`"),
]


def kinds_in(encoding):
    factors = [factor for term in encoding.terms for factor in getattr(term, "factors", ())]
    columns = [column.type for column in encoding.layout.features]
    return {*map(type, encoding.terms), *map(type, factors), *(factor.kind for factor in factors), *columns}


def covering_cases():
    """Few of the back ends' cases, which between them have every kind that any has."""
    encodings = {case: encoding_of(*TERMS[case]) for case in TERMS}
    left = set().union(*map(kinds_in, encodings.values()))
    while left:
        case = max(encodings, key=lambda case: len(kinds_in(encodings[case]) & left))
        left -= kinds_in(encodings[case])
        yield case, encodings[case]


def exported(folder, encoding, model_type):
    """With random weights, through the transform graph that a run writes."""
    model = ModelSpec(type=model_type)
    classes = ["no", "yes", "sí"][: min(model.most_classes, 3)]
    family, rule = family_of(model), ResidualQuantiles(knots=[0, 2], offsets=[(-1, 1), (-2, 3)])
    interval = None if classes or family.has_totals else PredictionInterval(rows=100, rule=rule)
    outputs = family.outputs(len(classes))
    coefficients = np.random.default_rng(0).normal(0, 0.3, (encoding.dense_count + encoding.sparse_count, outputs))
    write_transform_graph(encoding, folder / "graph")
    front_end = TableFrontEnd(encoding, folder / "graph")
    export(folder, front_end, Weights(coefficients, np.ones(outputs)), model, classes, interval)
    (folder / CARD).parent.mkdir()
    (folder / CARD).write_text(
        Card(inputs=front_end.inputs(), label="y", classes=classes, model=model).model_dump_json()
    )
    (folder / ENCODING).write_text(encoding.model_dump_json())
    write_warmup(scorer := Scorer(folder))
    return scorer


def as_columns(scorer, table, missing=np.nan):
    def tensor(cells, kind):
        if kind in ("number", "image"):
            return tf.constant(np.nan_to_num(np.stack(cells).astype(float), nan=missing))
        return tf.constant(cells.fillna("").tolist())

    return {item.name: tensor(table[item.column], item.type) for item in scorer.card.inputs}


def as_examples(table):
    def serialized(row):
        example = tf.train.Example()
        for name, cell in row.items():
            if isinstance(cell, str):
                example.features.feature[name].bytes_list.value.append(cell.encode())
            elif not np.all(pd.isna(cell)):
                example.features.feature[name].float_list.value.extend(np.ravel(cell))
        return example.SerializeToString()

    return {"examples": tf.constant([serialized(row) for row in table.to_dict("records")])}


def warmup_requests(folder):
    records = tf.data.TFRecordDataset(str(folder / WARMUP)).as_numpy_iterator()
    for request in (PredictionLog.FromString(record).predict_log.request for record in records):
        inputs = {name: tf.constant(tf.make_ndarray(proto)) for name, proto in request.inputs.items()}
        yield request.model_spec.signature_name, inputs


def packed(tensor):
    content = tensor.numpy().ravel().tolist() if tensor.dtype == tf.string else tensor.numpy().tobytes()
    return tensor.dtype.as_datatype_enum, list(tensor.shape), content


def unpacked(dtype, shape, content):
    dtype = tf.as_dtype(dtype).as_numpy_dtype
    return (np.array(content, object) if isinstance(content, list) else np.frombuffer(content, dtype)).reshape(shape)


def asked_in_c(folder, requests):
    """As the server does, it finds a signature's tensors by the names that the graph's file gives them."""
    [graph] = SavedModel.FromString((folder / "saved_model.pb").read_bytes()).meta_graphs
    signatures = [graph.signature_def[name] for name, _ in requests]
    assert all(set(one.inputs) == set(inputs) for one, (_, inputs) in zip(signatures, requests, strict=True))
    sent = [
        ({one.inputs[key].name: packed(inputs[key]) for key in inputs}, [one.outputs[key].name for key in one.outputs])
        for one, (_, inputs) in zip(signatures, requests, strict=True)
    ]
    command = [sys.executable, "-I", "-S", Path(__file__).with_name("c_client.py"), LIBRARY]  # Without site-packages.
    result = subprocess.run(command, input=pickle.dumps((str(folder), sent)), capture_output=True, timeout=120)
    assert result.returncode == 0, result.stderr.decode()
    return [
        {key: unpacked(*tensor) for key, tensor in zip(one.outputs, tensors, strict=True)}
        for one, tensors in zip(signatures, pickle.loads(result.stdout), strict=True)
    ]


@pytest.fixture(scope="module")
def cases():
    """One for each family. Those left over get the quickest."""
    quickest = repeat(("unscaled numbers", encoding_of(*TERMS["unscaled numbers"])))
    return dict(zip(MODEL_TYPES, chain(covering_cases(), quickest), strict=False))


def test_the_cases_have_every_kind(cases):
    def concrete(kind):
        below = [one for one in kind.__subclasses__() if one.__module__.startswith("tfx_linear")]
        return {its for one in below for its in concrete(one)} | (set() if inspect.isabstract(kind) else {kind})

    every = {*concrete(Term), *concrete(Factor), *DATE_PARTS, *get_args(Column.model_fields["type"].annotation)}
    assert not every - set().union(*(kinds_in(encoding) for _, encoding in cases.values()))


def compared(scorer, requests):
    """The C API's answers, once they are known to be Python's. The warm-up comes first, as in the server."""
    encoding, warmup = scorer.stored.encoding, list(warmup_requests(scorer.stored.path))
    assert [name for name, _ in warmup] == ["serving_default", "examples"]
    answers = asked_in_c(scorer.stored.path, warmup + requests)
    tolerance = 1e-5 if encoding.pixels or encoding.kernel else 1e-12  # Those are float32.
    for (name, inputs), answer in zip(warmup + requests, answers, strict=True):
        expected = scorer.saved_model.signatures[name](**inputs)
        assert answer.keys() == expected.keys()
        for key, tensor in expected.items():
            if tensor.dtype == tf.string:
                np.testing.assert_array_equal(answer[key], tensor.numpy(), strict=True)
            else:
                np.testing.assert_allclose(answer[key], tensor.numpy(), tolerance, tolerance)
    return answers[len(warmup) :]


@pytest.mark.parametrize("model_type", MODEL_TYPES)
def test_both_signatures_and_the_warm_up_are_answered_as_in_python(model_type, cases, tmp_path):
    case, encoding = cases[model_type]
    scorer, table = exported(tmp_path, encoding, model_type), table_of(TERMS[case][0], later=True)[:60]
    requests = [("serving_default", as_columns(scorer, table, missing)) for missing in (np.nan, MISSING_IN_JSON)]
    with_nan, from_json, _ = compared(scorer, [*requests, ("examples", as_examples(table))])
    np.testing.assert_equal(from_json, with_nan)
    assert len(np.unique(with_nan["scores"])) > 1 and ("low" in with_nan) == (model_type in ("linear", "gamma"))


def test_cells_of_every_notation_are_read_as_in_a_file(tmp_path):
    cells = pd.DataFrame(
        {
            "price": ["$1,234.50", "($12.25)", "$7"],
            "start": ["22:40", "12:30 AM", "1:05 pm"],
            "wait": ["-1 days +23:00:00", "P2DT20H1M57S", "1h 30m 500ms"],
            "lap": ["59:30", "1:02:03", "-3:45.5"],
            "seen": ["20240131T1405Z", "2024-03-31 2:05 PM America/Lima", "2024-06-30T14:05:09+01:00"],
        }
    )
    random = np.random.default_rng(0)
    table = pd.DataFrame({name: random.choice(cells[name], 200) for name in cells})
    write(table.assign(y=random.normal(size=200)), tmp_path / "data/rows.csv")
    model = Served(tmp_path)
    assert {reading.clock for reading in model.layout.feature_readings()} == set(get_args(Clock.__value__))
    write_warmup(model.scorer)
    path = write(cells, tmp_path / "new.csv")
    columns = as_columns(model.scorer, cells.assign(price=[1234.5, -12.25, 7]))
    for answer in compared(model.scorer, [("serving_default", columns), ("examples", as_examples(cells))]):
        assert answer["prediction"] == pytest.approx(model.predict(path), rel=1e-9)
