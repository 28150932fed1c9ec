"""Rules that span several keys. They read the values as typed, so that they speak up beside other faults."""

import codecs
import re
from collections.abc import Iterator
from typing import Any, get_args

from tfx_linear.spec.document import Key
from tfx_linear.spec.keys import Metric, ModelType

STEPPING_KEYS = ("learning_rate", "batch_size", "steps", "epochs", "shuffle", "init", "stop_below")
CLASS_METRICS = ("accuracy", "log_loss", "auc", "precision", "recall", "f1")
METRICS_OF_MODEL = {
    "linear": ("mse", "rmse", "mae", "r2"),
    "logistic": CLASS_METRICS,
    "softmax": CLASS_METRICS,
    "svm": tuple(metric for metric in CLASS_METRICS if metric != "log_loss"),
}

Faults = Iterator[tuple[Key, str]]


def broken_rules(values: dict[str, Any]) -> Faults:
    yield from _data_rules(_section(values, "data"))
    yield from _model_rules(values)
    yield from _train_rules(_section(values, "train"))


def _section(values: dict[str, Any], name: str) -> dict[str, Any]:
    section = values.get(name)
    return section if isinstance(section, dict) else {}


def _data_rules(data: dict[str, Any]) -> Faults:
    split = _section(data, "split")
    if "dataset" in data and "path" in data:
        yield ("data", "path"), "cannot stand beside data.dataset. Keep one of them."
    if data and "dataset" not in data and "path" not in data:
        yield ("data",), "needs path (your files) or dataset (iris, mnist or penguins)"
    if "by" in split and "time" in split:
        yield ("data", "split", "time"), "cannot stand beside data.split.by. Keep one of them."
    if re.fullmatch(r"\d+[hdw]", str(split.get("test"))) and "time" not in split:
        yield ("data", "split", "test"), "is a length of time, which needs data.split.time"
    encoding = _section(data, "csv").get("encoding", "utf-8")
    try:
        codecs.lookup(str(encoding))
        "".encode(str(encoding))  # Refuses codecs that are not text encodings, such as base64.
    except LookupError:
        yield ("data", "csv", "encoding"), f'needs an encoding such as utf-8, gbk or windows-1252, found "{encoding}"'


def _model_rules(values: dict[str, Any]) -> Faults:
    model = _section(values, "model")
    kind = str(model.get("type"))
    if kind not in get_args(ModelType):
        return
    # A key that spells out its default is harmless under any model.
    for key, default, owner in (("loss", "hinge", "svm"), ("threshold", "0.5", "logistic")):
        if str(model.get(key, default)) != default and kind != owner:
            yield ("model", key), f"applies to {owner} only, and model.type is {kind}"
    if kind == "linear":
        for section, key in (("data", "positive"), ("data", "classes"), ("model", "class_weight")):
            if _section(values, section).get(key, "none") != "none":
                yield (section, key), "applies to classes, and a linear model predicts a number"
    for metric in _section(_section(values, "evaluate"), "require"):
        if metric in get_args(Metric) and metric not in METRICS_OF_MODEL[kind]:
            yield ("evaluate", "require", metric), f"a {kind} model has only {', '.join(METRICS_OF_MODEL[kind])}"


def _train_rules(train: dict[str, Any]) -> Faults:
    if "steps" in train and "epochs" in train:
        yield ("train", "epochs"), "cannot stand beside train.steps. Keep one of them."
    # An explicit `solver: auto` overrides a recipe, as in `--set train.solver=auto`. A forgotten solver is a slip.
    if "solver" not in train:
        for key in STEPPING_KEYS:
            if key in train:
                yield ("train", key), "applies to sgd and adam only. Set train.solver, or remove this key."
