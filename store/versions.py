"""The push path: numbered SavedModels, of which the highest is live."""

import json
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from filelock import FileLock

from tfx_linear.store.checksums import write_checksums
from tfx_linear.store.files import numbered, rename_durably
from tfx_linear.store.modes import create_ordinary, make_ordinary

CARD = Path("assets.extra/model.json")


@dataclass(frozen=True)
class Versions:
    folder: Path

    def all(self) -> dict[int, Path]:
        return {version: path for version, path in numbered(self.folder).items() if path.is_dir()}

    def live(self) -> int | None:
        return max(self.all(), default=None)

    def path(self, version: int) -> Path:
        return self.all()[version]

    def card(self, version: int) -> dict[str, Any]:
        """A version's description, or nothing for a model that has none to read."""
        try:
            return json.loads((self.path(version) / CARD).read_bytes())
        except (OSError, ValueError):
            return {}

    def publish(self, model: Path, prepare: Callable[[Path, int], None], above: int = 0) -> int:
        """Copy a model beside the versions, let `prepare` finish and try it, and make it live by one rename.

        The new version is higher than all that exist, and than `above`.
        """
        create_ordinary(self.folder)
        # TensorFlow Serving passes over names that are not numbers.
        staging = self.folder / ".tfx-linear-staging"
        with FileLock(self.folder / ".tfx-linear-push.lock"):
            version = max(self.live() or 0, above) + 1
            shutil.rmtree(staging, ignore_errors=True)
            try:
                shutil.copytree(model, staging)
                prepare(staging, version)
                write_checksums(staging)
                make_ordinary(staging)  # A model holds no rows, and another user serves it.
                rename_durably(staging, self.folder / str(version))
            finally:
                shutil.rmtree(staging, ignore_errors=True)
        return version
