"""What moved each row's score away from that of the average training row."""

from itertools import accumulate

import numpy as np
import pyarrow as pa

from tfx_linear.features.packing import pack
from tfx_linear.models.rows import Words
from tfx_linear.serving.card import WEIGHTS
from tfx_linear.serving.export import as_arrays
from tfx_linear.serving.scorer import Predictions, Scorer

Block = tuple[np.ndarray, np.ndarray]  # Contributions, and the index of each one's name; both [rows, any].


class Explainer:
    """All of a row's contributions add up to its score minus the average score.

    Of two classes that is the positive one's score, and of more the predicted one's.
    """

    def __init__(self, scorer: Scorer) -> None:
        self._transform = scorer.saved_model.front_end.transform
        self._encoding = encoding = scorer.stored.encoding
        with np.load(scorer.stored.path / WEIGHTS) as arrays:
            self._weights, self._means = arrays["coefficients"], arrays["term_means"]
        self._term_count = len(self._means)
        self._names = pa.array([*encoding.terms(), "kernel", "(absent words)"])
        sizes = [slot.size for slot in encoding.slots]
        *slot_starts, self._first_word = accumulate(sizes, initial=encoding.dense_count)
        average = self._weights * self._means[:, None]
        self._slot_averages = np.add.reduceat(average[: self._first_word], slot_starts) if sizes else average[:0]
        self._word_average = average[self._first_word :].sum(axis=0)

    def largest(self, batch: pa.RecordBatch, answers: Predictions, count: int) -> dict[str, pa.Array]:
        rows, outputs = batch.num_rows, self._weights.shape[1]
        dense, categories, words = as_arrays(self._transform(pack(batch, self._encoding.layout.features)), rows)
        output = answers.prediction if outputs > 2 else np.full(rows, outputs - 1)
        terms = categories + self._encoding.dense_count
        blocks = [
            self._dense(dense, output),
            (self._weights[terms, output[:, None]] - self._slot_averages.T[output], terms),
        ]
        blocks += [self._words(words, output)] if words else []
        values, names = (np.concatenate(parts, axis=1) for parts in zip(*blocks, strict=True))
        order = np.argsort(-np.abs(values), axis=1, kind="stable")[:, :count]
        values, names = np.take_along_axis(values, order, 1), np.take_along_axis(names, order, 1)
        columns = {}
        for rank in range(count):
            known = rank < order.shape[1]
            absent = names[:, rank] < 0 if known else np.ones(rows, bool)
            columns[f"term_{rank + 1}"] = self._names.take(pa.array(names[:, rank * known], mask=absent))
            columns[f"contribution_{rank + 1}"] = pa.array(values[:, rank * known], mask=absent)
        return columns

    def _dense(self, dense: np.ndarray, output: np.ndarray) -> Block:
        encoding, width = self._encoding, dense.shape[1]
        values = (dense - self._means[:width]) * self._weights[:width].T[output]
        names = np.tile(np.arange(width), (len(dense), 1))
        # A number and its flag are one cause, named after the flag where the number is missing.
        flags = len(encoding.numbers) + np.arange(len(encoding.flagged))
        values[:, encoding.flagged] += values[:, flags]
        names[:, encoding.flagged] = np.where(dense[:, flags] > 0, flags, encoding.flagged)
        if encoding.kernel:
            first = width - encoding.kernel.size
            values[:, first], names[:, first] = values[:, first:].sum(axis=1), self._term_count
            values, names = values[:, : first + 1], names[:, : first + 1]
        return np.delete(values, flags, axis=1), np.delete(names, flags, axis=1)

    def _words(self, words: Words, output: np.ndarray) -> Block:
        lengths = np.diff(words.row_splits)
        present = np.arange(lengths.max(initial=0)) < lengths[:, None]
        terms = np.full(present.shape, -1)
        terms[present] = words.indices + self._encoding.dense_count
        weights = self._weights[terms, output[:, None]] * present
        values = weights * (1 - self._means[terms])
        absent = (weights * self._means[terms]).sum(axis=1) - self._word_average[output]
        return np.c_[values, absent], np.c_[terms, np.full(len(terms), self._term_count + 1)]
