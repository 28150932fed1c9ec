"""Our components among stock ones, and our artifacts in stock loaders."""

import sys

import numpy as np
import pandas as pd
import pytest
import tensorflow as tf
import tensorflow_data_validation as tfdv
import tensorflow_model_analysis as tfma
import tensorflow_transform as tft
from apache_beam.options.pipeline_options import PipelineOptions
from forking import run_forked
from ml_metadata.metadata_store import MetadataStore
from running import EXAMPLES, artifact, churn_day, latest, live_path, run, statistics_figures, write_spec
from tensorflow_data_validation.utils.anomalies_util import load_anomalies_binary
from tfx import v1 as tfx

from tfx_linear.components import (
    AtomicPusher,
    DataGate,
    FeatureTransform,
    LinearEvaluator,
    LinearTrainer,
    TableExampleGen,
)
from tfx_linear.spec import InvalidData, load_spec

MODEL = {"type": "logistic", "l2": 0.001}


@pytest.fixture(scope="module")
def spec(tmp_path_factory):
    folder = tmp_path_factory.mktemp("citizen")
    churn_day(0, 1500).to_csv(folder / "rows.csv", index=False)
    spec = write_spec(folder, data={"path": "rows.csv", "label": "churn"}, model=MODEL, evaluate={"slices": ["plan"]})
    run(spec)
    return spec


def data_of(spec):
    return {"path": spec.with_name("rows.csv"), "label": "churn"}


def run_components(folder, *components):
    tfx.orchestration.LocalDagRunner().run(
        tfx.dsl.Pipeline(
            "mine",
            str(folder),
            tfx.orchestration.metadata.sqlite_metadata_connection_config(str(folder / "metadata.sqlite")),
            list(components),
            beam_pipeline_args=["--runner=FnApiRunner", "--sdk_container_image=unused"],
        )
    )


@pytest.fixture(autouse=True)
def plain_argv(monkeypatch):
    """Stock executors have absl parse the command line."""
    monkeypatch.setattr(sys, "argv", sys.argv[:1])


def test_our_trainer_in_a_stock_pipeline(tmp_path):
    rows = churn_day(0, 900)
    (tmp_path / "data").mkdir()
    table = rows.drop(columns="churn").assign(label=(rows.churn == "Yes").astype(int))
    table.to_csv(tmp_path / "data/rows.csv", index=False)
    result = run_forked([EXAMPLES / "stock_pipeline.py", tmp_path / "data", tmp_path])
    assert result.returncode == 0, result.stderr[-3000:]
    [pushed] = (tmp_path / "serving").iterdir()
    model = tf.saved_model.load(str(pushed))
    answers = model.signatures["serving_default"](
        tenure=tf.constant(rows.tenure, tf.float64),
        monthly_charges=tf.constant(rows["Monthly Charges"]),
        plan=tf.constant(rows.plan),
    )
    assert np.mean(answers["prediction"].numpy().astype(int) == table.label) > 0.75


def test_our_examples_feed_stock_statistics_which_equal_ours(spec, tmp_path):
    reader = TableExampleGen(data_of(spec), MODEL)
    run_components(tmp_path, reader, tfx.components.StatisticsGen(reader.outputs["examples"]))
    [stock] = tmp_path.glob("StatisticsGen/statistics/*/Split-train/FeatureStats.pb")
    ours = statistics_figures(load_spec(spec))
    assert ours == pytest.approx(statistics_figures(stock))
    assert ours["rows"] == latest(spec).rows["train"]


def test_stock_tfma_on_our_records_and_model_gives_our_metrics(spec, tmp_path):
    run_components(tmp_path, TableExampleGen(data_of(spec), MODEL, output_format="tf_example"))
    [records] = tmp_path.glob("TableExampleGen/examples/*/Split-eval/*.gz")

    def metrics(*names, **options):
        return tfma.MetricsSpec(metrics=[tfma.MetricConfig(class_name=n, config=c) for n, c in names], **options)

    config = tfma.EvalConfig(
        model_specs=[tfma.ModelSpec(label_key="churn", signature_name="examples", prediction_key="probabilities")],
        slicing_specs=[tfma.SlicingSpec(), tfma.SlicingSpec(feature_keys=["plan"])],
        metrics_specs=[
            metrics(
                ("BinaryAccuracy", '"name": "accuracy"'),
                ("BinaryCrossEntropy", '"name": "log_loss"'),
                ("Precision", '"name": "precision"'),
                ("Recall", '"name": "recall"'),
                ("AUC", '"name": "auc", "num_thresholds": 10000'),
                binarize={"class_ids": {"values": [1]}},
            )
        ],
    )
    stock = tfma.run_model_analysis(
        tfma.default_eval_shared_model(str(live_path(spec)), eval_config=config),
        config,
        str(records),
        output_path=str(tmp_path / "tfma"),
        pipeline_options=PipelineOptions(["--runner=FnApiRunner"]),
    )
    ours = tfma.load_eval_result(str(artifact(spec, "LinearEvaluator", "evaluation")))
    assert sorted(ours.get_slice_names()) == sorted(stock.get_slice_names()) and len(ours.get_slice_names()) == 4
    for key in ours.get_slice_names():
        expected, found = stock.get_metrics_for_slice(key, class_id=1), ours.get_metrics_for_slice(key)
        for name in ("accuracy", "log_loss", "precision", "recall", "auc"):
            tolerance = 1e-3 if name == "auc" else 1e-6
            assert found[name]["doubleValue"] == pytest.approx(expected[name]["doubleValue"], abs=tolerance)


