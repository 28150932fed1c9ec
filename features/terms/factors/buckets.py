"""Intervals of a number."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Literal, Self

import numpy as np

from tfx_linear.features.terms.term import Factor, Mapper, Term, TrainingData

# In a cross, a number with at most this many values has a level for each, and any other gets ten buckets.
MAX_NUMBER_LEVELS = 60
CROSS_BUCKETS = 10


class Buckets(Factor):
    kind: Literal["buckets"] = "buckets"
    edges: list[float] = []  # A value on an edge lies in the upper bucket.

    @classmethod
    def learn(cls, data: TrainingData) -> list[Self]:
        return [
            cls._by_quantiles(data, name, asked) if isinstance(asked, int) else cls.of(data, name, np.unique(asked))
            for name, asked in data.buckets.items()
        ]

    @classmethod
    def for_cross(cls, data: TrainingData, column: str) -> Self:
        distinct = np.unique(data.samples[column])
        if not 0 < len(distinct) <= MAX_NUMBER_LEVELS:
            return cls._by_quantiles(data, column, CROSS_BUCKETS)
        return cls._of(data, column, list(map(shortest, distinct)), distinct[1:])

    @classmethod
    def _by_quantiles(cls, data: TrainingData, column: str, count: int) -> Self:
        values, edges = data.samples[column], np.empty(0)
        if len(values):
            # A value that fills a bucket alone, such as a gain of 0, gets just one. The other rows share the rest.
            distinct, times = np.unique(values, return_counts=True)
            heavy = times >= len(values) / count
            light = values[~np.isin(values, distinct[heavy])]
            shares = np.linspace(0, 1, max(count - int(heavy.sum()), 1) + 1)[1:-1]
            cuts = np.quantile(light, shares, method="higher") if len(light) else []
            edges = np.unique(np.concatenate([cuts, distinct[heavy], distinct[1:][heavy[:-1]]]))
            edges = edges[edges > distinct[0]]
        return cls.of(data, column, edges)

    @classmethod
    def of(cls, data: TrainingData, column: str, edges: np.ndarray) -> Self:
        return cls._of(data, column, cls.intervals(edges), edges)

    @staticmethod
    def intervals(edges: np.ndarray, is_date: bool = False) -> list[str]:
        bounds = ["-inf", *map(as_date if is_date else shortest, edges), "inf"]
        return [f"[{low}, {high})" for low, high in pairwise(bounds)]

    @classmethod
    def _of(cls, data: TrainingData, column: str, levels: list[str], edges: np.ndarray) -> Self:
        return cls(column=column, name=column, levels=levels + [""] * (column in data.incomplete), edges=edges.tolist())

    @classmethod
    def mapper(cls, factors: Sequence[Self], others: Sequence[Term]) -> Mapper:
        return lambda rows: rows.bin(rows.numbers([one.column for one in factors]), [one.edges for one in factors])


def shortest(value: float) -> str:
    return repr(float(value)).removesuffix(".0")


def as_date(days: float) -> str:
    return str(np.datetime64(round(days * 86400), "s")).replace("T", " ").removesuffix(" 00:00:00")
