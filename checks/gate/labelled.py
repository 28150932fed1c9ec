"""Labelled rows as the live model sees them: each term's part of their scores."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tfx_linear.checks.like_values import category_codes
from tfx_linear.data.matrices import exposures
from tfx_linear.data.schema.labels import class_positions
from tfx_linear.data.schema.layout import Layout
from tfx_linear.data.split import ALL_COPIES, copies_per_group, hash_rows
from tfx_linear.serving.model import Model
from tfx_linear.spec.model_types import MODEL_TYPES

MOST_LEVELS = 10


@dataclass(frozen=True)
class Labelled:
    batch: pa.RecordBatch
    columns: list[tuple[str, ...]]  # That each part comes from.
    parts: np.ndarray  # [rows, parts, outputs]
    # [rows, any]: what the model has no weight for and its successor would, such as a category's new value.
    unlearned: np.ndarray
    label: np.ndarray  # The number per unit of exposure, or the class's index.
    weight: np.ndarray  # Times the exposure.
    exposure: np.ndarray

    def __len__(self) -> int:
        return len(self.label)


def labelled(batch: pa.RecordBatch, layout: Layout, model: Model) -> Labelled:
    """`layout` is today's. A column that it has dropped or retyped is blank, and one that it adds is unlearned."""
    live = model.encoding.layout
    kept, known = ({(one.name, one.type) for one in side.features} for side in (layout, live))
    columns = {
        one.name: batch[one.name]
        if (one.name, one.type) in kept
        else pa.nulls(len(batch), pa.float64() if one.type == "number" else pa.string())
        for one in live.features
    }
    present = set(batch.schema.names) - set(columns)
    added = [name for name, _ in sorted(kept - known) if name in present]
    columns |= {name: batch[name] for name in added}
    label, weight = batch[live.label.name], np.ones(len(batch))
    if live.weight and live.weight == layout.weight:
        weight = batch[live.weight].to_numpy(zero_copy_only=False)
    values, exposure = _label_values(label, live), exposures(batch, live)
    is_unfit = values < 0 if live.classes else np.isnan(values) | MODEL_TYPES[model.family.model.type].refuses(values)
    distinctive = columns | ({live.exposure: batch[live.exposure]} if live.exposure else {})
    rows = np.flatnonzero((weight > 0) & (exposure > 0) & ~is_unfit & _without_copies(distinctive, label))
    values, weight, exposure = values[rows], weight[rows], exposure[rows]
    if live.exposure:
        values, weight = values / exposure, weight * exposure
    chosen = pa.record_batch(columns | {live.label.name: label}).take(rows)

    sources, parts, unlearned = [], [], [np.empty((len(chosen), 0))]
    for term, span, inputs in model.encoder.by_term(model.encode(chosen)):
        sources.append(term.columns)
        parts.append(term.effect(inputs, model.weights.coefficients[span]))
        unlearned += term.unlearned(inputs, model.means[span])
    unlearned += [np.asarray(chosen[one.column].is_null()) for one in model.encoding.numbers if not one.missing]
    unlearned += [_terms(chosen[name]) for name in added]
    return Labelled(chosen, sources, np.stack(parts, axis=1), np.column_stack(unlearned), values, weight, exposure)


def _terms(column: pa.Array) -> np.ndarray:
    if pa.types.is_floating(column.type):
        values = column.to_numpy(zero_copy_only=False)
        return np.c_[np.nan_to_num(values - (pc.mean(column).as_py() or 0)), ~np.isnan(values)]
    codes = category_codes(column)
    return codes[:, None] == np.argsort(-np.bincount(codes))[:MOST_LEVELS]


def _label_values(label: pa.Array, live: Layout) -> np.ndarray:
    if not live.classes:
        return label.to_numpy(zero_copy_only=False)
    coded = label.cast(pa.string()).fill_null("").dictionary_encode()
    return class_positions(coded.dictionary.to_pylist(), live.classes)[coded.indices.to_numpy()]


def _without_copies(columns: dict[str, pa.Array], label: pa.Array) -> np.ndarray:
    """A hundred bookings of one group are one piece of evidence."""
    others = hash_rows(columns, len(label))
    hashes = others + hash_rows({"": label}, len(label))
    if not len(label) or copies_per_group(hashes, others) != ALL_COPIES:
        return np.ones(len(label), bool)
    return np.isin(np.arange(len(label)), np.unique(hashes, return_index=True)[1])
