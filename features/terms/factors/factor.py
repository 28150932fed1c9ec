"""Something that takes one of several levels in each row, or none that training saw."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Self

from pydantic import BaseModel

from tfx_linear.features.terms.term import Mapper, Term


class Factor(BaseModel, ABC):
    kind: str
    column: str
    name: str
    levels: list[str]  # If training saw missing values, the last is "", which stands for them.

    @classmethod
    @abstractmethod
    def mapper(cls, factors: Sequence[Self], others: Sequence[Term]) -> Mapper:
        """To the index of each one's level, or the number of levels where the row has none."""
