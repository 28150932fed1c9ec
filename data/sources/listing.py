"""What lies at a location: the files to read, the Delta tables, and what is passed over."""

import glob
import json
import re
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from urllib.parse import unquote

from tfx_linear.data.sources import file_names as names
from tfx_linear.data.sources.links import second_names
from tfx_linear.data.sources.partitions import is_partition
from tfx_linear.spec.errors import InputError, did_you_mean
from tfx_linear.store.remote import AnyPath

DELTA_LOG = "_delta_log"
SPARK_LOG = "_spark_metadata"
MARKERS = {DELTA_LOG: "Delta", SPARK_LOG: "Spark", ".hoodie": "Hudi", "metadata": "Iceberg"}

# Why something is passed over.
SUBFOLDER = "a subfolder is read only as a partition, such as day=3/, or by a glob, such as */*"
OTHER_KIND = "not named like the tables that are read, which a glob such as *.txt can name"
UNFINISHED = "named as hidden or unfinished"
TWIN = "a table of the same name lies beside it"
LINK = "a link to a folder"
SECOND_NAME = "a link to a file that is read under another name"
CLOSED = "no permission to read it"
UNCOMMITTED = f"the stream has not committed it to {SPARK_LOG}"
UNLOGGED = "no part of the Delta table"


class FileSearch:
    """`key` names the location in messages."""

    def __init__(self, location: AnyPath, key: str) -> None:
        self._key = key
        self._entries: dict[AnyPath, list[AnyPath]] = {}
        self._formats: dict[AnyPath, str | None] = {}
        self._passed_over: dict[AnyPath, str] = {}
        # Each table's folder, with the files that are named in it, or None for all.
        self.delta_tables: dict[AnyPath, set[AnyPath] | None] = {}
        self._committed: dict[AnyPath, set[str]] = {}
        self.root, found = self._find(location)
        files = [path for path in found if not self._joins_table(path)]
        uncommitted = dict.fromkeys(filter(self._is_uncommitted, files), UNCOMMITTED)
        files = [path for path in files if path not in uncommitted]
        if uncommitted and not files:
            raise InputError(f"{key}: {location} has no file that its stream has committed to {SPARK_LOG}.")
        files = [path for path in files if not _is_empty_part(path)] or files
        links = dict.fromkeys(second_names(files, self.root), SECOND_NAME)
        self.files = [path for path in files if path not in links]
        unfound = {path: why for path, why in self._passed_over.items() if path not in found}
        self.passed_over = unfound | uncommitted | links

    def _find(self, location: AnyPath) -> tuple[AnyPath, dict[AnyPath, None]]:
        if location.is_file():
            return location.parent, {location: None}
        if location.is_dir():
            root, files = location, self._tables_in(location)
            fault = f"{location} holds no CSV, TSV, Parquet, Feather, JSON Lines or IDX file."
        elif location.exists():
            raise InputError(
                f"{self._key}: {location} is a pipe or a device, and can be read only once. Save it as a file."
            )
        elif escaped := self._as_listed(location):
            return self._find(escaped)
        else:
            root, pattern = self._as_glob(location)
            files, fault = self._matched_files(root, pattern), f"no file matches {location}."
        if not files and not self.delta_tables:
            self._table_around(root)
            raise InputError(f"{self._key}: {fault}{self._hint_of_subfolders(root)}")
        return root, dict.fromkeys(files)

    def _hint_of_subfolders(self, root: AnyPath) -> str:
        folders = (path for path, why in list(self._passed_over.items()) if why == SUBFOLDER)
        below = (path for folder in folders for path in self._matches(folder, ["**"]))
        kind = next((found[0] for path in below if (found := names.TABLE.search(path.name))), None)
        return f" For subfolders, use a glob such as {root}/**/*{kind}" if kind else ""

    def _as_listed(self, location: AnyPath) -> AnyPath | None:
        """A URL's %20 was read as a space, but a partition's name may hold those very signs."""
        if isinstance(location, Path) or not (root := next((one for one in location.parents if one.is_dir()), None)):
            return None
        name, *rest = location.parts[len(root.parts) :]
        escaped = (path for path in self._list(root) if path.name != name and unquote(path.name) == name)
        return next((path / "/".join(rest) for path in escaped), None)

    def _as_glob(self, location: AnyPath) -> tuple[AnyPath, Sequence[str]]:
        """The part that exists is taken literally, so a folder's name may hold brackets."""
        root = next((parent for parent in location.parents if parent.is_dir()), None)
        if root is None:
            raise InputError(f"{self._key}: {location} does not exist.")
        pattern = location.parts[len(root.parts) :]
        if not any(map(glob.has_magic, pattern)):
            nearest = did_you_mean(
                pattern[0], sorted(one.name for one in self._list(root) if names.is_visible(one.name))
            )
            raise InputError(f"{self._key}: {location} does not exist.{nearest if 'Did you' in nearest else ''}")
        return root, pattern

    def _matched_files(self, root: AnyPath, pattern: Sequence[str]) -> list[AnyPath]:
        files: list[AnyPath] = []
        for path in self._matches(root, pattern):
            if path.is_file() and not names.NOTE.search(path.name) and names.is_visible(path.name):
                files += [] if path.name.startswith("deletion_vector_") else [path]
            elif not path.is_dir():
                self._pass_over(path, UNFINISHED)
            elif names.is_visible(path.name) and (
                is_partition(path.name) or names.TABLE.search(path.name) or self._format_of(path)
            ):
                files += self._tables_in(path)
            elif "**" not in pattern:
                self._pass_over(path, SUBFOLDER)
        return [path for path in files if names.IDX_IMAGES.search(path.name)] or files

    def _matches(self, folder: AnyPath, pattern: Sequence[str]) -> Iterator[AnyPath]:
        part, *rest = pattern
        try:
            entries = self._list(folder)
        except PermissionError:
            self._pass_over(folder, CLOSED)
            return
        if part == "**":
            yield from self._matches(folder, rest or ["*"])
        for path in entries:
            name = path.name if isinstance(path, Path) else unquote(path.name)
            if part not in ("**", path.name) and not fnmatchcase(name, part):
                continue
            is_asked_for = part == path.name or part[0] in "._"
            if part != "**" and not rest:
                yield path
            elif path.is_dir() and not (is_asked_for or names.is_visible(path.name)):
                self._pass_over(path, UNFINISHED)
            elif path.is_dir() and not (path.is_symlink() and _real(path) in (_real(folder), *_real(folder).parents)):
                yield from self._matches(path, pattern if part == "**" else rest)

    def _tables_in(self, folder: AnyPath) -> list[AnyPath]:
        files = [path for path in self._files_in(folder) if not names.NOTE.search(path.name)]
        tables = [path for path in files if names.IDX_IMAGES.search(path.name)]
        if tables:
            files = [path for path in files if not names.IDX_LABELS.search(path.name)]
        else:
            tables = [path for path in files if names.TABLE.search(path.name)]
            tables = tables or [path for path in files if names.PLAIN_TABLE.search(path.name)]
            # A workbook is kept, to be refused by name.
            tables += [path for path in files if names.ARCHIVE.search(path.name) or names.WORKBOOK.search(path.name)]
        twins = _twins(tables)
        for path in files:
            self._pass_over(path, TWIN if path in twins else OTHER_KIND)
        return [path for path in tables if path not in twins]

    def _files_in(self, folder: AnyPath) -> Iterator[AnyPath]:
        """Subfolders such as `old/` are passed over, but not partitions such as `day=3/`."""
        entries = self._list(folder)
        if self._is_delta(folder):
            self.delta_tables[_real(folder)] = None
            for path in entries:
                if names.TABLE.search(path.name) and not names.COLUMNAR.search(path.name):
                    self._pass_over(path, UNLOGGED)
            return
        for path in entries:
            if not names.is_visible(path.name):
                self._pass_over(path, UNFINISHED)
            elif not path.is_dir():
                yield path
            elif not is_partition(path.name):
                self._pass_over(path, SUBFOLDER)
            elif path.is_symlink():
                self._pass_over(path, LINK)
            else:
                yield from self._files_in(path)

    def _pass_over(self, path: AnyPath, why: str) -> None:
        if not names.holds_no_rows(path.name):
            self._passed_over[path] = why

    def _list(self, folder: AnyPath) -> list[AnyPath]:
        if folder not in self._entries:
            self._entries[folder] = list(folder.iterdir())
        return self._entries[folder]

    def _joins_table(self, path: AnyPath) -> bool:
        """A table format keeps removed files on disk, so only its log may say whether this one counts."""
        table = self._table_around(path.parent) if names.COLUMNAR.search(path.name) else None
        if table and (named := self.delta_tables.setdefault(table, set())) is not None:
            named.add(_real(path.parent) / path.name)
        return table is not None

    def _is_uncommitted(self, path: AnyPath) -> bool:
        """A stream leaves the files of a failed batch behind, and writes their rows again."""
        folders = path.parents if names.PART.match(path.name) else ()
        if not (stream := next((folder for folder in folders if self._format_of(folder) == "Spark"), None)):
            return False
        if stream not in self._committed:
            self._committed[stream] = _committed_names(stream / SPARK_LOG)
        return path.name not in self._committed[stream]

    def _table_around(self, folder: AnyPath) -> AnyPath | None:
        folder = _real(folder)
        return next(filter(self._is_delta, [folder, *folder.parents]), None)

    def _is_delta(self, folder: AnyPath) -> bool:
        """Other table formats are refused."""
        kind = self._format_of(folder)
        if kind not in (None, "Delta", "Spark"):
            raise InputError(
                f"{self._key}: {folder} is an Apache {kind} table, which cannot be read: its folder also holds deleted"
                " rows. Export the table as Parquet files or as a Delta table."
            )
        return kind == "Delta"

    def _format_of(self, folder: AnyPath) -> str | None:
        if folder not in self._formats:
            found = {path.name: path for path in self._entries.get(folder) or (folder / name for name in MARKERS)}
            marked = (kind for name, kind in MARKERS.items() if name in found and _is_marker(found[name]))
            self._formats[folder] = next(marked, None)
        return self._formats[folder]


