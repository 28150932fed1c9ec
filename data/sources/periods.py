"""Which files were exported together, and in which order, as their paths tell. A window counts such periods."""

import re
from collections import defaultdict

from tfx_linear.data.names import fold, listed
from tfx_linear.data.sources.file_names import JOB, PART, job_of, natural_order
from tfx_linear.data.sources.partitions import spelled
from tfx_linear.data.sources.source import Source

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
COUNTER = re.compile(r"run|batch|version|load|snapshot|export|seq|sequence|epoch|job", re.IGNORECASE)

_MONTH = r"(?<!\d)((?:19|20)\d\d)[-/._]?(0[1-9]|1[0-2])"
_TIME = r"((?:[-_.T :]\d+(?![a-y\d])|/\d+(?=/))*)"
# A day anywhere in a path, or a month in the file's own name, with the time that follows.
STAMPS = (re.compile(rf"{_MONTH}[-/._]?([0-3]\d)(\d*){_TIME}"), re.compile(rf"{_MONTH}(?!\d){_TIME}(?!.*/)"))
PIECE = re.compile(r"(?<![a-z])(part|data|chunk|shard)[-_.]?\d{1,3}(?=\.[a-z][^/]*$)", re.IGNORECASE)
EXTENSION = re.compile(r"(\.[a-z][a-z\d]*)+$", re.IGNORECASE)


def periods_of(sources: list[Source], label: str | None) -> dict[str, list[Source]]:
    """Oldest first. Words, such as a region, and the numbers of a job's parts do not tell two periods apart."""
    keys, periods = _counted_keys(sources, label), defaultdict[str, list[Source]](list)
    timeless = set()
    for source in sources:
        values, name = dict(source.partition), _without_part(source.name)
        time = spelled(tuple((key, values[key]) for key in keys if key in values)) or _time_in(name)
        periods[time or name].append(source)
        timeless |= set() if time else {name}
    last = max((natural_order(its[-1].name) for at, its in periods.items() if at not in timeless), default=([], ""))

    def order(period: str) -> tuple[int, object]:
        """A name that tells no time stands before or after those that do."""
        name = natural_order(period)
        return (period in timeless) * (1 if name > last else -1), name

    return {period: periods[period] for period in sorted(periods, key=order)}


def fault_of_order(periods: dict[str, list[Source]], label: str | None, window: int) -> str | None:
    """Why the last periods are not the latest, if the window has to choose."""
    sources = [source for its in periods.values() for source in its]
    jobs = {job_of(one.name) for one in sources if JOB.search(one.name) and not _time_in(_without_part(one.name))}
    if len(periods) == 1 and len(jobs) > window and not sources[0].partition:
        return (
            f"the names of files such as {sources[-1].name} do not tell which job wrote last."
            " Write each into a folder with its date, such as day=2024-11-30/."
        )
    if len(periods) <= window:
        return None
    keys = _counted_keys(sources, label)
    if len(keys) > 1 and not _ordering_keys(_values_of(sources, label)):
        return (
            f"none of the keys {listed(keys)} tells the time. Name one like a period or a run, such as day or run_id."
        )
    if all(_sorts_wrongly(name) for name in periods if not name.endswith("=")):
        return (
            f"names such as {list(periods)[-1]} do not sort by date."
            " Write their dates year first, in digits, as in 2024-11-30."
        )
    return None


def _without_part(name: str) -> str:
    """`part-1.csv` may be a day's file, unless another number tells the day."""
    name = PART.sub("", name)
    rest = PIECE.sub("", name)
    return rest if re.search(r"\d", EXTENSION.sub("", rest)) else name


def _time_in(name: str) -> str:
    """Its date, or else all its numbers."""
    if _sorts_wrongly(name):
        return ""
    return "-".join(str(int(one)) for one in re.findall(r"\d+", _date_in(name) or EXTENSION.sub("", name)))


def _date_in(name: str) -> str:
    return next((" ".join(found.groups()) for stamp in STAMPS if (found := stamp.search(name))), "")


def _counted_keys(sources: list[Source], label: str | None) -> list[str]:
    """So `region=north/day=3` is counted in days, and so is `region=north/2024-03-01.csv`."""
    values = _values_of(sources, label)
    return _ordering_keys(values) or ([] if all(_date_in(PART.sub("", one.name)) for one in sources) else list(values))


def _values_of(sources: list[Source], label: str | None) -> dict[str, str]:
    return {key: value for one in sources for key, value in one.partition if value and fold(key) != fold(label or "")}


def _ordering_keys(values: dict[str, str]) -> list[str]:
    periods = {key: period for key, value in values.items() if (period := _period(key, value)) is not None}
    counters = [key for key in values if any(map(COUNTER.fullmatch, _words(key)))]
    return sorted(periods, key=periods.__getitem__) or counters


def _words(key: str) -> list[str]:
    return re.split(r"[\W_]+|(?<=[a-z])(?=[A-Z])", key)


def _period(key: str, value: str) -> int | None:
    for index, period in enumerate(PERIODS):
        if any(re.fullmatch(period, word, re.IGNORECASE) for word in _words(key)):
            return index if re.search(r"\d", value) or UNSORTABLE_DATE.search(value) else None
    return _period("date", value) if DATE.match(value) else None


def _sorts_wrongly(name: str) -> bool:
    """By its date, unless a date that sorts stands before it."""
    found = UNSORTABLE_DATE.search(name)
    return bool(found and not re.search(r"(19|20)\d\d[-._]?[01]\d", name[: found.end()].removesuffix(found[0])))
