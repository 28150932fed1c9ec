"""The models of the latest runs that pushed nothing, kept so that they can be inspected."""

import shutil
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from tfx_linear.store.checksums import write_checksums
from tfx_linear.store.files import numbered

KEPT = 10


@dataclass(frozen=True)
class Candidates:
    folder: Path

    def find(self, run: int) -> Path | None:
        return numbered(self.folder).get(run)

    def keep(self, run: int, model: Path, prepare: Callable[[Path], None]) -> None:
        """Copy a model, and let `prepare` finish it before it appears."""
        staging = self.folder / ".staging"
        for old in (staging, self.folder / str(run), *list(numbered(self.folder).values())[: 1 - KEPT]):
            shutil.rmtree(old, ignore_errors=True)
        shutil.copytree(model, staging)
        prepare(staging)
        write_checksums(staging)
        staging.rename(self.folder / str(run))
