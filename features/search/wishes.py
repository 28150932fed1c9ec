"""What the spec allows the search, and what the live model suggests to it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from tfx_linear.data.names import Names
from tfx_linear.features.encoding import Encoding
from tfx_linear.features.search.columns import NumberColumn, SearchColumn
from tfx_linear.features.terms.curve import Curve
from tfx_linear.features.terms.pair import Pair
from tfx_linear.spec import FeaturesSpec, InputError, did_you_mean

MOST_PAIRS = 100

type PairKey = tuple[SearchColumn, SearchColumn]


@dataclass(frozen=True)
class Wishes:
    curves: list[SearchColumn]  # That may get one.
    paired: list[SearchColumn]  # That may be in a pair that the search chooses.
    most_pairs: int
    listed_pairs: list[PairKey]
    # The live model's stay for as long as there is any evidence for them.
    earlier_curves: dict[SearchColumn, np.ndarray]  # With their variances.
    earlier_pairs: dict[PairKey, Pair]

    @classmethod
    def of(cls, features: FeaturesSpec, columns: Sequence[SearchColumn], live: Encoding | None) -> "Wishes":
        names = Names({column.column for column in columns})
        bucketed, monotone = ({names.find(name) for name in named} for named in (features.buckets, features.monotone))
        listed = {names.find(name) for name in features.curves} if isinstance(features.curves, list) else set()
        curves = [one for one in columns if (features.curves == "auto" or one.column in listed)]
        curves = [one for one in curves if one.column not in bucketed]
        most = MOST_PAIRS if features.pairs == "auto" else features.pairs if isinstance(features.pairs, int) else 0
        # A pair could undo the order that the column's own effect keeps.
        paired = [one for one in columns if most and one.column not in monotone and one.varies]
        pairs = _listed(features.pairs, columns) if isinstance(features.pairs, list) else []

        known = {(one.name, isinstance(one, NumberColumn)): one for one in columns}
        earlier_curves, earlier_pairs = {}, {}
        for term in live.terms if live else ():
            if isinstance(term, Curve | Pair):
                its = [one for factor in term.factors if (one := known.get((factor.name, factor.kind == "buckets")))]
                if isinstance(term, Curve) and its:
                    earlier_curves[its[0]] = np.array(term.variances)
                    its[0].earlier[term.levels] = term.factors[0], term.shares
                elif isinstance(term, Pair) and len(its) == 2:
                    earlier_pairs[its[0], its[1]] = term
                    for column, factor, axis in zip(its, term.factors, term.axes, strict=True):
                        column.earlier[term.levels] = factor, axis.shares
        return cls(curves, paired, most, pairs, earlier_curves, earlier_pairs)

    def less(self, names: frozenset[str]) -> "Wishes":
        curves, paired = ([one for one in columns if one.name not in names] for columns in (self.curves, self.paired))
        return replace(self, curves=curves, paired=paired)


def wants_search(features: FeaturesSpec, encoding: Encoding) -> bool:
    is_asked = features.curves not in ("none", []) or features.pairs not in ("none", 0, [])
    return is_asked and bool(encoding.numbers or encoding.slots)


def _listed(pairs: list[list[str]], columns: Sequence[SearchColumn]) -> list[PairKey]:
    """A date stands for its trend."""
    known = {one.column: one for one in columns if isinstance(one, NumberColumn)} | {one.name: one for one in columns}
    names, keys = Names(known), dict[frozenset, PairKey]()
    for written in pairs:
        for name in written:
            if not (found := names.find(name)):
                raise InputError(
                    f'features.pairs: "{name}" is not a category, a number, a date or a part of one among the features.'
                    + did_you_mean(name, known)
                )
            if not known[found].varies:
                raise InputError(f'features.pairs: "{name}" has one value in all training rows. Remove that pair.')
        left, right = (known[names.find(name) or name] for name in written)
        keys.setdefault(frozenset((left, right)), (left, right))
    return list(keys.values())
