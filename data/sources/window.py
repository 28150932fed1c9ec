"""`data.window`: the last files, or the last partitions. Arrow loads only to look into a small file."""

import re
from collections import defaultdict
from collections.abc import Callable
from functools import lru_cache
from itertools import islice

from tfx_linear.data.names import fold
from tfx_linear.data.sources.delta import DeltaSource
from tfx_linear.data.sources.file_names import natural_order
from tfx_linear.data.sources.partitions import spelled
from tfx_linear.data.sources.source import Source, naming_os_errors
from tfx_linear.spec.errors import InputError
from tfx_linear.spec.keys import CsvSpec, DataSpec

type OnDisk = Callable[[Source], Source]

LARGEST_HEADER_BYTES = 500_000  # A larger file is taken to have rows, and is not opened.

UNSORTABLE_DATE = re.compile(
    r"(?<!\d)(?<!\d[-._])(\d\d?[-._]\d\d?[-._]|\d\d[-._]|[0-3]\d[0-3]\d(?=20))(19|20)\d\d(?![-._]?\d)"
    r"|(?<![a-z])(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)(uary|ruary|ch|il|e|y|ust|tember|ober|ember)?(?![a-z])",
    re.IGNORECASE,
)
DATE = re.compile(r"(19|20)\d\d([-/._][01]\d|[01]\d[0-3]\d)")
# The names of keys that tell the time, from the longest period to the shortest.
PERIODS = (
    "year|yr|yyyy|y",
    "quarter",
    "month|mm|m",
    "week",
    "date|day|dt|ds|dd|d|period",
    "time|ts",
    "hour|hr|hh|h",
    "minute",
)


def within_window(sources: list[Source], data: DataSpec, on_disk: OnDisk) -> list[Source]:
    """A file or partition without rows takes no place."""
    if not data.window:
        return sources
    if len(sources) == 1 and isinstance(sources[0], DeltaSource) and not sources[0].keys:
        raise InputError(
            f"data.window: counts partitions, and the Delta table {sources[0].name} has none. Remove this key."
        )
    sources = [part for one in sources for part in (one.partitions() if isinstance(one, DeltaSource) else [one])]
    keys, places = _counted_keys(sources, data.label), defaultdict[str, list[Source]](list)
    for source in sources:
        values = dict(source.partition)
        places[spelled(tuple((key, values[key]) for key in keys if key in values)) or source.name].append(source)
    if len(places) <= data.window:
        return sources
    names = sorted(places, key=natural_order)
    if all(_sorts_wrongly(name) for name in names if not name.endswith("=")):
        raise InputError(
            f"data.window: keeps the last files by name, and names such as {names[-1]} do not sort by date."
            " Write their dates year first, in digits, as in 2024-11-30."
        )
    filled = (
        at for at in reversed(range(len(names))) if any(_has_rows(one, data, on_disk) for one in places[names[at]])
    )
    return [source for name in names[next(islice(filled, data.window - 1, None), 0) :] for source in places[name]]


def _counted_keys(sources: list[Source], label: str | None) -> list[str]:
    """Those that tell the time, if any do, so that `region=north/day=3` is counted in days."""
    values = {key: value for one in sources for key, value in one.partition if value and fold(key) != fold(label or "")}
    periods = {key: period for key, value in values.items() if (period := _period(key, value)) is not None}
    return sorted(periods, key=periods.__getitem__) or list(values)


def _period(key: str, value: str) -> int | None:
    words = re.split(r"[\W_]+|(?<=[a-z])(?=[A-Z])", key)
    for index, period in enumerate(PERIODS):
        if any(re.fullmatch(period, word, re.IGNORECASE) for word in words):
            return index if re.search(r"\d", value) or UNSORTABLE_DATE.search(value) else None
    return _period("date", value) if DATE.match(value) else None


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


def _sorts_wrongly(name: str) -> bool:
    """By its date, unless a date that sorts stands before it."""
    found = UNSORTABLE_DATE.search(name)
    return bool(found and not re.search(r"(19|20)\d\d[-._]?[01]\d", name[: found.end()].removesuffix(found[0])))
