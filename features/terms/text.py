"""A weight for each word of a text column. A word counts once in its row."""

from collections.abc import Iterator, Sequence
from typing import Self

import numpy as np
import pyarrow as pa

from tfx_linear.features.backends.primitives import Vocabularies
from tfx_linear.features.terms.term import Contributions, Mapper, Term, TrainingData
from tfx_linear.models.rows import Array

MAX_WORDS = 100_000


class Text(Term):
    column: str
    words: list[str]

    @classmethod
    def learn(cls, data: TrainingData) -> list[Self]:
        terms = []
        for column, rows_per_word in data.summary.words.items():
            # A word of one row teaches nothing, and may be somebody's name or number.
            shared = sorted((-rows, word) for word, rows in rows_per_word.items() if rows > 1)
            terms.append(cls(column=column, words=sorted(word for _, word in shared[:MAX_WORDS])))
        return terms

    @classmethod
    def mapper(cls, terms: Sequence[Self], others: Sequence[Term]) -> Mapper:
        words = pa.array([word for term in terms for word in term.words], pa.string())
        vocabularies = Vocabularies(words, [term.width for term in terms])
        return lambda rows: rows.words([term.column for term in terms], vocabularies)

    @property
    def columns(self) -> tuple[str, ...]:
        return (self.column,)

    @property
    def width(self) -> int:
        return len(self.words)

    def names(self) -> list[str]:
        return [f"{self.column}={word}" for word in self.words]

    def contributions(
        self, inputs: Array, weights: np.ndarray, means: np.ndarray, output: np.ndarray
    ) -> Iterator[Contributions]:
        """The inputs are a CSR matrix."""
        lengths = np.diff(inputs.indptr)
        is_word = np.arange(lengths.max(initial=0)) < lengths[:, None]
        words = np.full(is_word.shape, -1)
        words[is_word] = inputs.indices
        its_weights = weights[words, output[:, None]] * is_word
        yield Contributions(None, its_weights * (1 - means[words]), words)
        absent = (its_weights * means[words]).sum(axis=1) - (means @ weights)[output]
        yield Contributions("(absent words)", absent[:, None], np.array([self.width]))
