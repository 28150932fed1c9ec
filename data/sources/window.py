"""`data.window`: the files of the last periods. Arrow loads only to look into a small file."""

from collections.abc import Callable, Iterator
from functools import lru_cache
from itertools import islice

from tfx_linear.data.limits import ROWS_OF_A_COPY
from tfx_linear.data.sources.delta import DeltaSource
from tfx_linear.data.sources.periods import fault_of_order, periods_of
from tfx_linear.data.sources.source import Source, naming_os_errors
from tfx_linear.spec.errors import InputError
from tfx_linear.spec.keys import CsvSpec, DataSpec

type OnDisk = Callable[[Source], Source]

LARGEST_HEADER_BYTES = 500_000  # A larger file is taken to have rows, and is not opened.


def within_window(sources: list[Source], data: DataSpec, on_disk: OnDisk) -> list[Source]:
    """A period without rows takes no place, nor does a copy of another, such as `latest.csv`."""
    if not data.window:
        return sources
    if len(sources) == 1 and isinstance(sources[0], DeltaSource) and not sources[0].keys:
        raise InputError(
            f"data.window: counts partitions, and the Delta table {sources[0].name} has none. Remove this key."
        )
    sources = [part for one in sources for part in (one.partitions() if isinstance(one, DeltaSource) else [one])]
    periods = periods_of(sources, data.label)
    if fault := fault_of_order(periods, data.label, data.window):
        raise InputError(f"data.window: keeps the last exports by their paths, and {fault}")
    if len(periods) <= data.window:
        return sources
    files = list(periods.values())
    first = next(islice(_with_own_rows(files, data, on_disk), data.window - 1, None), 0)
    return [source for its in files[first:] for source in its]


def _with_own_rows(periods: list[list[Source]], data: DataSpec, on_disk: OnDisk) -> Iterator[int]:
    """Their places, from the last."""
    later: set[str] = set()
    for at, files in reversed(list(enumerate(periods))):
        counts = ((one, _rows(one, data, on_disk)) for one in files)
        if any(rows and not (rows >= ROWS_OF_A_COPY and one.digest() in later) for one, rows in counts):
            yield at
        later.update(one.digest() for one in files)


def _rows(source: Source, data: DataSpec, on_disk: OnDisk) -> int:
    """At least so many."""
    with naming_os_errors(source.name):
        if isinstance(source, DeltaSource):
            return 1 if source.rows is None else source.rows
        if source.path.stat().st_size > LARGEST_HEADER_BYTES:
            return ROWS_OF_A_COPY
    source = on_disk(source)
    try:
        return _opened_rows(source, source.digest(), data.csv, data.label)
    except InputError:  # Ingestion reports it.
        return 1


@lru_cache(maxsize=10_000)
def _opened_rows(source: Source, digest: str, csv: CsvSpec, label: str | None) -> int:
    """Remembered by content, because every step of a run asks for the window."""
    from tfx_linear.data.formats.opening import open_table  # Late, because it loads Arrow.

    return sum(map(len, open_table(source, csv, [label] if label else []).batches))
