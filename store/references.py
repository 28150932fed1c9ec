"""Where each model's reference rows lie. They are users' rows, so only their owner reads them, and few are kept."""

from dataclasses import dataclass
from pathlib import Path

from tfx_linear.store.files import numbered, write_atomically

KEPT = 10
SUFFIX = ".parquet"


@dataclass(frozen=True)
class References:
    folder: Path

    def path(self, run: int | None) -> Path:
        return self.folder / f"{run}{SUFFIX}"

    def write(self, run: int, content: bytes) -> None:
        write_atomically(self.path(run), content, mode=0o600)
        for old in list(numbered(self.folder, SUFFIX).values())[:-KEPT]:
            old.unlink()
