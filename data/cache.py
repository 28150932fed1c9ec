"""The folder of what ingestion has worked out. An entry is named after all that it depends on."""

import hashlib
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from uuid import uuid4

from pydantic_core import to_json

FORMAT = 8  # Raise it with any change to what an entry holds, or to how a file is read.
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
    """Gives a temporary path. If the block succeeds and has written to it, it becomes `path`."""
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f".{path.name}.{uuid4().hex}")
    try:
        yield temporary
        if temporary.exists():
            os.replace(temporary, path)
    finally:
        temporary.unlink(missing_ok=True)
