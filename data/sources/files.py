"""Which files a spec names, and in which order. Only a window loads Arrow."""

import glob
import os
import re
from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache
from itertools import islice
from pathlib import Path

from tfx_linear.data.sources.source import Source, naming_os_errors
from tfx_linear.spec.errors import InputError, did_you_mean
from tfx_linear.spec.keys import CsvSpec, DataSpec

BUNDLED = Path(__file__).parent.parent / "bundled"
USUAL_LABELS = {"iris": "species", "mnist": "label", "penguins": "species"}
LARGEST_HEADER_BYTES = 500_000  # A larger file is taken to have rows, and is not opened.

TABLE = re.compile(r"\.(csv|tsv|tab|parquet|pq)(\.gz)?$", re.IGNORECASE)
PLAIN_TABLE = re.compile(r"(\.(txt|dat|data)|^[^.]+)(\.gz)?$", re.IGNORECASE)
WORKBOOK = re.compile(r"\.(xlsx?|xlsm|ods)$", re.IGNORECASE)
NOTE = re.compile(r"^(readme|notes?|licen[cs]e|changelog)(\.(txt|md|rst))?$|\.(md|rst|log|crc)$", re.IGNORECASE)
UNFINISHED = re.compile(r"^[._]|^~\$|(~|\.(tmp|part|partial|crdownload|bak))$", re.IGNORECASE)
UNSORTABLE_DATE = re.compile(
    r"(?<!\d)(?<!\d[-._])(\d\d?[-._]\d\d?[-._]|\d\d[-._]|[0-3]\d[0-3]\d(?=20))(19|20)\d\d(?![-._]?\d)"
    r"|(?<![a-z])(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)(uary|ruary|ch|il|e|y|ust|tember|ober|ember)?(?![a-z])",
    re.IGNORECASE,
)
IDX_IMAGES = re.compile(r"images([-._])idx\d", re.IGNORECASE)
IDX_TEST = re.compile(r"t10k|test", re.IGNORECASE)


def source_digests(data: DataSpec) -> list[tuple[str, str]]:
    """The name and content digest of each file that a run would read."""
    return [(source.name, source.digest()) for source in find_sources(data)]


def find_sources(data: DataSpec) -> list[Source]:
    """The files within the window in natural name order, then the given test files."""
    location = BUNDLED / data.dataset if data.dataset else data.path
    if location is None:
        raise InputError("data: needs path (your files) or dataset (iris, mnist or penguins)")
    found = _sources_at(location, "data.path")
    train = [source for source in found if not source.is_test] or [replace(one, is_test=False) for one in found]
    test = [source for source in found if source.is_test and len(train) < len(found)]
    if data.test_path:
        given = _sources_at(data.test_path, "data.test_path")
        test = [replace(source, is_test=True) for source in [one for one in given if one.is_test] or given]
        # A test file that lies in the training folder is not trained on, unless that would leave nothing.
        test_paths = {source.path for source in test}
        train = [source for source in train if source.path not in test_paths] or train
        paths = {source.name: source.path for source in train}
        test = [
            _with_folder(source) if paths.get(source.name, source.path) != source.path else source for source in test
        ]
    return _window(train, data.window, data.csv) + test


def _window(sources: list[Source], size: int | None, csv: CsvSpec) -> list[Source]:
    """A file without rows takes no place."""
    if not size or len(sources) <= size:
        return sources
    if all(_sorts_wrongly(source.name) for source in sources):
        raise InputError(
            f"data.window: keeps the last files by name, and names such as {sources[-1].name} do not sort by date."
            " Write their dates year first, in digits, as in 2024-11-30."
        )
    filled = (index for index in reversed(range(len(sources))) if _has_rows(sources[index], csv))
    return sources[next(islice(filled, size - 1, None), 0) :]


def _has_rows(source: Source, csv: CsvSpec) -> bool:
    with naming_os_errors(source.name):
        if source.path.stat().st_size > LARGEST_HEADER_BYTES:
            return True
    try:
        return _opens_to_rows(source, source.digest(), csv)
    except InputError:  # Ingestion reports it.
        return True


