"""What TFX's cache must know of a component, beyond its parameters and input artifacts."""

import uuid
from collections.abc import Mapping
from typing import Any

from tfx.dsl.components.base import base_driver as legacy
from tfx.orchestration.data_types import ComponentInfo, PipelineInfo
from tfx.orchestration.portable import base_driver as portable
from tfx.orchestration.portable.data_types import ExecutionInfo
from tfx.proto.orchestration import driver_output_pb2

from tfx_linear.data.sources.snapshot import Snapshot
from tfx_linear.spec import DataSpec, UserError, ValidateSpec
from tfx_linear.store.cache import Cache, cache_key
from tfx_linear.store.modes import private_folder

PROPERTY = "content_digest"


class ContentDriver(legacy.BaseDriver, portable.BaseDriver):
    """Adds a property to the cache's key at each launch, as stock ExampleGen's driver does for its files."""

    def run(self, execution_info: ExecutionInfo) -> Any:
        """For LocalDagRunner and BeamDagRunner."""
        output, node = driver_output_pb2.DriverOutput(), execution_info.pipeline_node  # type: ignore[attr-defined]
        if node and node.execution_options.caching_options.enable_cache:
            output.exec_properties[PROPERTY].string_value = _content_digest(execution_info.exec_properties)
        return output

    def resolve_exec_properties(
        self, exec_properties: dict[str, Any], pipeline_info: PipelineInfo, component_info: ComponentInfo
    ) -> dict[str, Any]:
        """For InteractiveContext."""
        return {**exec_properties, PROPERTY: _content_digest(exec_properties)}


def _content_digest(parameters: Mapping[str, Any]) -> str:
    """Of our code, and of the sources that a component's sections of the spec name."""
    never_again = uuid.uuid4().hex
    if "spec" in parameters:  # A whole spec names an output folder, which every run and rollback changes.
        return never_again
    contents: list[object] = []
    try:
        if "data" in parameters:
            with private_folder() as folder:
                contents.append(Snapshot(DataSpec.model_validate_json(parameters["data"]), Cache(folder)).digests())
        if "validate" in parameters and (path := ValidateSpec.model_validate_json(parameters["validate"]).schema_file):
            contents.append(path.read_bytes())
    except (UserError, OSError):
        return never_again  # The executor meets the same fault, and records it.
    return cache_key(*contents)
