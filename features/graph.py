"""The ops that turn packed columns into terms: the preprocessing function of the tf.Transform graph."""

from collections.abc import Callable, Mapping, Sequence
from itertools import accumulate

import numpy as np
import tensorflow as tf

from tfx_linear.features import dates, text
from tfx_linear.features.encoding import Encoding, Factor, Kernel
from tfx_linear.features.summary import names_of

Tensors = Mapping[str, tf.Tensor]


def input_specs(encoding: Encoding) -> dict[str, tf.TensorSpec]:
    """One matrix per column type, as `packing.pack` makes them."""
    dtypes = {"number": tf.int64, "category": tf.string, "date": tf.string, "text": tf.string, "image": tf.float32}
    widths = {kind: len(names_of(encoding.layout, kind)) for kind in dtypes} | {"image": encoding.pixels}
    return {kind: tf.TensorSpec([None, width], dtypes[kind]) for kind, width in widths.items() if width}


def preprocess(inputs: Tensors, encoding: Encoding) -> dict[str, tf.Tensor | tf.RaggedTensor]:
    """`dense` values, one index per slot in `categories`, and any number of indices in `words`.

    An output is left out where it has no terms. Float64 travels as the bits of an int64.
    """
    numbers = [tf.bitcast(inputs["number"], tf.float64)] if "number" in inputs else []
    parsed = dates.parse(inputs["date"]) if "date" in inputs else None
    measured = tf.concat([*numbers, *([parsed.days] if parsed else [])], axis=1) if encoding.numbers else None
    outputs = {}
    if encoding.dense_count:
        dense = _dense(measured, inputs.get("image"), encoding)
        outputs["dense"] = tf.bitcast(dense, tf.int64) if dense.dtype == tf.float64 else dense
        outputs["dense"].set_shape([None, encoding.dense_count])
    if encoding.slots:
        outputs["categories"] = _slots(inputs.get("category"), measured, parsed, encoding)
        outputs["categories"].set_shape([None, len(encoding.slots)])
    if any(column.words for column in encoding.texts):
        outputs["words"] = _words(inputs["text"], encoding)
    return outputs


def lookup_table(mapping: Mapping[str, int] | Mapping[int, int], key_dtype: tf.DType) -> tf.lookup.StaticHashTable:
    """Gives -1 for a key that it lacks."""
    keys, values = tf.constant(list(mapping), key_dtype), tf.constant(list(mapping.values()), tf.int64)
    return tf.lookup.StaticHashTable(tf.lookup.KeyValueTensorInitializer(keys, values), default_value=-1)


def _dense(measured: tf.Tensor | None, image: tf.Tensor | None, encoding: Encoding) -> tf.Tensor:
    scaled, parts = [], []
    if measured is not None:
        mean, centre, scale = np.array([(number.mean, number.centre, number.scale) for number in encoding.numbers]).T
        missing = tf.math.is_nan(measured)
        scaled.append((tf.where(missing, mean, measured) - centre) / scale)
        flags = [tf.cast(tf.gather(missing, encoding.flagged, axis=1), tf.float64)] if encoding.flagged else []
        parts += [*scaled, *flags]
    if image is not None:
        scaled.append(image / 255)
        parts.append(scaled[-1])
    if encoding.kernel:
        parts.append(_random_features(tf.concat([tf.cast(part, tf.float32) for part in scaled], 1), encoding.kernel))
    # Pixels and random features are many, and need no more than float32.
    return tf.concat([tf.cast(part, parts[-1].dtype) for part in parts], axis=1)


def _random_features(scaled: tf.Tensor, kernel: Kernel) -> tf.Tensor:
    """Rahimi and Recht's features: their inner product approaches height * exp(-gamma * squared distance)."""
    random = np.random.default_rng(kernel.seed)
    frequencies = random.normal(0, np.sqrt(2 * kernel.gamma), (scaled.shape[1], kernel.size)).astype(np.float32)
    phases = random.uniform(0, 2 * np.pi, kernel.size).astype(np.float32)
    return tf.cos(scaled @ frequencies + phases) * (2 * kernel.height / kernel.size) ** 0.5