@lru_cache(maxsize=10_000)
def _opens_to_rows(source: Source, digest: str, csv: CsvSpec) -> bool:
    """Remembered by content, because every step of a run asks for the window."""
    from tfx_linear.data.formats.opening import open_table  # Late, because it loads Arrow.

    return any(map(len, open_table(source, csv).batches))


def _sorts_wrongly(name: str) -> bool:
    """By its date, unless a date that sorts stands before it."""
    found = UNSORTABLE_DATE.search(name)
    return bool(found and not re.search(r"(19|20)\d\d[-._]?[01]\d", name[: found.end()].removesuffix(found[0])))


def natural_order(name: str) -> tuple[list[str | int], str]:
    """day2 comes before day10."""
    parts = re.split(r"([0-9]+)", name.casefold())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)], name


def _with_folder(source: Source) -> Source:
    return replace(source, name=f"{source.path.parent.name}/{source.name}")


def _sources_at(location: Path, key: str) -> list[Source]:
    with naming_os_errors(f"{key}: {location}"):
        root, paths = _files_at(location, key)
    sources = [_source(path, os.fsencode(path.relative_to(root)).decode(errors="replace")) for path in paths]
    return sorted(sources, key=lambda source: natural_order(source.name))


def _files_at(location: Path, key: str) -> tuple[Path, list[Path]]:
    if location.is_file():
        return location.parent, [location]
    if location.is_dir():
        return location, _tables_in(location, key)
    if location.exists():
        raise InputError(f"{key}: {location} is a pipe or a device, and can be read only once. Save it as a file.")
    # The part that exists is taken literally, so a folder's name may hold brackets.
    root = next(parent for parent in location.parents if parent.is_dir())
    pattern = str(location.relative_to(root))
    if not glob.has_magic(pattern):
        nearest = did_you_mean(Path(pattern).parts[0], sorted(filter(_is_visible, os.listdir(root))))
        raise InputError(f"{key}: {location} does not exist.{nearest if 'Did you' in nearest else ''}")
    matches = [root / name for name in glob.glob(pattern, root_dir=root, recursive=True)]
    files = [path for path in matches if path.is_file() and _is_visible(path.name) and not NOTE.search(path.name)]
    if not files:
        raise InputError(f"{key}: no file matches {location}")
    return root, [path for path in files if IDX_IMAGES.search(path.name)] or files


def _is_visible(name: str) -> bool:
    return not UNFINISHED.search(name)


def _tables_in(folder: Path, key: str) -> list[Path]:
    files = [path for path in _files_in(folder) if not NOTE.search(path.name)]
    if images := [path for path in files if IDX_IMAGES.search(path.name)]:
        return [path for path in images if path.with_suffix("") not in images or path.suffix != ".gz"]
    tables = [path for path in files if TABLE.search(path.name)]
    tables = tables or [path for path in files if PLAIN_TABLE.search(path.name)]
    # A workbook is kept, to be refused by name, unless its export lies beside it.
    exported = {path.name.split(".")[0] for path in tables}
    tables += [path for path in files if WORKBOOK.search(path.name) and path.name.split(".")[0] not in exported]
    if not tables:
        raise InputError(
            f"{key}: {folder} holds no CSV, TSV, Parquet or IDX file. For subfolders, use a glob such as **/*.csv."
        )
    return tables


def _files_in(folder: Path) -> Iterator[Path]:
    """Subfolders such as `old/` are passed over, but not partitions such as `day=3/`."""
    for path in folder.iterdir():
        if _is_visible(path.name) and not path.is_dir():
            yield path
        elif _is_visible(path.name) and "=" in path.name and not path.is_symlink():
            yield from _files_in(path)


def _source(path: Path, name: str) -> Source:
    if not IDX_IMAGES.search(path.name):
        return Source(path, name)
    stem = IDX_IMAGES.sub(r"labels\1idx1", path.name).removesuffix(".gz")
    labels = next((one for one in (path.with_name(stem), path.with_name(f"{stem}.gz")) if one.is_file()), None)
    if labels is None:
        raise InputError(f"{name} holds images, and their labels are missing. Put {stem} beside it.")
    return Source(path, name, bool(IDX_TEST.search(path.name)), labels)