def test_stock_loaders_open_our_artifacts(spec):
    schema = tfdv.load_schema_text(str(artifact(spec, "DataGate", "checked_schema") / "schema.pbtxt"))
    assert {feature.name for feature in schema.feature} == {"tenure", "Monthly Charges", "plan", "churn"}
    anomalies = load_anomalies_binary(str(artifact(spec, "DataGate", "anomalies") / "Split-eval/SchemaDiff.pb"))
    assert anomalies.baseline == schema and not anomalies.anomaly_info
    graph = tft.TFTransformOutput(str(artifact(spec, "FeatureTransform", "transform_graph")))
    numbers = np.array([[np.nan, np.nan]]).view(np.int64)
    terms = graph.transform_raw_features({"number": tf.constant(numbers), "category": tf.constant([["PRO"]])})
    assert (terms["dense"].numpy().tolist(), terms["categories"].numpy().tolist()) == ([[0, 0]], [[2]])
    assert (artifact(spec, "LinearEvaluator", "blessing") / "BLESSED").exists()


def test_metadata_traces_the_pushed_model_back_to_the_examples(spec):
    config = tfx.orchestration.metadata.sqlite_metadata_connection_config(
        str(spec.parent / "runs/spec/metadata.sqlite")
    )
    store = MetadataStore(config)
    [pushed], [model] = store.get_artifacts_by_type("PushedModel"), store.get_artifacts_by_type("Model")
    assert pushed.custom_properties["pushed_destination"].string_value == str(live_path(spec))

    def inputs_of(made):
        [execution] = [e.execution_id for e in store.get_events_by_artifact_ids([made.id]) if e.type == e.OUTPUT]
        return {e.artifact_id for e in store.get_events_by_execution_ids([execution]) if e.type == e.INPUT}

    assert model.id in inputs_of(pushed)
    assert store.get_artifacts_by_type("Examples")[0].id in inputs_of(model)


def test_our_components_work_without_an_output_folder(spec, tmp_path):
    reader = TableExampleGen(data_of(spec), MODEL)
    transform = FeatureTransform(examples := reader.outputs["examples"])
    trainer = LinearTrainer(examples, transform.outputs["transform_graph"], MODEL)
    evaluator = LinearEvaluator(examples, trainer.outputs["model"], {"require": {"auc": 0.8}})
    pusher = AtomicPusher(trainer.outputs["model"], evaluator.outputs["blessing"], {"path": tmp_path / "serving"})
    run_components(tmp_path, reader, transform, trainer, evaluator, pusher)
    tables = (
        pd.read_parquet(path / "assets.extra/coefficients.parquet")
        for path in (tmp_path / "serving/1", live_path(spec))
    )
    pd.testing.assert_frame_equal(*tables)


def test_our_gate_stops_a_stock_pipeline(spec, tmp_path):
    (tmp_path / "schema.pbtxt").write_text('feature { name: "tenure" type: FLOAT float_domain { max: 50 } }')
    reader = TableExampleGen(data_of(spec), MODEL, output_format="tf_example")
    statistics = tfx.components.StatisticsGen(reader.outputs["examples"])
    schema = tfx.components.ImportSchemaGen(str(tmp_path / "schema.pbtxt"))
    gate = DataGate(statistics.outputs["statistics"], schema.outputs["schema"])
    with pytest.raises(InvalidData, match='train rows: column "tenure": Unexpectedly high value'):
        run_components(tmp_path, reader, statistics, schema, gate)


def test_our_records_feed_stock_transform(spec, tmp_path):
    reader = TableExampleGen(data_of(spec), MODEL, output_format="tf_example")
    statistics = tfx.components.StatisticsGen(examples := reader.outputs["examples"])
    schema = tfx.components.SchemaGen(statistics.outputs["statistics"])
    transform = tfx.components.Transform(
        examples, schema.outputs["schema"], preprocessing_fn="stock_transform.preprocessing_fn", disable_statistics=True
    )
    run_components(tmp_path, reader, statistics, schema, transform)
    files = [str(path) for path in tmp_path.glob("Transform/transformed_examples/*/Split-*/*.gz")]
    [records] = tf.data.TFRecordDataset(files, "GZIP").batch(10_000)
    years = tf.io.parse_example(records, {"years": tf.io.FixedLenFeature([1], tf.float32)})["years"]
    np.testing.assert_allclose(np.sort(years[:, 0]), np.sort(churn_day(0, 1500).tenure / 12), rtol=1e-6)