def _slots(
    cells: tf.Tensor | None, measured: tf.Tensor | None, parsed: dates.Dates | None, encoding: Encoding
) -> tf.Tensor:
    categories = encoding.categories
    blocks = [_category_levels(cells, categories)] if categories else []

    def level(factor: Factor) -> tf.Tensor:
        if factor.kind == "category":
            return blocks[0][:, names_of(encoding.layout, "category").index(factor.column)]
        if factor.kind == "buckets":
            assert measured is not None
            return _bucket(measured[:, names_of(encoding.layout, "number").index(factor.column)], factor.edges)
        assert parsed is not None
        return parsed.parts[factor.kind][:, names_of(encoding.layout, "date").index(factor.column)]

    blocks += [_combine(slot.factors, level, slot.size - 1)[:, None] for slot in encoding.slots[len(categories) :]]
    first_terms = [0, *accumulate(slot.size for slot in encoding.slots[:-1])]
    return tf.concat(blocks, axis=1) + tf.constant(first_terms, tf.int64)


def _category_levels(cells: tf.Tensor, factors: Sequence[Factor]) -> tf.Tensor:
    distinct, position = tf.unique(tf.reshape(cells, [-1]))  # Folding is slow, so each spelling is folded once.
    vocabularies = [text.fold_all(factor.levels) for factor in factors]
    find = _vocabulary_lookup(vocabularies)
    levels = find(text.fold(distinct), tf.reshape(position, tf.shape(cells)), tf.range(len(factors), dtype=tf.int64))
    return tf.where(levels < 0, tf.constant([len(vocabulary) for vocabulary in vocabularies], tf.int64), levels)


def _vocabulary_lookup(vocabularies: Sequence[Sequence[str]]) -> Callable[..., tf.Tensor]:
    """Two tables serve any number of columns: from a string to an id, and from an id and a column to an index."""
    ids: dict[str, int] = {}
    indices = {}
    for column, vocabulary in enumerate(vocabularies):
        for index, value in enumerate(vocabulary):
            for form in sorted(text.compositions(value)):
                indices[ids.setdefault(form, len(ids)) * len(vocabularies) + column] = index
    id_table, index_table = lookup_table(ids, tf.string), lookup_table(indices, tf.int64)
    return lambda values, position, column: index_table.lookup(
        tf.gather(id_table.lookup(values), position) * len(vocabularies) + column
    )


def _bucket(values: tf.Tensor, edges: Sequence[float]) -> tf.Tensor:
    bucket = tf.searchsorted(tf.constant([*edges, np.inf], tf.float64), values, side="right", out_type=tf.int64)
    return tf.where(tf.math.is_nan(values), tf.constant(len(edges) + 1, tf.int64), bucket)


def _combine(factors: Sequence[Factor], level: Callable[[Factor], tf.Tensor], unseen: int) -> tf.Tensor:
    index, known = tf.constant(0, tf.int64), tf.constant(True)
    for factor in factors:
        levels = level(factor)
        index = index * len(factor.levels) + levels
        known &= levels < len(factor.levels)
    return tf.where(known, index, tf.constant(unseen, tf.int64))


def _words(cells: tf.Tensor, encoding: Encoding) -> tf.RaggedTensor:
    width, count = len(encoding.texts), encoding.sparse_count
    found, cell = text.words(tf.reshape(cells, [-1]))
    find = _vocabulary_lookup([column.words for column in encoding.texts])
    index = find(found, tf.range(tf.size(found)), cell % width)
    sizes = [sum(slot.size for slot in encoding.slots), *(len(column.words) for column in encoding.texts[:-1])]
    term = index + tf.gather(tf.constant(list(accumulate(sizes)), tf.int64), cell % width)
    # A word counts once in its row.
    pairs = tf.sort(tf.unique(tf.boolean_mask(cell // width * count + term, index >= 0)).y)
    rows = tf.shape(cells, out_type=tf.int64)[0]
    return tf.RaggedTensor.from_value_rowids(pairs % count, pairs // count, rows, validate=False)
