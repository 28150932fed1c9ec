"""TensorFlow's C library, whose loader of SavedModels is that of TensorFlow Serving. Its address is its file."""

from __future__ import annotations

from contextlib import AbstractContextManager, nullcontext
from pathlib import Path

from service import Service


def library(installed: Path, _folder: Path) -> AbstractContextManager[str]:
    return nullcontext(str(installed / "lib/libtensorflow.so"))


SERVICE = Service("libtensorflow", ["libtensorflow 2.19.* cpu*"], library)
