"""A push path in an object store, which has neither a rename nor a lock.

No loader opens a SavedModel without its graph, and an object's copy appears whole. So the graph is copied in last,
once all files have been read back, and a numbered folder is a version from then on.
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

# With a number, it names that version's graph on its way. That of a dead push is emptied and stays, so that the number
# is not used again: TensorFlow Serving may have given up on it.
UPLOAD = ".tfx-linear-upload-"
MODEL_PARTS = {"assets", "assets.extra", "variables", "fingerprint.pb", GRAPH.name}


class BucketVersions(PushPath[RemotePath]):
    def all(self) -> dict[int, RemotePath]:
        """Some stores go on listing a folder after all in it was deleted."""
        from pyarrow.fs import FileSelector

        with self.folder.naming_faults():
            everything = FileSelector(self.folder.key, recursive=True, allow_not_found=True)
            found = [info.path for info in self.folder.filesystem.get_file_info(everything) if info.size]
        names = (key.removeprefix(f"{self.folder.key}/") for key in found if key.endswith(f"/{GRAPH}"))
        return by_number({(name := graph.rpartition("/")[0]): self.folder / name for graph in names})

    def live(self) -> int | None:
        """Without listing every version's files, since each run asks."""
        return self._newest()[0]

    def path(self, version: int) -> RemotePath:
        return self.folder / str(version)

    def on_disk(self, version: int, scratch: Path) -> Path:
        _download(self.path(version), copy := scratch / str(version))
        return copy

    def clear_unfinished(self) -> None:
        (live, unfinished), uploads = self._newest(), self._uploads()
        for version, upload in uploads.items():
            if version <= (live or 0):
                _delete(upload)
            elif upload.stat().st_size:  # Should that push be alive after all, it now has no graph to finish with.
                write_file(upload, b"")
        for version, folder in unfinished.items():
            if {entry.name for entry in _entries(folder)} <= MODEL_PARTS:  # Any other folder is not ours to delete.
                write_file(self._upload(version), b"")
                _delete(folder)

    def publish(self, model: Path, prepare: Prepare, above: int = 0, scratch: Path | None = None) -> int:
        self.clear_unfinished()
        version = max(above, self._highest_number()) + 1
        with TemporaryDirectory(prefix="tfx-linear-", dir=scratch) as temporary:
            prepare(staging := Path(shutil.copytree(model, Path(temporary, str(version)))), version)
            write_checksums(staging)
            if not self._put(staging, version):
                raise OutputBusy(f"Another run is pushing to {self.folder} too, so this one pushed nothing. Run again.")
        with suppress(InputError):  # The version is live, and the next run can do this.
            for number, upload in self._uploads().items():
                if number <= version:
                    _delete(upload)
        return version

    def _put(self, staging: Path, version: int) -> bool:
        """False where another run got in the way, as one on another machine with a copy of the output folder can."""
        folder, upload = self.folder / str(version), self._upload(version)
        targets = {staging / name: upload if name == GRAPH else folder / name for name in model_files(staging)}
        if self._highest_number() >= version:
            return False
        for path, target in targets.items():
            write_file(target, path.read_bytes())
        with suppress(FileNotFoundError):
            is_whole = all(target.read_bytes() == path.read_bytes() for path, target in targets.items())
            if is_whole and self._highest_number() == version:
                with (graph := folder / GRAPH).naming_faults("written"):
                    graph.filesystem.copy_file(upload.key, graph.key)
                return is_finished(folder)
        return False

    def _newest(self) -> tuple[int | None, dict[int, RemotePath]]:
        """The live version, and the unfinished folders above it."""
        folders = by_number({entry.name: entry for entry in _entries(self.folder) if entry.is_dir()})
        unfinished = {}
        while folders and not is_finished(folders[highest := max(folders)]):
            unfinished[highest] = folders.pop(highest)
        return max(folders, default=None), unfinished

    def _upload(self, version: int) -> RemotePath:
        return self.folder / f"{UPLOAD}{version}"

    def _uploads(self) -> dict[int, RemotePath]:
        uploads = (entry for entry in _entries(self.folder) if entry.name.startswith(UPLOAD))
        return by_number({upload.name.removeprefix(UPLOAD): upload for upload in uploads})

    def _highest_number(self) -> int:
        return max(by_number({entry.name.removeprefix(UPLOAD): entry for entry in _entries(self.folder)}), default=0)


def versions_in(folder: AnyPath) -> PushPath:
    return BucketVersions(folder) if isinstance(folder, RemotePath) else Versions(folder)


def write_file(path: AnyPath, content: bytes) -> None:
    if isinstance(path, Path):
        write_atomically(path, content)
        return
    with path.naming_faults("written"), path.filesystem.open_output_stream(path.key, compression=None) as stream:
        stream.write(content)


def is_finished(folder: RemotePath) -> bool:
    """HDFS shows an empty file while it is written."""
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


def _delete(entry: RemotePath) -> None:
    with suppress(FileNotFoundError), entry.naming_faults("deleted"):
        (entry.filesystem.delete_dir if entry.is_dir() else entry.filesystem.delete_file)(entry.key)
