"""A push path in an object store, which has neither a rename nor a lock.

No loader opens a SavedModel without its graph, and an object appears whole. So the graph is written last, and a
numbered folder is a version from then on.
"""

import shutil
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from tfx_linear.spec import InputError, OutputBusy
from tfx_linear.store.checksums import GRAPH, model_files, write_checksums
from tfx_linear.store.files import by_number, write_atomically
from tfx_linear.store.remote import AnyPath, RemotePath
from tfx_linear.store.versions import Prepare, PushPath, Versions

# Before the number of a push that died. TensorFlow Serving may have given up on that number, so it is not used again.
ABANDONED = ".tfx-linear-abandoned-"
MODEL_PARTS = {"assets", "assets.extra", "variables", "fingerprint.pb", GRAPH.name}


class BucketVersions(PushPath[RemotePath]):
    def all(self) -> dict[int, RemotePath]:
        return self._folders()[0]

    def on_disk(self, version: int, scratch: Path) -> Path:
        _download(self.path(version), copy := scratch / str(version))
        return copy

    def clear_unfinished(self) -> None:
        for version, folder in self._folders()[1].items():
            if {entry.name for entry in _entries(folder)} <= MODEL_PARTS:  # Any other folder is not ours to delete.
                write_file(self.folder / f"{ABANDONED}{version}", b"")
                with suppress(FileNotFoundError), folder.naming_faults("deleted"):
                    folder.filesystem.delete_dir(folder.key)

    def publish(self, model: Path, prepare: Prepare, above: int = 0, scratch: Path | None = None) -> int:
        self.clear_unfinished()
        version = max([above, *self._taken()]) + 1
        with TemporaryDirectory(prefix="tfx-linear-", dir=scratch) as temporary:
            prepare(staging := Path(shutil.copytree(model, Path(temporary, str(version)))), version)
            write_checksums(staging)
            self._upload(staging, version)
        with suppress(InputError, FileNotFoundError):  # The version is live, and the next push can do this.
            for note in self._abandoned().values():
                with note.naming_faults("deleted"):
                    note.filesystem.delete_file(note.key)
        return version

    def _upload(self, staging: Path, version: int) -> None:
        """Another machine with a copy of the output folder is not locked out, so it looks for one before and after."""
        folder, names = self.folder / str(version), [name for name in model_files(staging) if name != GRAPH]
        busy = OutputBusy(f"Another run is pushing to {self.folder} too, so this one pushed nothing. Run again.")
        if max(self._taken(), default=0) >= version:
            raise busy
        for name in names:
            write_file(folder / name, (staging / name).read_bytes())
        try:
            is_whole = all((folder / name).read_bytes() == (staging / name).read_bytes() for name in names)
        except FileNotFoundError:
            is_whole = False
        if not is_whole or [number for number in self._taken() if number >= version] != [version]:
            raise busy
        write_file(folder / GRAPH, (staging / GRAPH).read_bytes())

    def _folders(self) -> tuple[dict[int, RemotePath], dict[int, RemotePath]]:
        """The versions, and the unfinished folders. Those lie above the live one, since each push first clears them."""
        folders = by_number({entry.name: entry for entry in _entries(self.folder) if entry.is_dir()})
        unfinished = {}
        while folders and not is_finished(folders[highest := max(folders)]):
            unfinished[highest] = folders.pop(highest)
        return folders, unfinished

    def _abandoned(self) -> dict[int, RemotePath]:
        notes = (entry for entry in _entries(self.folder) if entry.name.startswith(ABANDONED))
        return by_number({note.name.removeprefix(ABANDONED): note for note in notes})

    def _taken(self) -> list[int]:
        """A number that has both a folder and a note is there twice."""
        return [*by_number({entry.name: entry for entry in _entries(self.folder)}), *self._abandoned()]


def versions_in(folder: AnyPath) -> PushPath:
    return BucketVersions(folder) if isinstance(folder, RemotePath) else Versions(folder)


def write_file(path: AnyPath, content: bytes) -> None:
    if isinstance(path, Path):
        write_atomically(path, content)
        return
    with path.naming_faults("written"), path.filesystem.open_output_stream(path.key, compression=None) as stream:
        stream.write(content)


def is_finished(folder: RemotePath) -> bool:
    """Azure and HDFS show an empty file while it is written."""
    try:
        return (folder / GRAPH).stat().st_size > 0
    except FileNotFoundError:
        return False


def _entries(folder: RemotePath) -> list[RemotePath]:
    try:
        return list(folder.iterdir())
    except FileNotFoundError:
        return []


def _download(folder: RemotePath, target: Path) -> None:
    target.mkdir(parents=True, exist_ok=True)
    for entry in _entries(folder):
        if entry.is_dir():
            _download(entry, target / entry.name)
        else:
            entry.download(target / entry.name)
