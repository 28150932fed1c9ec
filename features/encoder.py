"""From a back end's rows to the inputs of all terms."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from scipy import sparse

from tfx_linear.data.schema.labels import labels_and_weights
from tfx_linear.features.backends.arrow import ArrowBackend
from tfx_linear.features.backends.primitives import Backend
from tfx_linear.features.encoding import Encoding
from tfx_linear.features.terms.number import Number
from tfx_linear.features.terms.term import DenseTerm, IndexTerm, Term, mappers
from tfx_linear.models.rows import Array, Rows, Words


@dataclass(frozen=True)
class EncodedRows:
    """Arrays or tensors, as in `models.rows.Rows`. Indices count from the first weight that is not dense."""

    dense: Array
    categories: Array
    words: Words | None = None


class Encoder:
    def __init__(self, encoding: Encoding) -> None:
        self.spans, terms, self._first = encoding.spans(), encoding.terms, encoding.dense_count
        # A kernel reads the numbers that have no line too.
        others = [*encoding.numbers, *(term for term in terms if not isinstance(term, Number))]
        self._dense = mappers([term for term in terms if isinstance(term, DenseTerm)], others)
        self._indices = mappers([term for term in terms if isinstance(term, IndexTerm)], terms)
        self._words = mappers(encoding.texts, terms) if any(text.width for text in encoding.texts) else []
        self._starts = np.array(
            [at.start - self._first for one, at in self.spans if isinstance(one, IndexTerm)], np.int32
        )
        self._layout, self._sparse_count = encoding.layout, encoding.sparse_count
        self._first_word = self._sparse_count - sum(text.width for text in encoding.texts)

    def __call__(self, rows: Backend) -> EncodedRows:
        dense, indices = (rows.join([part(rows) for part in parts]) for parts in (self._dense, self._indices))
        words = [Words(one.indices + self._first_word, one.row_splits) for one in (part(rows) for part in self._words)]
        return EncodedRows(dense, indices + self._starts, *words)

    def training_rows(
        self, batch: pa.RecordBatch, group: np.ndarray | None = None, time: np.ndarray | None = None
    ) -> Rows:
        """With their labels and weights, as the solvers take them."""
        rows, (label, weight) = self(ArrowBackend(batch)), labels_and_weights(batch, self._layout)
        dense, categories = np.ascontiguousarray(rows.dense), np.ascontiguousarray(rows.categories, np.int32)
        given = weight if self._layout.weight_columns() else None
        return Rows(dense, categories, label.astype(np.float64), given, rows.words, group, time)

    def by_term(self, rows: EncodedRows) -> Iterator[tuple[Term, slice, Array]]:
        """Of arrays: each term that has weights, with their place and its inputs."""
        indices = zip(rows.categories.T, self._starts, strict=True)
        for term, span in self.spans:
            if isinstance(term, DenseTerm):
                yield term, span, rows.dense[:, span]
            elif isinstance(term, IndexTerm):
                yield term, span, np.subtract(*next(indices))
            elif rows.words and term.width:
                entries = np.ones(len(rows.words.indices)), rows.words.indices, rows.words.row_splits
                found = sparse.csr_array(entries, (len(rows.dense), self._sparse_count))
                yield term, span, found[:, span.start - self._first : span.stop - self._first]
