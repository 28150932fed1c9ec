"""The run that a component works for: its output folder, its record, and the live model that it started from."""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from tfx_linear.data.sources.provenance import source_paths
from tfx_linear.serving.card import StoredModel
from tfx_linear.spec import InvalidData, OutputBusy, Spec
from tfx_linear.spec.errors import as_user_error
from tfx_linear.store import Output
from tfx_linear.store.copies import Copies
from tfx_linear.store.readers import EVERYONE, Readers, readers_of

RUN_FILE = "run.json"
REFUSAL_ADVICE = "Later runs stop here too, until these rows are mended or removed, or accepted with --accept-data."

log = logging.getLogger("tfx_linear")


def say(step: str, text: str) -> None:
    """A line of the run's account."""
    log.info("%-10s %s", step, text)


def progress(text: str) -> None:
    """What a long step is doing now."""
    log.debug(text)


def refusal(*reasons: str) -> InvalidData:
    return InvalidData(*reasons, REFUSAL_ADVICE)


class Run(BaseModel):
    spec: Spec
    number: int
    fingerprint: str
    live_version: int | None  # The highest version when the run began.
    live_path: Path | None  # On disk. None too where --force passed over a model that does not load.
    force: bool
    accept_data: bool
    no_push: bool = False
    readers: Readers = EVERYONE  # Of the sources, when the run began.

    @classmethod
    def read(cls, folder: str | Path) -> "Run":
        return cls.model_validate_json(Path(folder, RUN_FILE).read_bytes())

    @property
    def output(self) -> Output:
        return Output.of(self.spec)

    @property
    def checkpoints(self) -> Path:
        """A fit deletes those of any other, and a killed run must find its own again."""
        return self.output.work / ("checkpoints-no-push" if self.no_push else "checkpoints")

    @cached_property
    def live(self) -> StoredModel | None:
        return StoredModel(self.live_path) if self.live_path else None

    def record(self, **facts: Any) -> None:
        """Add to the run's record: lists and mappings grow, and other facts are replaced."""
        history = self.output.history
        record = history.read(self.number)
        for name, value in facts.items():
            known = getattr(record, name)
            grown = known | value if isinstance(value, dict) else known + value if isinstance(value, list) else value
            setattr(record, name, grown)
        history.write(record)

    @contextmanager
    def step(self, component: str) -> Iterator[None]:
        """Hold the output folder while a component works, guard its files, and record its time or its failure."""
        # Looked up again, because a file may have come since.
        readers = self.readers & readers_of(source_paths(self.spec.data), self.output.folder)
        with self.output.hold(), Copies(self.output).made_for(readers):
            if self.output.history.latest_run() != self.number:
                raise OutputBusy(f"Another run or a rollback has used {self.output.folder} since this run began.")
            started = time.perf_counter()
            try:
                yield
            except BaseException as error:
                if self.output.history.read(self.number).status == "running":
                    failure = as_user_error(error)
                    self.record(status=failure.status, reasons=failure.reasons)
                raise
            self.record(seconds={component: round(time.perf_counter() - started, 3)})
