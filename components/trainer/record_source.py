"""Training rows from tf.Example records, through a graph that the user's own Transform wrote."""

from collections.abc import Iterator
from itertools import accumulate, islice
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf
import tensorflow_transform as tft

from tfx_linear.components.trainer.table_source import CALIBRATION_ROWS, TEST_SAMPLE_ROWS
from tfx_linear.data.ingest.row_checks.ranges import labels_of
from tfx_linear.features.graph import Tensors, as_encoded
from tfx_linear.models.rows import Design, Rows
from tfx_linear.serving.card import Input, input_names
from tfx_linear.serving.saved_model.export import missing_as_nan
from tfx_linear.spec import InputError, did_you_mean
from tfx_linear.spec.model_types import MODEL_TYPES

BATCH_ROWS = 8192


class RecordFrontEnd(tf.Module):
    """Vocabulary and bucket indices become categories. All other outputs are taken as numbers."""

    def __init__(self, output: tft.TFTransformOutput, label: str) -> None:
        super().__init__()
        self.graph = output.transform_features_layer()
        raw_specs = {name: spec for name, spec in output.raw_feature_spec().items() if name != label}
        specs = {name: spec for name, spec in sorted(output.transformed_feature_spec().items()) if name != label}
        for name, spec in specs.items():
            if not isinstance(spec, tf.io.FixedLenFeature) or spec.dtype == tf.string:
                raise InputError(
                    f'The Transform output "{name}" must be dense numbers or indices. Fill its missing values first.'
                )
        domains = {name: domain for name, domain in output.transformed_domains().items() if name in specs}
        ranges = {
            name: range(domain.min, domain.max + 1)
            for name, domain in domains.items()
            if getattr(domain, "is_categorical", False) and np.prod(specs[name].shape) == 1
        }
        widths = {name: int(np.prod(spec.shape)) for name, spec in specs.items() if name not in ranges}
        # Behind a function and as tuples, because tf.Module would try to save a dict.
        self._raw_specs, self._ranges, self._widths = (lambda: raw_specs), tuple(ranges.items()), tuple(widths.items())
        self.terms = Design(sum(widths.values()), sum(map(len, ranges.values())))

    def term_names(self) -> list[str]:
        dense = [name if width == 1 else f"{name}[{index}]" for name, width in self._widths for index in range(width)]
        return dense + [f"{name}={index}" for name, indices in self._ranges for index in indices]

    def inputs(self) -> list[Input]:
        specs = self._raw_specs()
        return [
            Input(name=name, column=column, type="category" if specs[column].dtype == tf.string else "number")
            for name, column in zip(input_names(specs), specs, strict=True)
        ]

    def signature(self) -> dict[str, tf.TensorSpec]:
        specs = {}
        for item in self.inputs():
            shape = getattr(self._raw_specs()[item.column], "shape", [])
            dtype = tf.float64 if item.type == "number" else tf.string
            specs[item.name] = tf.TensorSpec([None, *(shape if np.prod(shape) > 1 else [])], dtype, item.name)
        return specs

    def from_columns(self, columns: Tensors) -> Tensors:
        raw = {item.column: _as_parsed(columns[item.name], self._raw_specs()[item.column]) for item in self.inputs()}
        return self.from_transformed(self.graph(raw))

    def from_examples(self, serialized: tf.Tensor) -> Tensors:
        return self.from_transformed(self.graph(tf.io.parse_example(serialized, self._raw_specs())))

    def from_transformed(self, features: Tensors) -> Tensors:
        terms = {}
        if self._widths:
            parts = [tf.reshape(tf.cast(features[name], tf.float64), [-1, width]) for name, width in self._widths]
            terms["dense"] = tf.concat(parts, axis=1)
        if self._ranges:
            firsts = accumulate((len(indices) for _, indices in self._ranges), initial=0)
            slots = [
                tf.reshape(features[name], [-1]) - indices.start + first
                for (name, indices), first in zip(self._ranges, firsts, strict=False)
            ]
            terms["categories"] = tf.stack(slots, axis=1)
        return terms


