"""A term is one summand of the score: some weights, and how a row maps to them."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from typing import Any, ClassVar, Literal, Self

import numpy as np
from pydantic import BaseModel

from tfx_linear.data.names import Names
from tfx_linear.data.schema.layout import Layout
from tfx_linear.features.backends.primitives import Backend
from tfx_linear.features.summary import Summary, measured_columns
from tfx_linear.models.rows import Array, Order, PenaltyBlock
from tfx_linear.spec import FeaturesSpec

INTERCEPT, MISSING, UNSEEN = "(intercept)", "(missing)", "(unseen)"
KINDS: dict[str, type["Term"]] = {}

type Mapper = Callable[[Backend], Any]
type Direction = Literal[-1, 0, 1]  # That the score must go as a number rises.


@dataclass(frozen=True)
class TrainingData:
    """What terms are learned from."""

    summary: Summary
    layout: Layout
    features: FeaturesSpec
    seed: int = 0

    @cached_property
    def samples(self) -> dict[str, np.ndarray]:
        """Of each column of numbers or dates, without the missing values."""
        columns = zip(measured_columns(self.layout), self.summary.sample.T, strict=True)
        return {name: values[~np.isnan(values)] for name, values in columns}

    @cached_property
    def buckets(self) -> dict[str, int | list[float]]:
        return {Names(self.samples).find(name) or name: asked for name, asked in self.features.buckets.items()}

    @cached_property
    def directions(self) -> dict[str, Direction]:
        names = Names(self.samples)
        return {
            names.find(name) or name: 1 if way == "increasing" else -1 for name, way in self.features.monotone.items()
        }

    @cached_property
    def incomplete(self) -> set[str]:
        """Those of them that have missing values."""
        counts = zip(self.samples, self.summary.numbers.count, strict=True)
        return {name for name, count in counts if count < self.summary.rows}


class Term(BaseModel, ABC):
    """A subclass that gives a `kind` is learned in every run, and stored under that name.

    `weights` are the term's own, [width, outputs], `means` their inputs' means over the training rows, and `inputs`
    the term's part of some encoded rows.
    """

    is_readable: ClassVar[bool] = True  # Whether its weights mean something one by one.

    def __init_subclass__(cls, kind: str = "", **keys: Any) -> None:
        super().__init_subclass__(**keys)
        if kind:
            KINDS[kind] = cls

    @classmethod
    def learn(cls, data: TrainingData) -> Sequence[Self]:
        """None of a kind that follows from the layout or from another term."""
        return []

    @classmethod
    @abstractmethod
    def mapper(cls, terms: Sequence[Self], others: Sequence["Term"]) -> Mapper:
        """From a back end's rows to the inputs of all terms of the kind, side by side."""

    @property
    @abstractmethod
    def columns(self) -> tuple[str, ...]: ...

    @abstractmethod
    def names(self) -> list[str]:
        """Of its weights."""

    @property
    def width(self) -> int:
        return len(self.names())

    def penalties(self, place: range) -> list[PenaltyBlock]:
        """On its weights, which have this place among all. With none, they get the spec's `l2` and `l1`."""
        return []

    def effect(self, inputs: Array, weights: np.ndarray) -> np.ndarray:
        """Its part of the scores."""
        return inputs @ weights

    def spreads(self, means: np.ndarray) -> np.ndarray:
        """The standard deviation of each input: sqrt(p (1 - p)) for one that is 0 or 1."""
        return np.sqrt(np.clip(means * (1 - means), 0, None)) * self.is_readable

    def variance(self, weights: np.ndarray, means: np.ndarray) -> float:
        """Of its effect, averaged over the outputs, as if its inputs were independent."""
        return float(np.mean(self.spreads(means) ** 2 @ weights**2))

    def unlearned(self, inputs: Array, means: np.ndarray) -> list[np.ndarray]:
        """Columns of what these rows hold and training never saw, so that it has no weight."""
        return []


class DenseTerm(Term):
    """Its inputs are a number for each weight."""


class IndexTerm(Term):
    """Its input is the index of the one weight that a row gets."""

    def effect(self, inputs: np.ndarray, weights: np.ndarray) -> np.ndarray:
        return weights[inputs]

    def variance(self, weights: np.ndarray, means: np.ndarray) -> float:
        return float(np.mean(means @ weights**2 - (means @ weights) ** 2))

    def unlearned(self, inputs: np.ndarray, means: np.ndarray) -> list[np.ndarray]:
        return [means[inputs] == 0]


class Factor(BaseModel, ABC):
    """Part of a Slot: it takes one of several levels in each row, or none that training saw."""

    kind: str
    column: str
    name: str
    levels: list[str]  # If training saw missing values, the last is "", which stands for them.

    @property
    def key(self) -> tuple:
        """Equal for factors that give every row the same level."""
        return self.kind, self.column, *self.levels, *getattr(self, "edges", ())

    @classmethod
    @abstractmethod
    def mapper(cls, factors: Sequence[Self], others: Sequence[Term]) -> Mapper:
        """To the index of each one's level, or the number of levels where the row has none."""


def own_penalties(place: range, l2: float | None, order: Order | None = None) -> list[PenaltyBlock]:
    if l2 is None and not order:
        return []
    return [PenaltyBlock(place, 1 if l2 is None else l2, follows_l2=l2 is None, order=order)]


def mappers(terms: Sequence[Any], others: Sequence[Term]) -> list[Mapper]:
    """One for each run of terms, or of factors, of the same class."""
    runs = (list(run) for _, run in groupby(terms, type))
    return [run[0].mapper(run, others) for run in runs]
