"""The work folder. An input is made there once, and kept."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from harness.processes import REPOSITORY


@dataclass(frozen=True)
class Work:
    folder: Path = REPOSITORY / "runs/benchmarks"
    scale: float = 1  # Of every input's rows.

    def rows(self, count: int) -> int:
        return max(round(count * self.scale), 1)

    def path(self, name: str) -> Path:
        folder = self.folder.resolve() / f"scale-{self.scale:g}"
        folder.mkdir(parents=True, exist_ok=True)
        return folder / name

    def made(self, name: str, make: Callable[[Path], object]) -> Path:
        """A folder that `make` has filled to the end."""
        if not (folder := self.path(name)).exists():
            (partial := self.path(f"{name}.partial")).mkdir(exist_ok=True)
            make(partial)
            partial.rename(folder)
        return folder
