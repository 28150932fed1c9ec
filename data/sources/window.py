"""`data.window`: the files of the last periods. Arrow loads only to look into a small file."""

from collections.abc import Callable
from functools import lru_cache
from itertools import islice

from tfx_linear.data.sources.delta import DeltaSource
from tfx_linear.data.sources.periods import fault_of_order, periods_of
from tfx_linear.data.sources.source import Source, naming_os_errors
from tfx_linear.spec.errors import InputError
from tfx_linear.spec.keys import CsvSpec, DataSpec

type OnDisk = Callable[[Source], Source]

LARGEST_HEADER_BYTES = 500_000  # A larger file is taken to have rows, and is not opened.


def within_window(sources: list[Source], data: DataSpec, on_disk: OnDisk) -> list[Source]:
    """A period without rows takes no place."""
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
    filled = (at for at in reversed(range(len(files))) if any(_has_rows(one, data, on_disk) for one in files[at]))
    return [source for its in files[next(islice(filled, data.window - 1, None), 0) :] for source in its]


def _has_rows(source: Source, data: DataSpec, on_disk: OnDisk) -> bool:
    with naming_os_errors(source.name):
        if isinstance(source, DeltaSource):
            return source.rows != 0
        if source.path.stat().st_size > LARGEST_HEADER_BYTES:
            return True
    source = on_disk(source)
    try:
        return _opens_to_rows(source, source.digest(), data.csv, data.label)
    except InputError:  # Ingestion reports it.
        return True


@lru_cache(maxsize=10_000)
def _opens_to_rows(source: Source, digest: str, csv: CsvSpec, label: str | None) -> bool:
    """Remembered by content, because every step of a run asks for the window."""
    from tfx_linear.data.formats.opening import open_table  # Late, because it loads Arrow.

    return any(map(len, open_table(source, csv, [label] if label else []).batches))
