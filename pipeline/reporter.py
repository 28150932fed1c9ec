"""The last component of a run."""

from tfx import types
from tfx.dsl.components.base.executor_spec import BeamExecutorSpec
from tfx.types import standard_artifacts

from tfx_linear.components.step import Channel, LiveModel, Step, StepComponent, StepExecutor, parameters, required
from tfx_linear.pipeline.report.artifacts import Artifacts
from tfx_linear.pipeline.report.page import write_report


class Report(types.Artifact):
    """Its custom property `path` names the page, which outlives the run's other artifacts."""

    TYPE_NAME = "Report"


class ReporterExecutor(StepExecutor):
    def execute(self, step: Step) -> None:
        assert step.run
        artifacts = Artifacts(*map(step.input, ("examples", "anomalies", "model", "evaluation")))
        path = write_report(step.run.spec, step.run.number, artifacts)
        step.outputs["report"].set_string_custom_property("path", str(path))


class ReporterSpec(types.ComponentSpec):
    PARAMETERS = parameters()
    INPUTS = {
        "examples": required(standard_artifacts.Examples),
        "anomalies": required(standard_artifacts.ExampleAnomalies),
        "model": required(standard_artifacts.Model),
        "evaluation": required(standard_artifacts.ModelEvaluation),
        "pushed_model": required(standard_artifacts.PushedModel),
        "live": required(LiveModel),
    }
    OUTPUTS = {"report": required(Report)}


class Reporter(StepComponent):
    """Writes the run's report, once the pusher has recorded the verdict."""

    SPEC_CLASS = ReporterSpec
    EXECUTOR_SPEC = BeamExecutorSpec(ReporterExecutor)

    def __init__(self, **inputs: Channel) -> None:
        super().__init__(**inputs)
