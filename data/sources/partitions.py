"""Folders such as `region=north/`, in which Hive, Spark and Arrow keep a column's value."""

import re
from collections.abc import Iterable
from urllib.parse import unquote

type Partition = tuple[tuple[str, str | None], ...]

MISSING = "__HIVE_DEFAULT_PARTITION__"
_KEY = re.compile(r"([^=]+)=(.*)", re.DOTALL)


def is_partition(folder: str) -> bool:
    return bool(_KEY.fullmatch(folder))


def partition_of(folders: Iterable[str]) -> Partition:
    """Of a key that comes twice, the inner value holds."""
    pairs = (map(unquote, found.groups()) for folder in folders if (found := _KEY.fullmatch(folder)))
    return tuple({key: None if value in ("", MISSING) else value for key, value in pairs if key.strip()}.items())


def spelled(partition: Partition) -> str:
    return "/".join(f"{key}={(value or '').replace('/', '%2F')}" for key, value in partition)
