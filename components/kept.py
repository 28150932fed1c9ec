"""Names for what a step keeps in the output's work folder, so that after one more file there is one more to add."""

import hashlib
from collections.abc import Iterable
from itertools import accumulate


def name_for(*facts: object) -> str:
    return hashlib.sha256(repr(facts).encode()).hexdigest()[:32]


def sum_names(names: Iterable[str]) -> list[str]:
    """The first name itself, then a name for the sum of the first two, and so on."""
    return list(accumulate(names, lambda earlier, name: f"{name_for(earlier, name)}.sum"))
