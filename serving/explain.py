"""What moved each row's score away from that of the average training row."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from tfx_linear.features.encoder import EncodedRows
from tfx_linear.features.terms.kernel import Kernel
from tfx_linear.features.terms.term import MISSING
from tfx_linear.serving.effects.decomposition import ColumnEffect, Effects, FittedTerm
from tfx_linear.serving.effects.rows import RowEffects, RowReader, largest
from tfx_linear.serving.predictions import Predictions

ABSENT_WORDS = "(absent words)"

type Named = tuple[np.ndarray, np.ndarray | int]  # Contributions [rows, any], and the index of each one's name or -1.


class Explainer:
    """A row's contributions are the effects of its columns and pairs. A text goes by words, and an image by pixels."""

    def __init__(self, effects: Effects) -> None:
        self._effects, self._read, encoding = effects, RowReader(effects), effects.model.encoding
        self._incomplete = [number.column for number in encoding.numbers if number.missing]
        self._crosses = {id(slot) for slot in encoding.slots}
        wholes = [*effects.columns, *(f"{name}={MISSING}" for name in self._incomplete), ABSENT_WORDS]
        wholes += [*(pair.name for pair in effects.pairs), *map(_name, effects.rest)]
        weights = encoding.names()
        self._names = pa.array(weights + wholes, pa.string())
        self._index = {name: index for index, name in enumerate(wholes, len(weights))}

    def largest(
        self, batch: pa.RecordBatch, rows: EncodedRows, answers: Predictions, count: int
    ) -> dict[str, pa.Array]:
        values, names = np.zeros((count, len(batch))), np.full((count, len(batch)), -1)
        missing = {name: np.asarray(batch[name].is_null(nan_is_null=True)) for name in self._incomplete}
        for some in self._read(batch, rows, answers):
            parts = list(self._contributions(some, missing))
            found = np.concatenate([part for part, _ in parts], axis=1)
            every = [np.broadcast_to(name, part.shape) for part, name in parts]
            named, sizes = np.concatenate(every, axis=1, dtype=np.int32), np.abs(found)
            sizes[named < 0] = -1
            order = largest(sizes, count)
            values[: order.shape[1], some.rows] = np.take_along_axis(found, order, 1).T
            names[: order.shape[1], some.rows] = np.take_along_axis(named, order, 1).T
        columns = {}
        for rank, (value, name) in enumerate(zip(values, names, strict=True), 1):
            columns[f"term_{rank}"] = self._names.take(pa.array(name, mask=name < 0))
            columns[f"contribution_{rank}"] = pa.array(value, mask=name < 0)
        return columns

    def _contributions(self, some: RowEffects, missing: dict[str, np.ndarray]) -> Iterator[Named]:
        absent = []
        for column in self._effects.columns.values():
            if column.column.type == "text":
                for text in column.terms:
                    yield (words := _words(some, text))
                    absent.append(some.of_term(text) - words[0].sum(axis=1))
            elif column.column.type == "image":
                yield from (_pixels(some, image) for image in column.terms)
            else:
                yield some.of_column(column)[:, None], self._column_name(some, column, missing)
        for pair in self._effects.pairs:
            cell = pair.fitted.span.start + some.inputs(pair.fitted)[:, None]
            yield some.of_pair(pair)[:, None], cell if id(pair.fitted.term) in self._crosses else self._index[pair.name]
        for fitted in self._effects.rest:
            yield some.of_term(fitted)[:, None], self._index[_name(fitted)]
        if absent:
            yield np.sum(absent, axis=0)[:, None], self._index[ABSENT_WORDS]

    def _column_name(self, some: RowEffects, column: ColumnEffect, missing: dict[str, np.ndarray]) -> np.ndarray | int:
        name = column.column.name
        if column.column.type == "category" and (own := column.factors[0].own):
            return own.span.start + some.inputs(own)[:, None]
        if name in missing:
            return np.where(missing[name][some.rows, None], self._index[f"{name}={MISSING}"], self._index[name])
        return self._index[name]


def _name(fitted: FittedTerm) -> str:
    return "kernel" if isinstance(fitted.term, Kernel) else ":".join(fitted.term.columns)


def _pixels(some: RowEffects, image: FittedTerm) -> Named:
    values = (some.inputs(image) - image.means) * image.weights.T[some.output]
    return values, np.arange(image.span.start, image.span.stop)


def _words(some: RowEffects, text: FittedTerm) -> Named:
    found = some.inputs(text)  # A CSR matrix.
    lengths = np.diff(found.indptr)
    is_word = np.arange(lengths.max(initial=0)) < lengths[:, None]
    words = np.zeros(is_word.shape, int)
    words[is_word] = found.indices
    values = text.weights[words, some.output[:, None]] * (1 - text.means[words]) * is_word
    return values, np.where(is_word, words + text.span.start, -1)
