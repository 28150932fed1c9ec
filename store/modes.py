"""Keeping files from all but their `Readers`: new ones by the umask, which every library obeys, old ones by chmod."""

import os
import stat
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from tfx_linear.store.readers import NOBODY, Readers, group_of

# The process has only one umask, so blocks that overlap in threads add up, and the last to end restores the user's.
_lock = threading.RLock()
_open_blocks: list[tuple[int, int]] = []  # The user's umask, and the bits that the block adds.


@contextmanager
def writing_for(readers: Readers, folder: Path) -> Iterator[None]:
    """What this process and its children make in the block is closed to others from its first byte."""
    with _lock:
        users, added = _users_umask(), readers.withheld_in(folder)
        _open_blocks.append((users, added))
        _set_umask(users)
    try:
        yield
    finally:
        with _lock:
            _open_blocks.remove((users, added))
            _set_umask(users)


@contextmanager
def private_folder() -> Iterator[Path]:
    """A temporary one, for rows that only this process reads."""
    with TemporaryDirectory(prefix="tfx-linear-") as name, writing_for(NOBODY, Path(name)):
        yield Path(name)


def restrict(readers: Readers, *paths: Path) -> list[Path]:
    """Close files, or folders and all in them, to others. Gives those that this user may not change."""
    refused = []
    for path, status in () if readers.everyone else _walk(*paths):
        if status.st_mode & 0o077 and (excess := status.st_mode & readers.withheld(group_of(path, status))):
            try:
                path.chmod(stat.S_IMODE(status.st_mode) & ~excess)
            except FileNotFoundError:
                pass
            except PermissionError:
                refused.append(path)
    return refused


def ordinary_folder_mode() -> int:
    return 0o777 & ~_users_umask()


def make_ordinary(folder: Path) -> None:
    """Give a folder, and all in it, the modes that the user's own umask would have."""
    mode = ordinary_folder_mode()
    for path, status in _walk(folder):
        wanted = mode if stat.S_ISDIR(status.st_mode) else mode & 0o666
        if wanted & ~status.st_mode:
            path.chmod(stat.S_IMODE(status.st_mode) | wanted)


def create_ordinary(folder: Path) -> None:
    missing = [path for path in (folder, *folder.parents) if not path.exists()]
    folder.mkdir(parents=True, exist_ok=True)
    if missing:
        make_ordinary(missing[-1])


def _users_umask() -> int:
    with _lock:
        if _open_blocks:
            return _open_blocks[0][0]
        os.umask(users := os.umask(0o077))
        return users


def _set_umask(users: int) -> None:
    # Of 0, 0o007 and 0o077, each holds the one before.
    os.umask(users | max((added for _, added in _open_blocks), default=0))


def _walk(*paths: Path) -> Iterator[tuple[Path, os.stat_result]]:
    """A folder comes before its content. Links inside are not followed, since they lead to what is not ours."""
    for path in paths:
        with suppress(FileNotFoundError, PermissionError):
            yield path, (status := path.stat())
            if stat.S_ISDIR(status.st_mode):
                with os.scandir(path) as entries:
                    inside = [Path(entry) for entry in entries if not entry.is_symlink()]
                yield from _walk(*inside)
