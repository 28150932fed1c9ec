"""What a step keeps in the output's work folder, named so that after one more file there is one more to add."""

import hashlib
import pickle
from collections.abc import Iterable, Sequence
from itertools import accumulate
from pathlib import Path
from typing import Any

from tfx_linear.store.files import write_atomically

DIGEST_BYTES = 32


def name_for(*facts: object) -> str:
    return hashlib.sha256(repr(facts).encode()).hexdigest()[:32]


def sum_names(names: Iterable[str]) -> list[str]:
    """The first name itself, then a name for the sum of the first two, and so on."""
    return list(accumulate(names, lambda earlier, name: f"{name_for(earlier, name)}.sum"))


def keep(path: Path, value: object) -> None:
    body = pickle.dumps(value)
    write_atomically(path, _digest(path, body) + body)


def is_kept(path: Path) -> bool:
    """A damaged file counts as absent, and so is made again."""
    try:
        content = memoryview(path.read_bytes())
    except OSError:
        return False
    return content[:DIGEST_BYTES] == _digest(path, content[DIGEST_BYTES:])


def last_kept(paths: Sequence[Path]) -> int:
    """The position of the longest sum that can be used, or else 0."""
    return next((index for index in reversed(range(len(paths))) if is_kept(paths[index])), 0)


def read_kept(path: Path) -> Any:
    return pickle.loads(memoryview(path.read_bytes())[DIGEST_BYTES:])


def _digest(path: Path, body: bytes | memoryview) -> bytes:
    digest = hashlib.sha256(path.name.encode())
    digest.update(body)
    return digest.digest()
