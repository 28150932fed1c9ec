"""Where the rows come from that a run copies, for those who guard the copies. It asks nothing of the network."""

from pathlib import Path

from tfx_linear.data.sources.files import BUNDLED, find_sources
from tfx_linear.spec.errors import InputError
from tfx_linear.spec.keys import DataSpec
from tfx_linear.spec.urls import Url


def source_paths(data: DataSpec) -> list[Path | Url]:
    database = [data.sql.url.file or data.sql.url] if data.sql else []
    return [*database, *_urls(data), *(path for paths in _by_name(data).values() for path in paths)]


def former_sources(data: DataSpec) -> dict[str, list[Path]]:
    """Those that are still there, but no longer in the window."""
    if not data.window:
        return {}
    current = _by_name(data)
    return {
        name: paths for name, paths in _by_name(data.model_copy(update={"window": None})).items() if name not in current
    }


def needs_copies(data: DataSpec) -> bool:
    return bool(data.sql or _urls(data))


def _urls(data: DataSpec) -> list[Url]:
    return [place for place in (data.path, data.test_path) if isinstance(place, Url)]


def _by_name(data: DataSpec) -> dict[str, list[Path]]:
    try:
        sources = [] if _urls(data) else find_sources(data)  # One URL closes all copies.
    except InputError:  # Whatever reads them will say so.
        return {}
    # The bundled data is public, wherever it is installed.
    return {source.name: source.paths for source in sources if not str(source.path).startswith(f"{BUNDLED}/")}
