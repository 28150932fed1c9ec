"""The output folder: who owns it, who holds it now, and what lies where."""

import json
import logging
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from tfx_linear.spec import InputError, OutputBusy, Spec
from tfx_linear.spec.errors import INTERRUPTED
from tfx_linear.spec.urls import Url
from tfx_linear.store.bucket import versions_in, write_file
from tfx_linear.store.candidates import Candidates
from tfx_linear.store.files import numbered
from tfx_linear.store.history import History, Record
from tfx_linear.store.metadata import damage_notice, mark_deleted, set_aside_before, set_aside_if_damaged
from tfx_linear.store.recovery import missing_records
from tfx_linear.store.references import References
from tfx_linear.store.remote import AnyPath, located
from tfx_linear.store.versions import PushPath

FORMAT = 1
MARKER = ".tfx-linear.json"
OWN_FOLDERS = ("history", "reports", "baselines", "work")
LOGS_KEPT = 20

log = logging.getLogger("tfx_linear")


class Output:
    def __init__(self, name: str, folder: Path, push_path: Path | Url) -> None:
        self.name, self.folder, self._push_path = name, folder, push_path
        self.history = History(folder / "history")
        self.metadata = folder / "metadata.sqlite"
        self.baselines = folder / "baselines"
        self.references = References(self.baselines / "reference")
        self.work = folder / "work"  # All that a later run can make again.
        self.frame = self.work / "frame"  # Where the rows of a frame lie while a run reads them.
        self.artifacts = self.work / "artifacts"
        self.candidates = Candidates(self.work / "candidates")
        self.comparisons = folder / "comparisons"

    @classmethod
    def of(cls, spec: Spec) -> "Output":
        return cls(spec.name, spec.output, spec.push_path)

    @cached_property
    def push_path(self) -> AnyPath:
        """Late, because a URL needs its variables, which a command that never looks there may lack."""
        return located(self._push_path)

    @cached_property
    def versions(self) -> PushPath:
        return versions_in(self.push_path)

    def report(self, run: int) -> Path:
        return self.folder / "reports" / f"{run}.html"

    def model(self, record: Record) -> AnyPath | None:
        """The folder of a run's model: where it was pushed, or else where it is still kept."""
        return self.push_path / str(record.version) if record.version else self.candidates.find(record.run)

    def log(self, run: int) -> Path:
        return self.work / "logs" / f"{run}.log"

    @contextmanager
    def hold(self) -> Iterator[None]:
        """Take the folder for this process. The kernel drops the lock when a process dies."""
        self.check_ownership()
        lock = FileLock(self.folder / ".tfx-linear.lock", timeout=0, is_singleton=True, thread_local=False)
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            lock.acquire()
        except Timeout:
            raise OutputBusy(f"{self.folder} is held by another run. Try again when that has ended.") from None
        except OSError as error:
            raise InputError(f"output: cannot write to {self.folder}: {error.strerror}") from None
        try:
            self._write_markers()
            if lock.lock_counter == 1:  # Else this very process may be pushing.
                self.versions.clear_unfinished()
            yield
        finally:
            lock.release()

    def claim(self) -> None:
        """Make sure that the folder is ours and fit for a runner. A folder that another run holds already is."""
        with suppress(OutputBusy), self.hold():
            if aside := set_aside_if_damaged(self.metadata, self.next_run()):
                log.warning("%-10s %s", "note", damage_notice(self.metadata, aside))

    def check_ownership(self) -> None:
        owner = self._owner()
        if owner.get("format", FORMAT) > FORMAT:
            raise InputError(
                f"output: {self.folder} has format {owner['format']}, and this tfx-linear knows formats up to "
                f"{FORMAT}. Upgrade tfx-linear."
            )
        if owner.get("name", self.name) != self.name:
            raise InputError(f'output: {self.folder} belongs to the pipeline "{owner["name"]}". Choose another folder.')
        if not owner and (taken := [name for name in OWN_FOLDERS if (self.folder / name).exists()]):
            raise InputError(
                f"output: {self.folder} already has a {taken[0]}/ that is not ours. Choose another folder."
            )
        pusher = _read_marker(self.push_path)
        if pusher and pusher["id"] != owner.get("id") and (pusher["name"] != self.name or _still_exists(pusher)):
            raise InputError(
                f'push.path: {self.push_path} belongs to the pipeline "{pusher["name"]}" in {pusher["output"]}. '
                "Choose another folder."
            )

    def standing_verdict(self, fingerprint: str, force: bool, accept_data: bool) -> Record | None:
        """The record whose verdict a run on these inputs would only repeat."""
        self.settle_history()
        record = self.history.standing_verdict(fingerprint)
        # --accept-data also takes in new columns, so it may give another model from the same files.
        if record is None or (accept_data and not record.accept_data):
            return None
        overruled = {"pushed": force or self.versions.live() is None, "rejected": force, "invalid_data": accept_data}
        return None if overruled[record.status] else record

    def start_run(self, **facts: Any) -> Record:
        self.settle_history()
        record = Record(run=self.next_run(), **facts)
        record.notices += [damage_notice(self.metadata, aside) for aside in set_aside_before(self.metadata, record.run)]
        self.history.write(record)
        return record

    def settle_history(self) -> None:
        """Close the record of a run that died, and add those that the push path shows to be missing."""
        missing, last = missing_records(self.history, self.versions), next(self.history.newest_first(), None)
        if last and last.status == "running" and last.run not in (record.run for record in missing):
            self.history.write(last.model_copy(update={"status": "error", "reasons": [INTERRUPTED]}))
        for record in missing:
            self.history.write(record)

    def records(self) -> Iterator[Record]:
        """Newest first, with those that `settle_history` would add. For readers, who do not hold the folder."""
        missing = {record.run: record for record in missing_records(self.history, self.versions)}
        yield from reversed(missing.values())
        yield from (record for record in self.history.newest_first() if record.run not in missing)

    def next_run(self) -> int:
        """Above all that a record, a report or a card has, because a run's files are named after it."""
        records = list(self.records())
        unrecorded = self.versions.all().keys() - {record.version for record in records}
        cards = [self.versions.card(version).get("run") or 0 for version in unrecorded]
        return max([0, *(record.run for record in records), *cards, *numbered(self.folder / "reports", ".html")]) + 1

    def highest_version(self) -> int:
        """Also counts versions that have since been deleted."""
        return max((record.version or 0 for record in self.history.newest_first()), default=0)

    def prune(self, keep: Path) -> None:
        """Delete the artifacts of earlier runs, which lie in <component>/<output>/<execution>, and old logs."""
        for outputs in (*self.artifacts.glob("*/*"), *self.artifacts.glob("*/.system/*")):
            for execution in numbered(outputs).values():
                if execution != keep:
                    shutil.rmtree(execution, ignore_errors=True)
        if self.metadata.exists():  # By the end of the path, because the output folder may have been moved.
            mark_deleted(self.metadata, under=f"/{self.artifacts.relative_to(self.folder)}/")
        for old in list(numbered(self.work / "logs", ".log").values())[:-LOGS_KEPT]:
            old.unlink()

    def _write_markers(self) -> None:
        owner = self._owner() or {"format": FORMAT, "name": self.name, "id": uuid.uuid4().hex}
        owner["output"] = str(self.folder)
        for key, folder in (("output", self.folder), ("push.path", self.push_path)):
            try:
                if _read_marker(folder) != owner:
                    write_file(folder / MARKER, json.dumps(owner).encode())
            except OSError as error:
                raise InputError(f"{key}: cannot write to {folder}: {error.strerror}") from None

    def _owner(self) -> dict[str, Any]:
        """The push path's marker stands in for one that a restore left out, as `cp -r backup/* .` does."""
        if owner := _read_marker(self.folder):
            return owner
        pusher = _read_marker(self.push_path)
        return pusher if pusher.get("output") == str(self.folder) else {}


def check_flags(force: bool, no_push: bool) -> None:
    if force and no_push:
        raise InputError("--force pushes a model whatever its verdict, and --no-push pushes none. Keep one of them.")


def _read_marker(folder: AnyPath) -> dict[str, Any]:
    try:
        return json.loads((folder / MARKER).read_bytes() or b"{}")  # An upload that died may leave it empty.
    except (FileNotFoundError, NotADirectoryError):
        return {}
    except (OSError, ValueError) as error:
        raise InputError(f"{folder / MARKER}: cannot be read: {error}") from None
    except InputError as error:  # The first request to an object store.
        raise InputError(f"push.path: {error}") from None


def _still_exists(owner: dict[str, Any]) -> bool:
    return _read_marker(Path(owner["output"])).get("id") == owner["id"]
