"""The TFX graph built from a spec, the command line, `run` and `compare` for Python, and the report."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal

if TYPE_CHECKING:
    from tfx.orchestration.pipeline import Pipeline

    from tfx_linear.pipeline.api.result import RunResult
    from tfx_linear.pipeline.experiments.results import Experiment
    from tfx_linear.spec import SpecSource

__all__ = ["compare", "create_pipeline", "run"]


def run(
    spec: "SpecSource",
    data: Any = None,
    *,
    settings: Mapping[str, Any] | None = None,
    push: bool = True,
    force: bool = False,
    accept_data: bool = False,
    orchestrator: Literal["local", "beam"] = "local",
) -> "RunResult":
    """What `tfx-linear run` does, for a spec given as a path or a mapping. A verdict is returned, and an error raised.

    `data` is a pandas, Polars or Arrow frame, in place of `data.path`. `settings` are those of `--set`, such as
    `{"model.l2": 0.1}`, and `push=False` is `--no-push`.
    """
    from tfx_linear.data.sources.frames import Frame
    from tfx_linear.pipeline.api.caller import run_in_process
    from tfx_linear.pipeline.api.request import RunRequest, spec_for
    from tfx_linear.spec import InputError

    if orchestrator not in ("local", "beam"):
        raise InputError(f"orchestrator: needs local or beam, found {orchestrator!r}")
    checked, document = spec_for(spec, settings or {}, has_frame=data is not None)
    table = None if data is None else Frame(data).table()
    return run_in_process(RunRequest(checked, document, table, orchestrator, force, accept_data, push))


def compare(
    specs: "SpecSource | Sequence[SpecSource]",
    vary: Mapping[str, Sequence[Any]] | None = None,
    folds: int = 5,
    metric: str | None = None,
    data: Any = None,
) -> "Experiment":
    """What `tfx-linear compare` does, with `vary` such as `{"model.l2": [0.001, 0.1]}`. `data` is as for `run`."""
    from tfx_linear.pipeline.api.comparing import compare_on

    return compare_on(data, specs, vary or {}, folds, metric)


def create_pipeline(spec: "SpecSource", force: bool = False, accept_data: bool = False) -> "Pipeline":
    """The pipeline for a spec, given as a path or a mapping, to run with LocalDagRunner or BeamDagRunner.

    `force` pushes a model that the gate would reject, and `accept_data` takes changed data as the new normal.
    """
    from tfx_linear.spec import load_spec

    checked = load_spec(spec)
    # Late, because the command line lives in this package and must answer without TFX.
    from tfx_linear.pipeline.graph import build_pipeline

    return build_pipeline(checked, force, accept_data)
