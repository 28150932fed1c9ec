"""The SavedModel: a front end that turns raw inputs into terms, the weights, and the two signatures."""

import math
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Protocol

import tensorflow as tf

from tfx_linear.data.parsing.numerals import PLAIN
from tfx_linear.features.encoding import Encoding
from tfx_linear.features.graph import Tensors, as_encoded, input_specs
from tfx_linear.features.summary import names_of
from tfx_linear.models import Family, family_of, row_scores
from tfx_linear.models.intervals.interval import PredictionInterval
from tfx_linear.models.rows import Weights
from tfx_linear.serving.card import Input, input_names
from tfx_linear.serving.saved_model.cells import CellReader
from tfx_linear.serving.saved_model.examples import ExampleParser
from tfx_linear.spec import ModelSpec

# Strict JSON has no NaN, and TensorFlow Serving takes no null. No file may hold a number of such a size.
MISSING_IN_JSON = -1e308


class FrontEnd(Protocol):
    """Gives `dense`, `categories` and `words`, as `features.graph.preprocess` does."""

    def inputs(self) -> list[Input]: ...

    def signature(self) -> dict[str, tf.TensorSpec]: ...

    def from_columns(self, columns: Tensors) -> Tensors: ...

    def from_examples(self, serialized: tf.Tensor) -> Tensors: ...


class TableFrontEnd(tf.Module):
    """For the graph that FeatureTransform writes."""

    def __init__(self, encoding: Encoding, transform_graph: Path) -> None:
        super().__init__()
        # Not through tf.Transform's Keras layer, which Keras would trace once more and save with functions of its own.
        self.graph = tf.saved_model.load(str(transform_graph / "transform_fn"))
        self.reader = CellReader(encoding.layout)
        self.parser = ExampleParser(encoding, self.reader)
        self._encoding = encoding

    def inputs(self) -> list[Input]:
        columns = self._encoding.layout.served_inputs()
        names = input_names(column.name for column in columns)
        return [Input(name=name, column=c.name, type=c.type) for name, c in zip(names, columns, strict=True)]

    def signature(self) -> dict[str, tf.TensorSpec]:
        return {
            item.name: tf.TensorSpec(
                [None, self._encoding.pixels] if item.type == "image" else [None],
                tf.float64 if item.type in ("number", "image") else tf.string,
                item.name,
            )
            for item in self.inputs()
        }

    def from_columns(self, columns: Tensors) -> Tensors:
        matrices = self._matrices(columns, self.reader.parse_numbers)
        if "number" in matrices:
            matrices["number"] = missing_as_nan(matrices["number"])
        return self._terms(self.reader(matrices))

    def from_read_columns(self, columns: Tensors) -> Tensors:
        return self._terms(self._matrices(columns, _plain_numbers))

    def from_examples(self, serialized: tf.Tensor) -> Tensors:
        return self._terms(self.reader(self.parser(serialized)))

    @property
    def alters_read_rows(self) -> bool:
        numbers = set(names_of(self._encoding.layout, "number"))
        return self.reader.alters_read_rows or any(
            one.column in numbers and one.type != "number" for one in self.inputs()
        )

    def _matrices(self, columns: Tensors, parse: Callable[[tf.Tensor, tf.Tensor], tf.Tensor]) -> dict[str, tf.Tensor]:
        """Of the features. `parse` reads a number column whose input is a string."""
        sent = {item.column: columns[item.name] for item in self.inputs()}
        for index, name in enumerate(names_of(self._encoding.layout, "number")):
            if sent[name].dtype == tf.string:
                sent[name] = parse(sent[name], tf.fill(tf.shape(sent[name]), index))
        matrices = {}
        for kind in input_specs(self._encoding):
            tensors = [sent[name] for name in names_of(self._encoding.layout, kind)]
            matrices[kind] = tf.cast(tensors[0], tf.float32) if kind == "image" else tf.transpose(tf.stack(tensors))
        return matrices

    def _terms(self, matrices: dict[str, tf.Tensor]) -> Tensors:
        bits = {"number": tf.bitcast(matrices["number"], tf.int64)} if "number" in matrices else {}
        return self.graph.transform_fn(matrices | bits)


def export(
    path: Path,
    front_end: FrontEnd,
    weights: Weights,
    model: ModelSpec,
    classes: Sequence[str],
    interval: PredictionInterval | None = None,
) -> None:
    module, family = tf.Module(), family_of(model)
    module.front_end = front_end
    # Saved from the CPU, so that a model trained on a GPU serves anywhere.
    with tf.device("CPU"):
        module.coefficients = tf.Variable(weights.coefficients, trainable=False)
        module.intercept = tf.Variable(weights.intercept, trainable=False)

    def answer(terms: Tensors) -> dict[str, tf.Tensor]:
        outputs = _outputs(terms, Weights(module.coefficients, module.intercept), family, classes)
        return outputs | (interval.served(family, outputs["scores"]) if interval else {})

    from_columns = tf.function(lambda **columns: answer(front_end.from_columns(columns)), autograph=False)
    from_examples = tf.function(lambda examples: answer(front_end.from_examples(examples)), autograph=False)
    signatures = {
        "serving_default": from_columns.get_concrete_function(**front_end.signature()),
        "examples": from_examples.get_concrete_function(tf.TensorSpec([None], tf.string, "examples")),
    }
    if isinstance(front_end, TableFrontEnd) and front_end.alters_read_rows:
        from_read = tf.function(lambda **columns: answer(front_end.from_read_columns(columns)), autograph=False)
        module.score_read_rows = from_read.get_concrete_function(**front_end.signature())
    options = tf.saved_model.SaveOptions(experimental_custom_gradients=False)
    tf.saved_model.save(module, str(path), signatures, options)


def missing_as_nan(numbers: tf.Tensor) -> tf.Tensor:
    """By a range, because the server's JSON parser does not round exactly."""
    is_missing = tf.math.is_finite(numbers) & (numbers < MISSING_IN_JSON / 10)
    return tf.where(is_missing, tf.constant(math.nan, tf.float64), numbers)


def _plain_numbers(texts: tf.Tensor, _columns: tf.Tensor) -> tf.Tensor:
    """A later model's rows may hold words there, which are missing values to this one."""
    return tf.strings.to_number(tf.where(tf.strings.regex_full_match(texts, PLAIN), texts, "nan"), tf.float64)


def _outputs(terms: Tensors, weights: Weights, family: Family, classes: Sequence[str]) -> dict[str, tf.Tensor]:
    scores = tf.ensure_shape(row_scores(as_encoded(terms), weights), [None, weights.intercept.shape[0]])
    fault = "An input is infinite, or is missing where the preprocessing has no value for that"
    answers = family.answers(tf.debugging.check_numerics(scores, fault))
    if not classes:
        return answers
    names = tf.constant(list(classes))
    every = tf.tile(names[None], [tf.shape(scores)[0], 1])
    return answers | {"prediction": tf.gather(names, answers["prediction"]), "all_classes": every}
