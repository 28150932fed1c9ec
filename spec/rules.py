"""Rules that span several keys, which the sections in `keys.py` run as validators.

They read the values as typed, so that they speak up beside other faults. Each names a key from its own section down.
"""

import codecs
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import pairwise
from typing import Any, get_args

from pydantic import BaseModel

from tfx_linear.spec.document import Key
from tfx_linear.spec.model_types import MODEL_TYPES, types_that
from tfx_linear.spec.values import Metric

STEPPING_KEYS = ("learning_rate", "batch_size", "steps", "epochs", "shuffle", "init", "stop_below")
DEFAULTS_OF_OWN_KEYS = {"loss": "hinge", "threshold": "0.5", "power": "1.5"}
CLASSES_ONLY = "applies to classes, and a {} model predicts a number"
WHOLE_SCORE = "must hold for the whole score"

Values = Mapping[str, Any]
Faults = Iterator[tuple[Key, str]]


def given(section: Any) -> Values:
    """The keys that have a value."""
    values = section.model_dump() if isinstance(section, BaseModel) else section
    return {key: value for key, value in values.items() if value is not None} if isinstance(values, Mapping) else {}


def no_rules(_: Values) -> Faults:
    return iter(())


def split_rules(split: Values) -> Faults:
    if "by" in split and "time" in split:
        yield ("time",), "cannot stand beside data.split.by. Keep one of them."
    if re.fullmatch(r"\d+[hdw]", str(split.get("test"))) and "time" not in split:
        yield ("test",), "is a length of time, which needs data.split.time"


def csv_rules(csv: Values) -> Faults:
    encoding = csv.get("encoding", "utf-8")
    try:
        codecs.lookup(str(encoding))
        "".encode(str(encoding))  # Refuses codecs that are not text encodings, such as base64.
    except LookupError:
        yield ("encoding",), f'needs an encoding such as utf-8, gbk or windows-1252, found "{encoding}"'


def data_rules(data: Values) -> Faults:
    sources = [key for key in ("dataset", "path", "sql") if key in data]
    for key in sources[1:]:
        yield (key,), f"cannot stand beside data.{sources[0]}. Keep one of them."
    if not sources:
        yield (), "needs path (your files) or dataset (iris, mnist or penguins)"
    if "sql" in data and "window" in data:
        yield ("window",), "counts files, and data.sql has none. Choose the rows in the query."


def features_rules(features: Values) -> Faults:
    for name, edges in given(features.get("buckets")).items():
        with suppress(TypeError, ValueError):  # What is no number is a fault of the key's own.
            if any(float(low) >= float(high) for low, high in pairwise(_items(edges))):
                yield (
                    ("buckets", name),
                    f"needs edges that rise, found {', '.join(map(str, edges))}. Sort them, and give each once.",
                )
    for index, pair in enumerate(_items(features.get("pairs"))):
        if len(_items(pair)) == 2 and _folded(pair[0]) == _folded(pair[1]):
            yield (
                ("pairs", index),
                f'needs two different columns, and has "{pair[0]}" twice. For one, use features.curves.',
            )
    for name in given(features.get("monotone")):
        if "kernel" in features:
            yield ("monotone", name), f"{WHOLE_SCORE}, which features.kernel would bend. Keep one of them."
        for key in ("pairs", "crosses"):
            if any(_folded(name) == _folded(one) for group in _items(features.get(key)) for one in _items(group)):
                yield (
                    ("monotone", name),
                    f"{WHOLE_SCORE}, which a term of two columns would bend. Take it out of features.{key}.",
                )


def _items(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | tuple) else []


def _folded(name: Any) -> list[str]:
    return str(name).casefold().split()


def model_rules(model: Values) -> Faults:
    kind = str(model.get("type"))
    if kind not in MODEL_TYPES:
        return
    for owner, model_type in MODEL_TYPES.items():
        for key in model_type.own_keys:
            # A key that spells out its default is harmless under any model.
            if key in model and str(model[key]) != DEFAULTS_OF_OWN_KEYS.get(key) and kind != owner:
                yield (key,), f"applies to {owner} only, and model.type is {kind}"
    if not MODEL_TYPES[kind].most_classes and model.get("class_weight", "none") != "none":
        yield ("class_weight",), CLASSES_ONLY.format(kind)
    if given(model.get("threshold")) and model.get("class_weight", "none") != "none":
        yield ("threshold",), "costs need true probabilities, which model.class_weight distorts. Keep one of them."
    if MODEL_TYPES[kind].most_classes and "interval" in model:
        yield ("interval",), f"applies to a numeric label, and model.type {kind} predicts a class. Remove this key."
    if not MODEL_TYPES[kind].has_errors and model.get("errors") == "robust":
        others = types_that(lambda one: one.has_errors, "or")
        yield ("errors",), f"model.type {kind} has no standard errors. Remove this key, or choose {others}."


def train_rules(train: Values) -> Faults:
    if "steps" in train and "epochs" in train:
        yield ("epochs",), "cannot stand beside train.steps. Keep one of them."
    # An explicit `solver: auto` overrides a recipe, as in `--set train.solver=auto`. A forgotten solver is a slip.
    if "solver" not in train:
        for key in STEPPING_KEYS:
            if key in train:
                yield (key,), "applies to sgd and adam only. Set train.solver, or remove this key."


def rules_across_sections(spec: Values) -> Faults:
    kind = str(given(spec.get("model")).get("type"))
    if kind not in MODEL_TYPES:
        return
    for key in ("positive", "classes"):
        if not MODEL_TYPES[kind].most_classes and key in given(spec.get("data")):
            yield ("data", key), CLASSES_ONLY.format(kind)
    if not MODEL_TYPES[kind].takes_exposure and "exposure" in given(spec.get("data")):
        only = f"applies to {types_that(lambda one: one.takes_exposure)} only, and model.type is {kind}"
        yield ("data", "exposure"), f"{only}. Choose one of those, or weight the rows with data.weight."
    features = given(spec.get("features"))
    if not MODEL_TYPES[kind].takes_monotone and features.get("monotone"):
        yield (
            ("features", "monotone"),
            f"needs a single score, and {kind} has one for each class. Remove this key, or use logistic.",
        )
    for metric in given(given(spec.get("evaluate")).get("require")):
        if metric in get_args(Metric) and metric not in MODEL_TYPES[kind].metrics:
            yield ("evaluate", "require", metric), f"a {kind} model has only {', '.join(MODEL_TYPES[kind].metrics)}"
