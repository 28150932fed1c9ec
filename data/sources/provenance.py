"""The files whose rows a run copies, for those who guard the copies. Only a window loads Arrow."""

from pathlib import Path

from tfx_linear.data.sources.files import BUNDLED, find_sources
from tfx_linear.spec.errors import InputError
from tfx_linear.spec.keys import DataSpec


def source_paths(data: DataSpec) -> list[Path]:
    return [path for paths in _by_name(data).values() for path in paths]


def former_sources(data: DataSpec) -> dict[str, list[Path]]:
    """Those that are still there, but no longer in the window."""
    if not data.window:
        return {}
    current = _by_name(data)
    return {
        name: paths for name, paths in _by_name(data.model_copy(update={"window": None})).items() if name not in current
    }


def _by_name(data: DataSpec) -> dict[str, list[Path]]:
    try:
        sources = find_sources(data)
    except InputError:  # Whatever reads them will say so.
        return {}
    # The bundled data is public, wherever it is installed.
    return {source.name: source.paths for source in sources if not source.path.is_relative_to(BUNDLED)}