def _as_parsed(column: tf.Tensor, spec: Any) -> tf.Tensor | tf.SparseTensor:
    column = column if column.dtype == tf.string else missing_as_nan(column)
    if isinstance(spec, tf.io.FixedLenFeature):
        return tf.reshape(tf.cast(column, spec.dtype), [-1, *spec.shape])
    cells = column[:, None]
    present = tf.where(cells != "" if spec.dtype == tf.string else ~tf.math.is_nan(cells))
    return tf.SparseTensor(present, tf.cast(tf.gather_nd(cells, present), spec.dtype), tf.shape(cells, tf.int64))


def class_name(label: bytes | np.number) -> str:
    """The shortest text that tells it from every other label."""
    if isinstance(label, bytes):
        return label.decode(errors="backslashreplace")
    return np.format_float_positional(label, trim="-") if isinstance(label, np.floating) else str(label)


class RecordSource:
    encoding = None

    def __init__(self, examples: Path, transform_graph: Path, label: str | None, model_type: str) -> None:
        self._examples, self._output = examples, tft.TFTransformOutput(str(transform_graph))
        outputs = self._output.transformed_feature_spec()
        if label is None or label not in outputs:
            raise InputError("LinearTrainer's label must name a Transform output." + did_you_mean(label or "", outputs))
        self.label, self._model_type = label, model_type
        self.front_end = RecordFrontEnd(self._output, label)
        self.terms, self.term_names = self.front_end.terms, self.front_end.term_names()
        self._values, self.classes = np.empty(0), list[str]()
        self._training_count = 0  # Known roughly, once the fit has read its share.
        if most_classes := MODEL_TYPES[model_type].most_classes:
            self._values = np.unique(np.concatenate([np.unique(self._labels(batch)) for batch in self._read("train")]))
            self.classes = list(map(class_name, self._values))
            if not 2 <= len(self.classes) <= most_classes:
                raise InputError(f'model.type: {model_type} cannot learn "{label}", with {len(self.classes)} classes')

    def training_rows(self, worker: int, workers: int) -> Iterator[Rows]:
        for rows in map(self._rows, self._read("train", worker, workers)):
            self._training_count += workers * len(rows)
            yield rows

    def calibration_rows(self) -> Iterator[tuple[Rows, np.ndarray]]:
        """Whole batches, spread over the records."""
        stride = max(self._training_count // CALIBRATION_ROWS, 1)
        return ((rows, np.ones(len(rows))) for rows in map(self._rows, islice(self._read("train"), 0, None, stride)))

    def test_sample(self) -> Rows | None:
        return next(map(self._rows, self._read("eval", size=TEST_SAMPLE_ROWS)), None)

    def _read(self, split: str, worker: int = 0, workers: int = 1, size: int = BATCH_ROWS) -> Iterator[Tensors]:
        files = sorted((self._examples / f"Split-{split}").glob("*"))
        if not files:
            return
        records = tf.data.TFRecordDataset(list(map(str, files)), "GZIP" if files[0].suffix == ".gz" else "")
        # Stock Transform names its files so. Any others hold raw examples.
        is_transformed = files[0].name.startswith("transformed_examples")
        specs = self._output.transformed_feature_spec() if is_transformed else self._output.raw_feature_spec()
        for serialized in records.shard(workers, worker).batch(size):
            features = tf.io.parse_example(serialized, specs)
            yield features if is_transformed else self.front_end.graph(features)

    def _labels(self, features: Tensors) -> np.ndarray:
        label = features[self.label]
        if not isinstance(label, tf.Tensor):
            raise InputError(
                f'The Transform output "{self.label}" is sparse, so it may be missing. Drop the rows without one.'
            )
        return label.numpy().ravel()

    def _rows(self, features: Tensors) -> Rows:
        label = self._labels(features)
        rows = as_encoded(self.front_end.from_transformed(features))
        dense, categories = np.array(rows.dense), np.array(rows.categories, np.int32)
        if not self.classes and (bad := MODEL_TYPES[self._model_type].refuses(label)).any():
            raise InputError(
                f'The Transform output "{self.label}" holds {labels_of(self._model_type)}, but one is'
                f" {label[bad][0]:g}. Drop such rows, or choose another model.type."
            )
        if self.classes:
            known = np.isin(label, self._values)  # A test row of another class cannot be scored.
            dense, categories, label = dense[known], categories[known], np.searchsorted(self._values, label[known])
        return Rows(dense, categories, label.astype(np.float64))
