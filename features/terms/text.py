"""A weight for each word of a text column. A word counts once in its row."""

from collections.abc import Sequence
from typing import Self

import pyarrow as pa

from tfx_linear.features.backends.primitives import Vocabularies
from tfx_linear.features.terms.term import Mapper, Term, TrainingData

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
