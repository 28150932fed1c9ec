"""The push path: numbered SavedModels, of which the highest is live."""

import json
import shutil
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from filelock import FileLock

from tfx_linear.spec import InputError
from tfx_linear.store.checksums import write_checksums
from tfx_linear.store.files import numbered, rename_durably
from tfx_linear.store.modes import create_ordinary, make_ordinary
from tfx_linear.store.remote import AnyPath

CARD = Path("assets.extra/model.json")

type Prepare = Callable[[Path, int], None]  # Of a model's copy on disk, and the version that it is to be.


@dataclass(frozen=True)
class PushPath[P: AnyPath](ABC):
    folder: P

    @abstractmethod
    def all(self) -> dict[int, P]: ...

    @abstractmethod
    def publish(self, model: Path, prepare: Prepare, above: int = 0, scratch: Path | None = None) -> int:
        """Copy a model, let `prepare` finish and try the copy, and make it live in one step.

        The new version is higher than all that exist, and than `above`.
        """

    @abstractmethod
    def clear_unfinished(self) -> None:
        """Delete what a push that died has left."""

    @abstractmethod
    def on_disk(self, version: int, scratch: Path) -> Path:
        """For TensorFlow to load: the version itself, or a copy within `scratch`."""

    def live(self) -> int | None:
        return max(self.all(), default=None)

    def path(self, version: int) -> P:
        return self.all()[version]

    def card(self, version: int) -> dict[str, Any]:
        """A version's description, or nothing for a model that has none to read."""
        try:
            return json.loads((self.path(version) / CARD).read_bytes())
        except (OSError, ValueError):
            return {}

    def fault(self, error: InputError, version: int, copy: Path) -> InputError:
        """Of what `on_disk` gave, under the name that the user knows."""
        return InputError(*(reason.replace(str(copy), str(self.path(version))) for reason in error.reasons))


class Versions(PushPath[Path]):
    """On a file system, where a version appears by one rename."""

    def all(self) -> dict[int, Path]:
        return {version: path for version, path in numbered(self.folder).items() if path.is_dir()}

    def publish(self, model: Path, prepare: Prepare, above: int = 0, scratch: Path | None = None) -> int:
        create_ordinary(self.folder)
        with self._lock():
            version, staging = max(self.live() or 0, above) + 1, self._staging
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

    def clear_unfinished(self) -> None:
        if self._staging.exists():
            with self._lock():
                shutil.rmtree(self._staging, ignore_errors=True)

    def on_disk(self, version: int, scratch: Path) -> Path:
        return self.path(version)

    @property
    def _staging(self) -> Path:
        return self.folder / ".tfx-linear-staging"  # TensorFlow Serving passes over names that are not numbers.

    def _lock(self) -> FileLock:
        return FileLock(self.folder / ".tfx-linear-push.lock")
