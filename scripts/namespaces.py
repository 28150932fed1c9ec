"""Linux's namespaces, for servers that would else listen on the network, or not get into the clone."""

from __future__ import annotations

import ctypes
import fcntl
import os
import socket
import stat
import struct
from collections.abc import Sequence
from pathlib import Path

NEW_MOUNTS, NEW_USERS, NEW_NETWORK = 0x20000, 0x10000000, 0x40000000
BIND, RECURSIVE, PRIVATE = 0x1000, 0x4000, 0x40000
SET_INTERFACE_FLAGS, UP = 0x8914, 1

libc = ctypes.CDLL(None, use_errno=True)


def leave_network() -> None:
    """From now on, this process and its children have a loopback of their own, and no other address."""
    user, group = os.geteuid(), os.getegid()
    _check(libc.unshare(NEW_NETWORK | (NEW_USERS if user else 0)))
    if user:
        for name, text in ("setgroups", "deny"), ("uid_map", f"{user} {user} 1"), ("gid_map", f"{group} {group} 1"):
            Path("/proc/self", name).write_text(text)
    with socket.socket() as any_socket:
        fcntl.ioctl(any_socket, SET_INTERFACE_FLAGS, struct.pack("16sH22x", b"lo", UP))


def reveal(folders: Sequence[Path]) -> None:
    """For this process and its children, a closed folder above these is open, and holds nothing else. Needs root."""
    closed = {path: _outermost_closed(path) for folder in folders for path in (folder, folder.resolve())}
    hidden = [path for path, above in closed.items() if above]
    if not hidden:
        return
    _check(libc.unshare(NEW_MOUNTS))
    _mount("none", Path("/"), RECURSIVE | PRIVATE)
    handles = [os.open(path, os.O_PATH) for path in hidden]
    for above in {closed[path] for path in hidden}:
        _mount("tmpfs", above, 0, b"tmpfs", b"mode=755")
    umask = os.umask(0o022)
    for path, handle in zip(hidden, handles):  # noqa: B905, which Python 3.8 lacks.
        path.mkdir(parents=True, exist_ok=True)
        _mount(f"/proc/self/fd/{handle}", path, BIND | RECURSIVE)
    os.umask(umask)


def _outermost_closed(path: Path) -> Path | None:
    return next((above for above in reversed(path.parents) if not above.stat().st_mode & stat.S_IXOTH), None)


def _mount(source: str, target: Path, flags: int, kind: bytes | None = None, options: bytes | None = None) -> None:
    _check(libc.mount(source.encode(), bytes(target), kind, ctypes.c_ulong(flags), options))


def _check(result: int) -> None:
    if result:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
