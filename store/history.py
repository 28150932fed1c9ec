"""One record per run, and the verdict that earlier runs hold for the same inputs."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import islice
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, Field, ValidationError

from tfx_linear.spec import InputError
from tfx_linear.spec.settings import as_yaml, differing_keys, value_of
from tfx_linear.store.files import numbered, write_atomically

Status = Literal["running", "pushed", "passed", "rejected", "invalid_data", "error", "rolled_back"]


class Record(BaseModel):
    run: int
    started: datetime = Field(default_factory=lambda: datetime.now(UTC))
    fingerprint: str = ""
    status: Status = "running"
    reasons: list[str] = []
    notices: list[str] = []
    warnings: list[str] = []  # The notices that `history` shows too.
    version: int | None = None
    forced: bool = False
    accept_data: bool = False
    no_push: bool = False  # Then no later run depends on this one.
    settings: dict[str, Any] = {}  # By dotted key, less the defaults. A rollback has none, and nor has release 0.1.0.
    accepted: list[str] = []  # Digests of the files that --accept-data let through.
    jumps: dict[str, float] = {}  # By digest: how far each new file that passed was from what the live model expected.
    files: list[str] = []
    rows: dict[str, int] = {}
    metrics: dict[str, float] = {}
    fit: dict[str, Any] = {}
    seconds: dict[str, float] = {}


def changes(record: Record, before: Record | None) -> list[str]:
    """A line for each setting that differs. There are none where either run's settings are not known."""
    if not (before and before.settings and record.settings):
        return []
    return [
        f"{key}: {as_yaml(value_of(before.settings, key))} → {as_yaml(value_of(record.settings, key))}"
        for key in differing_keys(before.settings, record.settings)
    ]


@dataclass(frozen=True)
class History:
    folder: Path

    def newest_first(self) -> Iterator[Record]:
        return (self.read(run) for run in reversed(numbered(self.folder, ".json")))

    def latest_run(self) -> int:
        return max(numbered(self.folder, ".json"), default=0)

    def path(self, run: int) -> Path:
        return self.folder / f"{run}.json"

    def read(self, run: int) -> Record:
        path = self.path(run)
        try:
            return Record.model_validate_json(path.read_bytes())
        except ValidationError:
            raise InputError(f"{path}: this record of a run is damaged. Restore it or move it away.") from None

    def write(self, record: Record) -> None:
        write_atomically(self.path(record.run), record.model_dump_json(indent=1))

    def standing_verdict(self, fingerprint: str) -> Record | None:
        """The last verdict on these inputs, unless the model that it was reached beside is no longer live.

        A push still stands after a rollback, which would otherwise be undone by the next run. It does so under
        another version of the program too.
        """
        statuses, start = ["pushed", "rejected", "invalid_data"], fingerprint
        for record in self._binding():
            if record.fingerprint.startswith(start) and record.status in statuses:
                return record
            if record.status == "pushed":
                break
            if record.status == "rolled_back":
                statuses, start = ["pushed"], fingerprint.partition("-")[0]
        return None

    def jumps(self, count: int, without: Collection[str] = ()) -> list[float]:
        """Of the latest files that passed the gate."""
        found: dict[str, float] = {}
        for record in islice(self._binding(), 10 * count):
            found = found | {digest: jump for digest, jump in reversed(record.jumps.items()) if digest not in without}
            if len(found) >= count:
                break
        return list(found.values())[:count]

    def accepted_files(self) -> set[str]:
        return {digest for record in self._binding() for digest in record.accepted}

    def _binding(self) -> Iterator[Record]:
        return (record for record in self.newest_first() if not record.no_push)
