"""The terms of a model, gathered by column. A pair keeps only what its columns do not explain."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from tfx_linear.data.schema.layout import Column
from tfx_linear.features.terms.factors.category import Category
from tfx_linear.features.terms.slot import Slot
from tfx_linear.features.terms.term import DenseTerm, Factor, IndexTerm, Term
from tfx_linear.serving.effects.purification import margins
from tfx_linear.serving.model import Model


def look_up(table: np.ndarray, codes: np.ndarray, output: np.ndarray) -> np.ndarray:
    """table[codes, output], which takes several times as long."""
    return table.take(codes if table.shape[1] == 1 else codes * np.int64(table.shape[1]) + output)


@dataclass(frozen=True, eq=False)
class FittedTerm:
    term: Term
    span: slice
    weights: np.ndarray  # [width, outputs]
    means: np.ndarray

    @cached_property
    def average(self) -> np.ndarray:
        """Its part of the average row's scores."""
        return self.means @ self.weights

    def effect(self, inputs: np.ndarray) -> np.ndarray:
        """[rows, outputs]."""
        return self.term.effect(inputs, self.weights) - self.average

    def effect_on(self, inputs: np.ndarray, output: np.ndarray) -> np.ndarray:
        """On one output in each row."""
        if isinstance(self.term, IndexTerm):
            return look_up(self.weights, inputs, output) - self.average[output]
        if isinstance(self.term, DenseTerm) and len(self.means) == 1:
            return (inputs[:, 0] - self.means[0]) * self.weights[0].take(output)
        return self.effect(inputs)[np.arange(len(output)), output]


@dataclass(eq=False)
class FactorEffect:
    """Of all terms that use one factor. The arrays have a last entry for the rows without a level."""

    factor: Factor
    values: np.ndarray  # [levels + 1, outputs]
    shares: np.ndarray  # Of the training rows.
    own: FittedTerm | None  # The term of this factor alone, if it has one.


@dataclass
class ColumnEffect:
    """The sum of its terms and factors."""

    column: Column
    terms: list[FittedTerm] = field(default_factory=list)  # Those without factors: a line, a flag, words.
    factors: list[FactorEffect] = field(default_factory=list)  # Those that only pairs use come last.


@dataclass(frozen=True)
class PairEffect:
    """Of a pair or a cross: its weights, less the margins that went to its columns."""

    name: str
    fitted: FittedTerm
    factors: list[FactorEffect]
    margins: list[np.ndarray]

    @property
    def sizes(self) -> list[int]:
        return [len(one.factor.levels) for one in self.factors]

    def at(self, cells: np.ndarray) -> np.ndarray:
        """[cells, outputs], of any cells but the last, which has no levels."""
        moved = (margin[code] for margin, code in zip(self.margins, np.unravel_index(cells, self.sizes), strict=True))
        return self.fitted.effect(cells) - sum(moved)

    def variance(self) -> float:
        """Averaged over the outputs."""
        cells = np.flatnonzero(self.fitted.means[:-1])
        return float(np.mean(self.fitted.means[cells] @ self.at(cells) ** 2))


class Effects:
    """In every row, the effects of the columns, the pairs and the rest add up to its score less the average score."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self.columns = {column.name: ColumnEffect(column) for column in model.encoding.layout.features}
        self.rest: list[FittedTerm] = []  # What belongs to no one column, such as a kernel.
        self._factors: dict[tuple, FactorEffect] = {}
        crosses = []
        for term, span in model.encoder.spans:
            fitted = FittedTerm(term, span, model.weights.coefficients[span], model.means[span])
            if not len(fitted.means):  # A text without words.
                continue
            if not isinstance(term, Slot):
                (self.columns[term.columns[0]].terms if len(term.columns) == 1 else self.rest).append(fitted)
            elif len(term.factors) == 1:
                self._add(term.factors[0], fitted.weights - fitted.average, fitted.means, fitted)
            else:
                crosses.append((term, fitted))
        self.pairs = [self._purified(slot, fitted) for slot, fitted in crosses]

    def _add(self, factor: Factor, values: np.ndarray, shares: np.ndarray, own: FittedTerm | None) -> FactorEffect:
        if found := self._factors.get(key := factor.key):
            found.values = found.values + values
        else:
            found = self._factors[key] = FactorEffect(factor, values, shares, own)
            self.columns[factor.column].factors.append(found)
        return found

    def _purified(self, slot: Slot, fitted: FittedTerm) -> PairEffect:
        lacking = [axis for axis, factor in enumerate(slot.factors) if self._lacks_values(factor)]
        cells, codes, shares = _training_cells(slot, fitted.means, lacking)
        sizes = [len(factor.levels) + 1 for factor in slot.factors]
        moved = margins(codes, sizes, fitted.effect(cells), shares)
        factors = [
            self._add(factor, margin, np.bincount(code, shares, len(margin)), None)
            for factor, margin, code in zip(slot.factors, moved, codes.T, strict=True)
        ]
        return PairEffect(slot.name, fitted, factors, moved)

    def _lacks_values(self, factor: Factor) -> bool:
        """Whether some training rows have none of its levels."""
        if not isinstance(factor, Category):
            return False
        whole = self.columns[factor.column].factors[0]
        return len(factor.levels) < len(whole.factor.levels) or whole.shares[-1] > 0


def _training_cells(slot: Slot, means: np.ndarray, lacking: list[int]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The cells that training rows fell in, with their codes [cells, factors] and their shares."""
    sizes, cells = [len(factor.levels) for factor in slot.factors], np.flatnonzero(means[:-1])
    codes, shares = np.column_stack(np.unravel_index(cells, sizes)), means[cells]
    parts = [(cells, codes, shares)]
    # A value that a category has no level for puts its row in the last cell, whatever the other columns hold.
    # Those are taken to be spread as in the other rows.
    for axis in lacking if means[-1] and len(cells) else ():
        others = np.where(np.arange(len(sizes)) == axis, sizes, codes)
        parts.append((np.full_like(cells, len(means) - 1), others, shares * means[-1] / shares.sum() / len(lacking)))
    cells, codes, shares = map(np.concatenate, zip(*parts, strict=True))
    return cells, codes, shares
