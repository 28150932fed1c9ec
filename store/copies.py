"""Where an output folder holds copies of rows, and how those follow the modes of their sources."""

import logging
import operator
import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import reduce
from itertools import islice
from pathlib import Path

from tfx_linear.spec.urls import Url
from tfx_linear.store.modes import make_ordinary, ordinary_folder_mode, restrict, writing_for
from tfx_linear.store.output import Output
from tfx_linear.store.readers import Readers, group_of, readers_of

# Beam's workers use these, with a umask of their own.
CACHES = ("shards", "statistics", "summary")

log = logging.getLogger("tfx_linear")


class Copies:
    """For a process that holds the output folder."""

    def __init__(self, output: Output) -> None:
        self.output = output
        # These outlast their sources, so they stay open, and each file in them has a mode of its own.
        self._lasting = [output.history.folder, output.report(0).parent, output.log(0).parent, output.baselines]
        self._shared = [output.artifacts, *(output.work / name for name in CACHES)]

    def follow(self, sources: Sequence[Path | Url], former: Mapping[str, Sequence[Path]]) -> Readers:
        """Before a run, even an unchanged one: close what earlier runs left too open. Gives the sources' readers.

        `former` has the files that have left the window, by name. Their rows live on in the reports of their runs.
        """
        if self.output.frame not in sources:  # That of a killed run.
            self.output.frame.unlink(missing_ok=True)
        readers = readers_of(sources, self.output.folder)
        for path in (self._restrict(readers) + self._restrict_runs(former))[:1]:
            log.warning("%-10s %s is more readable than the data, and only its owner can change that.", "note", path)
        return readers

    def reopen(self, readers: Readers) -> None:
        """After pruning, where the sources have opened up. Caches are emptied, as they may hold closed files' rows."""
        for folder in self._shared:
            with suppress(FileNotFoundError, PermissionError):
                status = folder.stat()
                withheld = readers.withheld_in(self.output.folder) | readers.withheld(group_of(folder, status))
                # A user who closes the work folder itself has the last word.
                due = 0o055 & ordinary_folder_mode() & self.output.work.stat().st_mode & ~withheld
                if not due & ~status.st_mode:
                    continue
                if folder.name in CACHES:
                    for path in list(folder.iterdir()):
                        shutil.rmtree(path, ignore_errors=True) if path.is_dir() else path.unlink()
                make_ordinary(folder)
                restrict(readers, folder)

    def report_mode(self, listed: int) -> int:
        """A report gives the reasons of the latest runs, and those for a failure may quote a cell."""
        records = islice(self.output.history.newest_first(), listed)
        failed = [self.output.history.path(one.run) for one in records if one.status in ("invalid_data", "error")]
        return reduce(operator.and_, (path.stat().st_mode | 0o600 for path in failed), 0o666)

    @contextmanager
    def made_for(self, readers: Readers) -> Iterator[None]:
        """Keep all that the block writes to the output folder from other readers."""
        output = self.output
        for folder in self._lasting:
            folder.mkdir(parents=True, exist_ok=True)
        with writing_for(readers, output.folder):
            if not readers.everyone:
                for name in CACHES:
                    (output.work / name).mkdir(exist_ok=True)
                restrict(readers, *self._passing())
            try:
                yield
            finally:
                # Remote workers have another umask, and a default access list overrules it.
                self._restrict(readers)

    def _passing(self) -> list[Path]:
        return [*{*self._shared, *_within(self.output.work)} - {*self._lasting}]

    def _restrict(self, readers: Readers) -> list[Path]:
        if readers.everyone:
            return []
        # Within a closed folder, a file of another user's worker can stay as it is.
        refused = [path for path in restrict(readers, *self._passing()) if path.parent == self.output.work]
        lasting = [path for folder in (*self._lasting, self.output.comparisons) for path in _within(folder)]
        with suppress(FileNotFoundError):  # What is older than a frame holds none of its rows.
            since = self.output.frame.stat().st_mtime_ns
            lasting = [path for path in lasting if path.stat().st_mtime_ns >= since]
        return refused + restrict(readers, *lasting)

    def _restrict_runs(self, former: Mapping[str, Sequence[Path]]) -> list[Path]:
        output, refused = self.output, []
        readers = {name: readers_of(paths, output.folder) for name, paths in former.items()}
        closed = {name for name in readers if not readers[name].everyone}
        for record in output.history.newest_first() if closed else ():
            files = (output.history.path(record.run), output.report(record.run), output.log(record.run))
            for its_readers in {readers[name] for name in closed.intersection(record.files)}:
                refused += restrict(its_readers, *files)
        return refused


def _within(folder: Path) -> list[Path]:
    return [path for path in folder.glob("*") if not path.is_symlink()]
