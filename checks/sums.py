"""Results that Beam adds up by name."""

from typing import Any


class Sums(dict[Any, Any]):
    def __add__(self, other: "Sums") -> "Sums":
        return Sums({**self, **other, **{key: self[key] + other[key] for key in self.keys() & other.keys()}})
