"""A component's outputs are no more readable than what it reads, in anyone's pipeline."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from tfx import types
from tfx.types import standard_artifacts

from tfx_linear.data.sources.provenance import source_paths
from tfx_linear.spec import DataSpec
from tfx_linear.spec.urls import Url
from tfx_linear.store.modes import restrict, writing_for
from tfx_linear.store.readers import readers_of


@contextmanager
def as_private_as_inputs(
    inputs: Mapping[str, types.Artifact], outputs: Mapping[str, types.Artifact], parameters: Mapping[str, Any]
) -> Iterator[None]:
    folders = [Path(artifact.uri) for artifact in outputs.values()]
    sources: list[Path | Url] = [Path(artifact.uri) for artifact in inputs.values()]
    if parameters.get("data"):
        sources += source_paths(DataSpec.model_validate_json(parameters["data"]))
    # A model holds no rows, and a stock Pusher would hand its modes on to the server.
    if any(artifact.type_name == standard_artifacts.Model.TYPE_NAME for artifact in outputs.values()):
        sources = []
    readers = readers_of(sources, folders[0])
    restrict(readers, *folders)
    try:
        with writing_for(readers, folders[0]):
            yield
    finally:
        restrict(readers, *folders)
