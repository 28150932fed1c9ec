"""The folder of what ingestion has worked out. An entry is named after all that it depends on."""

import hashlib
import os
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from uuid import uuid4

from pydantic_core import to_json

FORMAT = 9  # Raise it with any change to what an entry holds, or to how a file is read.
ENTRY = re.compile(r"^\.?([0-9a-f]{32})\.")


class Cache:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._used: set[str] = set()

    def entry(self, *inputs: object) -> Path:
        """A path without a suffix. Each file of the entry adds its own."""
        key = hashlib.sha256(to_json([FORMAT, *inputs])).hexdigest()[:32]
        self._used.add(key)
        return self.folder / "entries" / key

    def prune(self) -> None:
        """Delete the entries that were not asked for, and what killed runs left half written."""
        for path in self.folder.glob("*entries/*"):
            entry = ENTRY.match(path.name)
            if entry and (entry[1] not in self._used or path.name.startswith(".")):
                path.unlink(missing_ok=True)


@contextmanager
def writing(path: Path) -> Iterator[Path]:
    """Gives a temporary path. If the block succeeds and has written to it, it becomes `path`, with a seal."""
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f".{path.name}.{uuid4().hex}")
    try:
        yield temporary
        if temporary.exists():
            checksum = _checksum(temporary, path.name)
            os.replace(temporary, path)
            _seal(path).write_bytes(checksum)
    finally:
        temporary.unlink(missing_ok=True)


def are_intact(*paths: Path) -> bool:
    """Whether the files are as they were written. An entry that is not counts as absent, and is made again."""
    try:
        return all(_seal(path).read_bytes() == _checksum(path, path.name) for path in paths)
    except OSError:
        return False


def _seal(path: Path) -> Path:
    """A file of its own, because a shard must stay plain Parquet."""
    return path.with_name(f"{path.name}.crc")


def _checksum(path: Path, name: str) -> bytes:
    """A CRC, because every run reads the whole cache, and it is accidents that must show."""
    crc = zlib.crc32(name.encode())
    with path.open("rb", buffering=0) as file:
        while block := file.read(1 << 20):
            crc = zlib.crc32(block, crc)
        return f"{crc:08x} {file.tell()}".encode()
