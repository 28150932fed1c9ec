"""One source of rows, and the digest of its content."""

import hashlib
import json
import mmap
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from tfx_linear.spec.errors import InputError
from tfx_linear.store.remote import AnyPath, RemotePath

if TYPE_CHECKING:
    from tfx_linear.data.formats.table import RawTable

QUERY = "data.sql"  # In messages, where a file's name would stand.
CLOCK_TICK_SECONDS = 2  # Of the coarsest file systems. Two edits within one tick have the same change time.
DIGESTS: dict[tuple[str, int, int, int], str] = {}  # Of the files that this process or its parent has read.


@dataclass(frozen=True)
class Source[P: AnyPath]:
    """One in an object store is copied to disk before it is opened, so readers only meet a Path."""

    path: P
    name: str  # For messages.
    is_test: bool = False
    labels: P | None = None  # Of IDX images.
    partition: tuple[tuple[str, str | None], ...] = ()  # Columns that its path gives, with their values.
    version: str = ""  # Stands for its content where its bytes do not, as for a query's rows in any order.
    text_columns: tuple[str, ...] = ()  # Those that a database holds as text, so that their digits are codes.

    @property
    def paths(self) -> list[P]:
        return [self.path, self.labels] if self.labels else [self.path]

    def digest(self) -> str:
        """That of the content, then a dash and that of the partition, if there is one."""
        with naming_os_errors(self.name):
            digests = [_sha256(self.version)] if self.version else list(map(_digest_of, self.paths))
        content = digests[0] if len(digests) == 1 else _sha256("".join(digests))
        return f"{content}-{_sha256(json.dumps(self.partition))[:16]}" if self.partition else content

    def table(self) -> "RawTable | None":
        """Its batches, unless it is a file, whose content tells how to read it."""
        return None

    def stamp(self) -> tuple[int, ...]:
        """Quick to take, and it moves when the source is written to."""
        with naming_os_errors(self.name):
            found = [path.stat() for path in self.paths]
        return tuple(part for status in found for part in (status.st_size, status.st_mtime_ns))

    def download(self, target: Path) -> None:
        """Write a source in an object store as one file that `open_table` reads."""
        assert isinstance(self.path, RemotePath)
        self.path.download(target)


def _sha256(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def _digest_of(path: AnyPath) -> str:
    """A process reads a file once, for as long as its change time, which no program can set, stays the same."""
    if not isinstance(path, Path):
        return _sha256(path.version())
    status, now = path.stat(), time.time()
    if not (digest := DIGESTS.get(key := (str(path), status.st_ino, status.st_size, status.st_ctime_ns))):
        with path.open("rb") as file:
            digest = hashlib.file_digest(file, "sha256").hexdigest()
        if now - status.st_ctime > CLOCK_TICK_SECONDS:
            DIGESTS[key] = digest
    return digest


def begins_with(path: Path, size: int, digest: str) -> bool:
    """Whether a file is an earlier one, of this size and digest, with more appended."""
    if not (path.is_file() and 0 < size < path.stat().st_size):
        return False
    with path.open("rb") as file, mmap.mmap(file.fileno(), size, access=mmap.ACCESS_READ) as start:
        return hashlib.sha256(start).hexdigest() == digest.partition("-")[0]


@contextmanager
def naming_os_errors(name: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"{name} cannot be read: {error.strerror or error}.") from None
