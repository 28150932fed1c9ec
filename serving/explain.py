"""What moved each row's score away from that of the average training row."""

import numpy as np
import pyarrow as pa

from tfx_linear.features.encoder import EncodedRows
from tfx_linear.serving.model import Model
from tfx_linear.serving.predictions import Predictions

CELLS = 500_000  # Of inputs at a time, because an explanation takes memory per row and weight.
WORDS = 200  # What a row with text is taken to hold.


class Explainer:
    """All of a row's contributions add up to its score minus the average score.

    Of two classes that is the positive one's score, and of more the predicted one's.
    """

    def __init__(self, model: Model) -> None:
        self._model, self._names = model, pa.array(model.encoding.names(), pa.string())

    def largest(self, rows: EncodedRows, answers: Predictions, count: int) -> dict[str, pa.Array]:
        total, outputs = answers.raw_scores.shape
        output = answers.prediction if outputs > 2 else np.full(total, outputs - 1)
        inputs = list(self._model.encoder.by_term(rows))
        size = max(CELLS // (rows.dense.shape[1] + rows.categories.shape[1] + WORDS * bool(rows.words)), 2048)
        values, names = np.zeros((count, total)), np.full((count, total), -1)
        causes: dict[str, int] = {}
        for start in range(0, total, size):
            some = slice(start, start + size)
            found, named = self._contributions(inputs, some, output[some], causes)
            order = np.argsort(np.where(named < 0, 1, -np.abs(found)), axis=1, kind="stable")[:, :count]
            values[: order.shape[1], some] = np.take_along_axis(found, order, 1).T
            names[: order.shape[1], some] = np.take_along_axis(named, order, 1).T
        words, columns = pa.concat_arrays([self._names, pa.array(list(causes), pa.string())]), {}
        for rank, (value, name) in enumerate(zip(values, names, strict=True), 1):
            columns[f"term_{rank}"] = words.take(pa.array(name, mask=name < 0))
            columns[f"contribution_{rank}"] = pa.array(value, mask=name < 0)
        return columns

    def _contributions(
        self, inputs: list[tuple], some: slice, output: np.ndarray, causes: dict[str, int]
    ) -> tuple[np.ndarray, np.ndarray]:
        """Both [rows, any], the second with the index of each one's name. `causes` get those after the weights'."""
        model, found = self._model, dict[str | int, tuple[np.ndarray, np.ndarray]]()
        for term, span, its in inputs:
            weights, means = model.weights.coefficients[span], model.means[span]
            for cause, values, weight in term.contributions(its[some], weights, means, output):
                name = np.where(weight < 0, -1, weight + span.start)
                if cause:
                    name[weight == len(means)] = len(self._names) + causes.setdefault(cause, len(causes))
                if cause in found:
                    values, name = values + found[cause][0], np.where(name < 0, found[cause][1], name)
                found[cause or len(found)] = values, np.broadcast_to(name, values.shape)
        values, names = (np.concatenate(parts, axis=1) for parts in zip(*found.values(), strict=True))
        return values, names
