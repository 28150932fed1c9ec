"""The TFX graph built from a spec, the command line and the report."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tfx.orchestration.pipeline import Pipeline

    from tfx_linear.spec import SpecSource

__all__ = ["create_pipeline"]


def create_pipeline(spec: "SpecSource", force: bool = False, accept_data: bool = False) -> "Pipeline":
    """The pipeline for a spec, given as a path or a mapping, to run with LocalDagRunner or BeamDagRunner.

    `force` pushes a model that the gate would reject, and `accept_data` takes changed data as the new normal.
    """
    from tfx_linear.spec import load_spec

    checked = load_spec(spec)
    # Late, because the command line lives in this package and must answer without TFX.
    from tfx_linear.pipeline.graph import build_pipeline

    return build_pipeline(checked, force, accept_data)
