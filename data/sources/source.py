"""One source of rows, and the digest of its content."""

import hashlib
import mmap
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from tfx_linear.spec.errors import InputError

CLOCK_TICK_SECONDS = 2  # Of the coarsest file systems. Two edits within one tick have the same change time.


@dataclass(frozen=True)
class Source:
    path: Path
    name: str  # For messages.
    is_test: bool = False
    labels: Path | None = None  # Of IDX images.

    @property
    def paths(self) -> list[Path]:
        return [self.path, self.labels] if self.labels else [self.path]

    def digest(self) -> str:
        with naming_os_errors(self.name):
            digests = list(map(_digest_of, self.paths))
        return digests[0] if len(digests) == 1 else hashlib.sha256("".join(digests).encode()).hexdigest()


def _digest_of(path: Path) -> str:
    """A process reads a file once, for as long as its change time, which no program can set, stays the same."""
    status = path.stat()
    has_settled = time.time() - status.st_ctime > CLOCK_TICK_SECONDS
    return (_remembered if has_settled else _read)(path, status.st_ino, status.st_size, status.st_ctime_ns)


def _read(path: Path, *_: int) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


_remembered = lru_cache(maxsize=10_000)(_read)


def begins_with(path: Path, size: int, digest: str) -> bool:
    """Whether a file is an earlier one, of this size and digest, with more appended."""
    if not 0 < size < path.stat().st_size:
        return False
    with path.open("rb") as file, mmap.mmap(file.fileno(), size, access=mmap.ACCESS_READ) as start:
        return hashlib.sha256(start).hexdigest() == digest


@contextmanager
def naming_os_errors(name: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"{name} cannot be read: {error.strerror or error}.") from None
