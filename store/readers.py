"""Who, beside its owner, may read a source. Nobody else may read a copy of its rows."""

import operator
import os
import stat
import struct
from collections.abc import Iterable
from dataclasses import dataclass
from functools import reduce
from pathlib import Path

from tfx_linear.spec.urls import Url

READ, ENTER = 0o4, 0o1
ACL_OWNER = 1


@dataclass(frozen=True)
class Readers:
    everyone: bool = False
    group: int | None = None

    def __and__(self, other: "Readers") -> "Readers":
        if self.everyone or other.everyone:
            return other if self.everyone else self
        return self if self == other else NOBODY

    def withheld(self, group: int | None) -> int:
        """The mode bits that a copy of this group must not have."""
        if self.everyone:
            return 0
        return 0o007 if group is not None and group == self.group else 0o077

    def withheld_in(self, folder: Path) -> int:
        """The same for a file that is yet to be made."""
        hands_on_group = folder.is_dir() and folder.stat().st_mode & stat.S_ISGID
        return self.withheld(folder.stat().st_gid if hands_on_group else os.getegid())


EVERYONE, NOBODY = Readers(everyone=True), Readers()


def readers_of(sources: Iterable[Path | Url], destination: Path) -> Readers:
    """Those who can reach and read all sources. A folder that also encloses the destination guards both alike.

    A source at a URL is only for those who hold its keys.
    """
    sources = list(sources)
    if any(isinstance(source, Url) for source in sources):
        return NOBODY
    destination = destination.resolve()
    files = [one.resolve() if os.path.islink(one) else one for one in sources if isinstance(one, Path)]
    holders = (Path(name).resolve() for name in set(map(os.path.dirname, files)))  # Once each, for many files.
    folders = {folder for one in holders for folder in (one, *one.parents)} - {destination, *destination.parents}
    found = [*(_allowed(file, READ) for file in files), *(_allowed(folder, ENTER) for folder in folders)]
    return reduce(operator.and_, found, EVERYONE)


def group_of(path: Path, status: os.stat_result) -> int | None:
    """Whom the group bits of a file's mode speak for. Under an access list, they speak for all that it names."""
    return None if _access_list(path) else status.st_gid


def _allowed(path: Path, permission: int) -> Readers:
    try:
        status = path.stat()
    except OSError:  # Whatever reads it will say so.
        return EVERYONE
    by_group, by_others = status.st_mode >> 3 & permission, status.st_mode & permission
    if by_group and by_others and all(granted & permission for granted in _access_list(path)):
        return EVERYONE
    return Readers(group=group_of(path, status)) if by_group else NOBODY


def _access_list(path: Path) -> list[int]:
    """The permissions in a POSIX access list, less the owner's."""
    try:
        entries = struct.iter_unpack("<HHI", os.getxattr(path, "system.posix_acl_access")[4:])
    except OSError:
        return []
    return [granted for tag, granted, _ in entries if tag != ACL_OWNER]
