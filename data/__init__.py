"""Files to typed Arrow batches, splits, and the bundled data sets."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from tfx_linear.data.ingestion import ingest
    from tfx_linear.data.prediction import read_for_prediction
    from tfx_linear.data.shards import RowKeys, keys_path, read_keys, read_shard, row_groups
    from tfx_linear.data.sources import source_digests

__all__ = [
    "RowKeys",
    "ingest",
    "keys_path",
    "read_for_prediction",
    "read_keys",
    "read_shard",
    "row_groups",
    "source_digests",
]

_MODULES = {"ingest": "ingestion", "read_for_prediction": "prediction", "source_digests": "sources"}


def __getattr__(name: str) -> Any:
    """Import on first use, so that a run with nothing to do never loads Arrow."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES.get(name, 'shards')}"), name)