def _committed_names(log: AnyPath) -> set[str]:
    """Each batch has a file: a version, then a line of JSON for each part. A compact one holds all before it."""
    batches: list[AnyPath] = [path for path in log.iterdir() if path.name.removesuffix(".compact").isdigit()]
    batches.sort(key=lambda path: names.natural_order(path.name))
    first = max((at for at, path in enumerate(batches) if path.suffix), default=0)
    try:
        entries = [json.loads(line) for path in batches[first:] for line in path.read_bytes().splitlines()[1:]]
        actions = {entry["path"].rpartition("/")[2]: entry["action"] for entry in entries}
    except (ValueError, KeyError, TypeError, AttributeError):
        raise InputError(f"{log} cannot be read as the log of a Spark stream. Export the table anew.") from None
    return {name for name, action in actions.items() if action == "add"}


def _is_empty_part(path: AnyPath) -> bool:
    """A task without rows writes one. Any other empty file may be a failed export, and is refused."""
    is_text_part = (names.PART.search(path.name) or re.match(r"part[-_.]\d", path.name)) and not names.COLUMNAR.search(
        path.name
    )
    return bool(is_text_part) and path.stat().st_size == names.EMPTY_BYTES.get(path.suffix, 0)


def _is_marker(path: AnyPath) -> bool:
    try:
        return path.is_dir() and (
            path.name != "metadata" or any(".metadata.json" in one.name for one in path.iterdir())
        )
    except (PermissionError, InputError) as error:
        if not re.search("Permission denied|ACCESS_DENIED|HTTP status 403", str(error)):
            raise
        return False  # What lies above the data may be closed to us.


def _real(folder: AnyPath) -> AnyPath:
    return folder.resolve() if isinstance(folder, Path) else folder


def _twins(tables: list[AnyPath]) -> set[AnyPath]:
    """Archives that lie beside what was unpacked from them, and workbooks beside their exports."""
    plain = [path for path in tables if names.unpacked(path.name) == path.name and not names.WORKBOOK.search(path.name)]
    packed = set(tables) - set(plain)
    if not packed:
        return packed
    unpacked = {(path.parent, name) for path in plain for name in (path.name, path.name.rpartition(".")[0])}
    exported = {path.name.split(".")[0] for path in tables if not names.WORKBOOK.search(path.name)}
    return {
        path
        for path in packed
        if (path.parent, names.unpacked(path.name)) in unpacked
        or (names.WORKBOOK.search(path.name) and path.name.split(".")[0] in exported)
    }
