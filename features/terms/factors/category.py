"""The values of a category column."""

from collections import Counter
from collections.abc import Sequence
from typing import Literal, Self

import pyarrow as pa

from tfx_linear.data.parsing.cells import fold, fold_categories
from tfx_linear.data.schema.personal import without_strays
from tfx_linear.features.backends.primitives import Vocabularies
from tfx_linear.features.terms.term import Factor, Mapper, Term, TrainingData


class Category(Factor):
    kind: Literal["category"] = "category"
    counts: list[int] = []

    @classmethod
    def learn(cls, data: TrainingData) -> list[Self]:
        """Spellings of one value are merged under the commonest. Levels are sorted, so the first is R's reference."""
        values = data.summary.values
        named = {*values} if data.features.use else {*data.layout.origin.choices.derived}
        spellings = {
            name: list(values[name]) if name in named else without_strays(name, values[name]) for name in values
        }
        folded = iter(fold_categories([spelling for its in spellings.values() for spelling in its]))
        return [cls._of(name, values[name], dict(zip(its, folded, strict=False))) for name, its in spellings.items()]

    @classmethod
    def _of(cls, column: str, counts: Counter[str], folded: dict[str, str]) -> Self:
        shown: dict[str, str] = {}
        totals: Counter[str] = Counter()
        for spelling in sorted(folded, key=lambda value: (-counts[value], value)):
            shown.setdefault(folded[spelling], spelling)
            totals[folded[spelling]] += counts[spelling]
        order = sorted(shown, key=lambda key: (not key, key))
        return cls(
            column=column, name=column, levels=[shown[key] for key in order], counts=[totals[key] for key in order]
        )

    @classmethod
    def mapper(cls, factors: Sequence[Self], others: Sequence[Term]) -> Mapper:
        levels = pa.array([level for factor in factors for level in factor.levels], pa.string())
        vocabularies = Vocabularies(fold(levels), [len(factor.levels) for factor in factors])
        return lambda rows: rows.look_up([factor.column for factor in factors], vocabularies)
