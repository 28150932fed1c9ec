"""Which files a spec names, and in which order. Only a window loads Arrow."""

import os
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

from tfx_linear.data.names import listed
from tfx_linear.data.sources.delta import DeltaSource, delta_sources
from tfx_linear.data.sources.file_names import IDX_IMAGES, IDX_TEST, natural_order
from tfx_linear.data.sources.links import file_identity
from tfx_linear.data.sources.listing import FileSearch
from tfx_linear.data.sources.partitions import partition_of
from tfx_linear.data.sources.source import Source, naming_os_errors
from tfx_linear.data.sources.window import OnDisk, within_window
from tfx_linear.spec.errors import InputError
from tfx_linear.spec.keys import DataSpec
from tfx_linear.store.output import MARKER
from tfx_linear.store.remote import AnyPath, located

BUNDLED = Path(__file__).parent.parent / "bundled"
USUAL_LABELS = {"iris": "species", "mnist": "label", "penguins": "species"}
PASSED_OVER = "passed over"  # How a notice of files that are not read begins.


def find_sources(data: DataSpec, on_disk: OnDisk = lambda source: source) -> list[Source]:
    """The files within the window in natural name order, then the given test files.

    `on_disk` fetches a file that the window must look into.
    """
    location = BUNDLED / data.dataset if data.dataset else data.path
    if location is None and not data.sql:
        raise InputError("data: needs path (your files) or dataset (iris, mnist or penguins)")
    found = _sources_of(_listing(located(location), "data.path")) if location else []
    train = [source for source in found if not source.is_test] or [replace(one, is_test=False) for one in found]
    test = [source for source in found if source.is_test and len(train) < len(found)]
    if data.test_path:
        given = _sources_of(_listing(located(data.test_path), "data.test_path"))
        keys = {key for source in train for key, _ in source.partition}
        test = [replace(_with_keys(one, keys), is_test=True) for one in [one for one in given if one.is_test] or given]
        train = _without(train, test)
        paths = {source.name: source.path for source in train}
        test = [
            _with_folder(source) if paths.get(source.name, source.path) != source.path else source for source in test
        ]
    return within_window(train, data, on_disk) + test


def passed_over(data: DataSpec) -> list[str]:
    """Notices of what lies among the data, and is neither read nor plainly a note."""
    places = {"data.path": data.path, "data.test_path": data.test_path}
    return _notices([_listing(located(place), key) for key, place in places.items() if place])


def sources_to_score(location: AnyPath) -> tuple[list[Source], list[str]]:
    """With the keys of all the partitions that they lie in, and notices of what is passed over."""
    listing = _listing(location.absolute() if isinstance(location, Path) else location, "input")
    return [_with_keys(source) for source in _sources_of(listing)], _notices([listing])


def _listing(location: AnyPath, key: str) -> FileSearch:
    with naming_os_errors(f"{key}: {location}"):
        return FileSearch(location, key)


def _sources_of(listing: FileSearch) -> list[Source]:
    sources = [_source(path, _name(path, listing.root)) for path in listing.files]
    for folder, named in listing.delta_tables.items():
        with naming_os_errors(str(folder)):
            sources += delta_sources(folder, _name(folder, listing.root), named)
    return sorted(sources, key=lambda source: natural_order(source.name))


def _notices(listings: list[FileSearch]) -> list[str]:
    read = {path for listing in listings for path in (listing.root, *listing.files)}
    names = defaultdict(set)
    for listing in listings:
        for path, why in listing.passed_over.items():
            if path not in read and not _holds_output(path):
                names[why].add(_name(path, listing.root) + "/" * path.is_dir())
    return [f"{PASSED_OVER} {listed(sorted(names[why], key=natural_order))}: {why}" for why in sorted(names)]


def _holds_output(path: AnyPath) -> bool:
    """As `runs/` does, where a spec lies among its data."""
    return isinstance(path, Path) and (os.path.exists(path / MARKER) or any(path.glob(f"*/{MARKER}")))


def _name(path: AnyPath, root: AnyPath) -> str:
    within = path.parts[len(root.parts) :] if path.parts[: len(root.parts)] == root.parts else ()
    return _as_text("/".join(within) or path.name)


def _as_text(name: str) -> str:
    return os.fsencode(name).decode(errors="replace")


def _with_keys(source: Source, keys: set[str] | None = None) -> Source:
    """Also those above the location that was named, as far as they are among `keys`."""
    if isinstance(source, DeltaSource) or IDX_IMAGES.search(source.path.name):
        return source
    found = partition_of(map(_as_text, source.path.parent.parts))
    return replace(source, partition=tuple((key, value) for key, value in found if keys is None or key in keys))


def _without(train: list[Source], test: list[Source]) -> list[Source]:
    """A test file that lies in the training folder is not trained on, unless that would leave nothing."""
    tested = {file_identity(path) for source in test for path in source.paths}

    def is_tested(source: Source) -> bool:
        return not tested.isdisjoint(map(file_identity, source.paths))

    kept: list[Source] = []
    for source in train:
        parts = source.partitions() if isinstance(source, DeltaSource) and is_tested(source) else [source]
        kept += [part for part in parts if not is_tested(part)]
    return kept or train


def _with_folder(source: Source) -> Source:
    return replace(source, name=f"{source.path.parent.name}/{source.name}")


def _source(path: AnyPath, name: str) -> Source:
    if not IDX_IMAGES.search(path.name):
        return Source(path, name, partition=partition_of(name.split("/")[:-1]))
    stem = IDX_IMAGES.sub(r"labels\1idx1", path.name).removesuffix(".gz")
    labels = next((one for one in (path.with_name(stem), path.with_name(f"{stem}.gz")) if one.is_file()), None)
    if labels is None:
        raise InputError(f"{name} holds images, and their labels are missing. Put {stem} beside it.")
    return Source(path, name, bool(IDX_TEST.search(path.name)), labels)
