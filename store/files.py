"""Writes that a crash or a power cut cannot leave half done."""

import os
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path


@contextmanager
def replacing(path: Path, is_durable: bool = False, writer: str = "partial") -> Iterator[Path]:
    """Gives a hidden path beside `path`, which takes its place if the block succeeds.

    Processes that may write one file at the same time each name their own `writer`.
    """
    partial = path.with_name(f".{path.name}.{writer}")
    partial.unlink(missing_ok=True)  # One that a kill left behind would keep its mode.
    try:
        yield partial
        (rename_durably if is_durable else os.replace)(partial, path)
    finally:
        partial.unlink(missing_ok=True)


def write_atomically(path: Path, content: str | bytes, mode: int = 0o666) -> None:
    """The file never has more permissions than `mode`, less the umask, or than the one that it replaces."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with suppress(FileNotFoundError):
        mode &= path.stat().st_mode | 0o700
    with (
        replacing(path, is_durable=True) as partial,
        open(partial, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file,
    ):
        file.write(content.encode() if isinstance(content, str) else content)


def rename_durably(source: Path, target: Path) -> None:
    """Rename a file or folder once all of it is on disk."""
    for path in (*source.rglob("*"), source):
        _flush(path)
    source.rename(target)
    _flush(target.parent)


def link_or_copy(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    target.unlink(missing_ok=True)
    try:
        target.hardlink_to(source)
    except OSError:  # Another file system, or one without links.
        shutil.copyfile(source, target)


def numbered(folder: Path, suffix: str = "") -> dict[int, Path]:
    """The entries named `<number><suffix>`, in order."""
    return by_number({path.name.removesuffix(suffix): path for path in folder.glob(f"*{suffix}")})


def by_number[T](named: Mapping[str, T]) -> dict[int, T]:
    return dict(sorted((int(name), one) for name, one in named.items() if name.isascii() and name.isdigit()))


def _flush(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
