"""The last component of a run."""

import json

from tfx.types import Artifact
from tfx.types.standard_artifacts import ExampleAnomalies, Examples, Model, ModelEvaluation, PushedModel

from tfx_linear.checks.evaluation.findings import Evaluation
from tfx_linear.components.data_gate.component import DRIFT_FILE
from tfx_linear.components.step import LiveModel, Step, StepComponent, StepExecutor
from tfx_linear.components.trainer.training import SERVING_FOLDER, Training
from tfx_linear.data.shards import read_manifest
from tfx_linear.pipeline.report.facts import Facts
from tfx_linear.pipeline.report.page import write_report
from tfx_linear.serving.card import StoredModel


class Report(Artifact):
    """Its custom property `path` names the page, which outlives the run's other artifacts."""

    TYPE_NAME = "Report"


class ReporterExecutor(StepExecutor):
    def execute(self, step: Step) -> None:
        assert step.run
        facts = Facts(
            spec=step.run.spec,
            ingested=read_manifest(step.input("examples")),
            drift=json.loads((step.input("anomalies") / DRIFT_FILE).read_bytes()),
            model=StoredModel(step.input("model") / SERVING_FOLDER),
            training=Training.read(step.input("model")),
            evaluation=Evaluation.read(step.input("evaluation")),
            version=int(step.inputs["pushed_model"].get_string_custom_property("pushed_version") or 0) or None,
            live=step.run.live,
        )
        path = write_report(step.run.spec, step.run.number, facts)
        step.outputs["report"].set_string_custom_property("path", str(path))


class Reporter(StepComponent):
    """Writes the run's report, from the artifacts of the steps before it."""

    EXECUTOR = ReporterExecutor
    INPUTS = {
        "examples": Examples,
        "anomalies": ExampleAnomalies,
        "model": Model,
        "evaluation": ModelEvaluation,
        "pushed_model": PushedModel,
        "live": LiveModel,
    }
    OUTPUTS = {"report": Report}
