"""Running the jobs of an ingestion, less those whose results the cache has."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

from tfx_linear.data.ingest.parallel.large_files import HashJob, NumberJob
from tfx_linear.data.ingest.scanning import ScanJob
from tfx_linear.data.ingest.sharding import ShardJob
from tfx_linear.data.schema.columns import MOST_REASONS
from tfx_linear.data.schema.layout import Layout
from tfx_linear.spec.errors import InputError, UserError
from tfx_linear.store.cache import are_intact, load, save

type FileJob = ScanJob | ShardJob | HashJob | NumberJob
type AfterJob = Callable[[Any, Any], None]  # Of a job and its result.


def serial_map[T, R](work: Callable[[T], R], items: list[T]) -> list[R]:
    return [work(item) for item in items]


@dataclass(frozen=True)
class FileWorkers:
    map: Callable[[Callable[[Any], Any], list[Any]], list[Any]] = serial_map  # Perhaps in other processes.
    span_bytes: int | None = None  # A larger file is shared among them.
    after_shards: Callable[[Layout, ShardJob, Any], None] | None = None  # More work, which then needs no job.

    def results(
        self,
        files: Sequence[Sequence[FileJob]],
        before: Callable[[set[Path]], None] | None = None,
        after: AfterJob | None = None,
    ) -> list[list[Any]]:
        """What the jobs of each file give. `before` is told the entries of those that must run."""
        known = [(job, load(job.entry)) for jobs in files for job in jobs]
        pending: dict[Path, FileJob] = {}
        for job, result in known:
            if not (result and are_intact(*job.files(result))):
                pending.setdefault(job.entry, job)  # Of equal files, the first is run.
        if pending:
            if before:
                before(set(pending))
            self._run(list(pending.values()), after)
        found = (load(job.entry) if job.entry in pending else result for job, result in known)
        return [list(islice(found, len(jobs))) for jobs in files]

    def _run(self, jobs: list[FileJob], after: AfterJob | None) -> None:
        faults: dict[str, list[str]] = {}
        for job, reasons in zip(jobs, self.map(partial(_attempt, after=after), jobs), strict=True):
            if reasons:
                faults.setdefault(job.source.name, reasons)  # A file that is read whole ends at its first.
        if faults:
            raise InputError(*list(dict.fromkeys(one for reasons in faults.values() for one in reasons))[:MOST_REASONS])


IN_TURN = FileWorkers()


def _attempt(job: FileJob, after: AfterJob | None) -> list[str]:
    """Faults come back as values, so that all files' are named at once, and no cell gets into a cluster's logs."""
    try:
        result = job.run()
    except UserError as error:
        return error.reasons
    if after:
        after(job, result)
    save(job.entry, result)
    return []
