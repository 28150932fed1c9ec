"""What a file's name says of it."""

import re

COMPRESSED = r"\.(gz|bz2|xz|zstd?|zip)"
TABLE = re.compile(rf"\.(csv|tsv|tab|parquet|pq|feather|arrows?|ipc|jsonl|ndjson)({COMPRESSED})?$", re.IGNORECASE)
PLAIN_TABLE = re.compile(rf"\.(txt|dat|data|json)({COMPRESSED})?$|^[^.]+$", re.IGNORECASE)
ARCHIVE = re.compile(rf"^[^.]+(\.\d+)*{COMPRESSED}$", re.IGNORECASE)
COLUMNAR = re.compile(r"\.(parquet|pq|orc|avro)$", re.IGNORECASE)  # What table formats keep their rows in.
WORKBOOK = re.compile(r"\.(xlsx?|xlsm|ods)$", re.IGNORECASE)
NOTE = re.compile(r"^(readme|notes?|licen[cs]e|changelog)(\.(txt|md|rst))?$|\.(md|rst|log|crc)$", re.IGNORECASE)
PROGRAM = re.compile(r"\.(ya?ml|toml|py|ipynb|r|sql|sh)$", re.IGNORECASE)
HIDDEN = re.compile(r"^\.|^_(?![^=]*=)|^~\$")
UNFINISHED = re.compile(r"(~|\.(tmp|part|partial|crdownload|bak))$", re.IGNORECASE)
IDX_IMAGES = re.compile(r"images([-._])idx\d", re.IGNORECASE)
IDX_LABELS = re.compile(r"labels[-._]idx\d", re.IGNORECASE)
IDX_TEST = re.compile(r"t10k|test", re.IGNORECASE)
# Spark, Hive, Beam and Arrow write one table as several files, which bear a number and often the job's id.
JOB = re.compile(r"(?:tid-\d+-)?([0-9a-f]{8}(?:-?[0-9a-f]{4}){3}-?[0-9a-f]{12})(-\d+)*([-.]c\d{3})?")
PART = re.compile(rf"part-([mr]-)?\d{{5}}(?!\d)|\d+-of-\d+|(?<![^/])0\d{{5}}_\d+|{JOB.pattern}")
EMPTY_BYTES = {".gz": 20, ".bz2": 14, ".xz": 32, ".zst": 9}


def is_visible(name: str) -> bool:
    return not HIDDEN.search(name) and not UNFINISHED.search(name)


def holds_no_rows(name: str) -> bool:
    """Plainly so: a note, a program, or a marker such as `_SUCCESS`."""
    is_marker = HIDDEN.search(name) and not (name.startswith("_") and TABLE.search(name))
    return bool(is_marker or NOTE.search(name) or PROGRAM.search(name))


def job_of(name: str) -> str:
    """The id that the files of one job share, or else the name."""
    return found[1] if (found := JOB.search(name)) else name


def unpacked(name: str) -> str:
    return re.sub(f"{COMPRESSED}$", "", name, flags=re.IGNORECASE)


def original_first(name: str) -> tuple[object, ...]:
    """Among names of one content: `day2.csv` before `day2 (1).csv`, and before `latest.csv`, which tells no time."""
    return not any(map(str.isdigit, name)), len(name), natural_order(name)


def natural_order(name: str) -> tuple[list[str | int], str]:
    """day2 comes before day10."""
    parts = re.split(r"([0-9]+)", name.casefold())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)], name
