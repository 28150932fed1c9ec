"""The last component of a run."""

import json

from tfx import types
from tfx.dsl.components.base.executor_spec import BeamExecutorSpec
from tfx.types import standard_artifacts

from tfx_linear.checks.evaluation.findings import Evaluation
from tfx_linear.components.data_gate.component import DRIFT_FILE
from tfx_linear.components.shards import read_manifest
from tfx_linear.components.step import Channel, LiveModel, Step, StepComponent, StepExecutor, parameters, required
from tfx_linear.components.trainer.training import SERVING_FOLDER, Training
from tfx_linear.pipeline.report.facts import Facts
from tfx_linear.pipeline.report.page import write_report
from tfx_linear.serving.card import StoredModel


class Report(types.Artifact):
    """Its custom property `path` names the page, which outlives the run's other artifacts."""

    TYPE_NAME = "Report"


class ReporterExecutor(StepExecutor):
    def execute(self, step: Step) -> None:
        assert step.run
        facts = Facts(
            spec=step.run.spec,
            notices=step.run.output.history.read(step.run.number).notices,
            ingested=read_manifest(step.input("examples")),
            drift=json.loads((step.input("anomalies") / DRIFT_FILE).read_bytes()),
            model=StoredModel(step.input("model") / SERVING_FOLDER),
            training=Training.read(step.input("model")),
            evaluation=Evaluation.read(step.input("evaluation")),
            version=int(step.inputs["pushed_model"].get_string_custom_property("pushed_version") or 0) or None,
        )
        path = write_report(step.run.spec, step.run.number, facts)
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
    """Writes the run's report, from the artifacts of the steps before it."""

    SPEC_CLASS = ReporterSpec
    EXECUTOR_SPEC = BeamExecutorSpec(ReporterExecutor)

    def __init__(self, **inputs: Channel) -> None:
        super().__init__(**inputs)
