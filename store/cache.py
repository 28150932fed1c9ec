"""What a run has worked out and a later one may use again.

An entry is named after all that it depends on, our code included, so it is never out of date. Each of its files has
a checksum, and one that fails it counts as absent.
"""

import hashlib
import pickle
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from uuid import uuid4

import google_crc32c
from pydantic_core import to_json

from tfx_linear.store.files import replacing
from tfx_linear.store.fingerprint import product_digest

_ENTRY = re.compile(r"\.?([0-9a-f]{32})\.")


def cache_key(*inputs: object) -> str:
    return hashlib.sha256(to_json([product_digest(), *inputs], bytes_mode="hex")).hexdigest()[:32]


class Cache:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._used: set[str] = set()

    def entry(self, kind: str, *inputs: object) -> Path:
        """`<key>.<kind>`. Other files belong to the entry if they start with its key, in any folder of the cache."""
        return self.keep(self.folder / f"{cache_key(kind, *inputs)}.{kind}")

    def keep(self, entry: Path) -> Path:
        self._used.add(entry.name.partition(".")[0])
        return entry

    def prune(self) -> None:
        """Delete the entries that were not asked for, and what killed runs left half written."""
        for path in self.folder.rglob("*"):
            entry = _ENTRY.match(path.name)
            if entry and (entry[1] not in self._used or path.name.startswith(".")):
                path.unlink(missing_ok=True)


def save(path: Path, value: object) -> None:
    with writing(path) as partial, partial.open("wb") as file:
        pickle.dump(value, file, pickle.HIGHEST_PROTOCOL)


def load(path: Path) -> Any:
    """None where it is absent."""
    return pickle.loads(path.read_bytes()) if are_intact(path) else None


@contextmanager
def writing(path: Path) -> Iterator[Path]:
    """Gives a path to write to, which becomes `path` if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path, writer=uuid4().hex) as partial:  # Beam may run a job twice at once.
        yield partial
        checksum = _checksum(partial, path.name)
    _checksum_file(path).write_bytes(checksum)


def are_intact(*paths: Path) -> bool:
    try:
        return all(_checksum_file(path).read_bytes() == _checksum(path, path.name) for path in paths)
    except OSError:
        return False


def _checksum_file(path: Path) -> Path:
    """A file of its own, because a shard must stay plain Parquet."""
    return path.with_name(f"{path.name}.crc")


def _checksum(path: Path, name: str) -> bytes:
    """A CRC, because every run reads the whole cache, and it is accidents that must show. The CPU has this one."""
    crc = google_crc32c.value(name.encode())
    with path.open("rb", buffering=0) as file:
        while block := file.read(1 << 18):
            crc = google_crc32c.extend(crc, block)
        return f"{crc:08x} {file.tell()}".encode()
