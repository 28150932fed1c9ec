"""What passes between components, and what is left of it after the next run."""

import os
import sys

import ml_metadata as mlmd
from running import churn_day, run, write_spec
from tfx import v1 as tfx

from tfx_linear.components import FeatureTransform, TableExampleGen, TableStatisticsGen
from tfx_linear.spec import load_spec
from tfx_linear.store import Output

MODEL = {"type": "logistic", "l2": 0.001}


def store_at(path):
    return mlmd.MetadataStore(tfx.orchestration.metadata.sqlite_metadata_connection_config(str(path)))


def test_after_two_runs_the_live_artifacts_are_those_on_disk(tmp_path):
    spec = write_spec(tmp_path, data={"path": "exports", "label": "churn"}, model=MODEL)
    (tmp_path / "exports").mkdir()
    for day in (1, 2):
        churn_day(day).to_csv(tmp_path / f"exports/{day}.csv", index=False)
        assert run(spec).version == day
    output = Output.of(load_spec(spec))
    artifacts = store_at(output.metadata).get_artifacts()
    half = len(artifacts) // 2
    found = [(artifact.State.Name(artifact.state), os.path.exists(artifact.uri)) for artifact in artifacts]
    assert half >= 10 and found == [("DELETED", False)] * half + [("LIVE", True)] * half
    assert not list(output.work.glob("summary/*")), "the transform took the statistics that it was given"


def test_stock_components_read_our_statistics_and_the_transform_learns_the_same_from_any(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "argv", sys.argv[:1])  # Stock executors have absl parse the command line.
    churn_day(0).to_csv(tmp_path / "rows.csv", index=False)
    reader = TableExampleGen({"path": tmp_path / "rows.csv", "label": "churn"}, MODEL)
    examples, steps = reader.outputs["examples"], [reader]
    for name, measurer in {
        "ours": TableStatisticsGen(examples),
        "stock": tfx.components.StatisticsGen(examples),
    }.items():
        statistics = measurer.outputs["statistics"]
        schema = tfx.components.SchemaGen(statistics)
        validator = tfx.components.ExampleValidator(statistics, schema.outputs["schema"])
        transform = FeatureTransform(examples, statistics=statistics)
        steps += [step.with_id(f"{type(step).__name__}-{name}") for step in (measurer, schema, validator, transform)]
    metadata = tfx.orchestration.metadata.sqlite_metadata_connection_config(str(tmp_path / "metadata.sqlite"))
    beam = ["--runner=FnApiRunner", "--sdk_container_image=unused"]
    pipeline = tfx.dsl.Pipeline("mine", str(tmp_path), metadata, [*steps, FeatureTransform(examples)], False, beam)
    tfx.orchestration.LocalDagRunner().run(pipeline)
    for pattern, count in {
        "SchemaGen*/schema/*/schema.pbtxt": 2,
        "ExampleValidator*/anomalies/*/Split-eval/SchemaDiff.pb": 2,
        "FeatureTransform*/transform_graph/*/encoding.json": 3,
    }.items():
        contents = [path.read_bytes() for path in tmp_path.glob(pattern)]
        assert contents == contents[:1] * count and contents[0], pattern
