"""One file under several names, by symbolic or hard links to it or to a folder above it."""

from collections import defaultdict
from collections.abc import Hashable, Iterator
from contextlib import suppress
from pathlib import Path

from tfx_linear.data.sources.file_names import original_first
from tfx_linear.data.sources.partitions import partition_of
from tfx_linear.store.remote import AnyPath


def file_identity(path: AnyPath) -> Hashable:
    """The same for all names of a file. One that cannot be read is reported when it is opened."""
    with suppress(OSError):
        if isinstance(path, Path) and (status := path.stat()).st_ino:
            return status.st_dev, status.st_ino
    return path


def second_names(files: list[AnyPath], root: AnyPath) -> set[AnyPath]:
    """Those of the files below `root` whose rows another of them gives."""
    if not isinstance(root, Path):
        return set()
    names = defaultdict(list)
    for path in files:
        names[file_identity(path)].append(path.parts[len(root.parts) :])
    return {root / name for its in names.values() if len(its) > 1 for name in _repeating(its, root)}


def _repeating(names: list[tuple[str, ...]], root: Path) -> Iterator[Path]:
    """The name that stays is no symbolic link, if any is none.

    Tools that save space link equal files. In two partitions these give different rows, so both are read.
    """
    real_root = root.resolve()
    targets = {Path(*parts): root.joinpath(*parts).resolve() for parts in names}
    linked = {name for name, target in targets.items() if target != real_root / name}
    keys = {name: set(partition_of(name.parts[:-1])) for name in targets}

    def preference(name: Path) -> tuple[object, ...]:
        return name in linked, -len(keys[name]), original_first(str(name))

    kept: dict[Path, set] = {}
    for name in sorted(targets, key=preference):
        if targets[name] in kept or any(keys[name] <= its for its in kept.values()):
            yield name
        else:
            kept[real_root / name] = keys[name]
