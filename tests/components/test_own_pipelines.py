"""What other people's pipelines do to our components: TFX's cache, channels of several artifacts, any Transform."""

import shutil
import sys
import uuid
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import tensorflow as tf
from databases import on_postgres
from running import churn_day, latest, write_spec
from tfx import v1 as tfx
from tfx.orchestration.data_types import DriverArgs, PipelineInfo
from tfx.orchestration.launcher.in_process_component_launcher import InProcessComponentLauncher
from tfx.orchestration.metadata import Metadata, sqlite_metadata_connection_config
from tfx.types.channel import union

from tfx_linear.components import (
    AtomicPusher,
    DataGate,
    FeatureTransform,
    LinearTrainer,
    LiveModelResolver,
    TableExampleGen,
    TableStatisticsGen,
)
from tfx_linear.components.trainer.record_source import class_name
from tfx_linear.data.shards import read_manifest
from tfx_linear.serving.saved_model.scorer import Scorer
from tfx_linear.serving.saved_model.warmup import WARMUP
from tfx_linear.spec import InputError, InvalidData

MODEL = {"type": "logistic", "l2": 0.001}
BEAM = ["--runner=FnApiRunner", "--sdk_container_image=unused"]


@pytest.fixture(autouse=True)
def plain_argv(monkeypatch):
    """Stock executors have absl parse the command line."""
    monkeypatch.setattr(sys, "argv", sys.argv[:1])


@pytest.fixture
def data(tmp_path):
    churn_day(0, 100).to_csv(tmp_path / "rows.csv", index=False)
    return {"path": tmp_path / "rows.csv", "label": "churn"}


def local_runner(folder, *components):
    metadata = sqlite_metadata_connection_config(str(folder / "metadata.sqlite"))
    pipeline = tfx.dsl.Pipeline("mine", str(folder), metadata, list(components), True, BEAM)
    return lambda: tfx.orchestration.LocalDagRunner().run(pipeline)


def notebook(folder, *components):
    """As InteractiveContext launches them. That class itself needs nbformat, which TFX does not install."""

    def launch(component):
        info = PipelineInfo("mine", str(folder), run_id=uuid.uuid4().hex)
        arguments = DriverArgs(enable_cache=True, interactive_resolution=True)
        metadata = Metadata(sqlite_metadata_connection_config(str(folder / "metadata.sqlite")))
        InProcessComponentLauncher.create(component, info, arguments, metadata, BEAM, {}).launch()

    return lambda: [launch(component) for component in components]


@pytest.fixture(params=[local_runner, notebook])
def cached(request):
    """Makes a function that runs the same component objects, with TFX's cache on. TFX has two launchers."""
    return request.param


def rows_read(folder):
    """By each execution that was not taken from the cache."""
    made = sorted(folder.glob("TableExampleGen/examples/*"), key=lambda path: int(path.name))
    return [sum(sum(file.rows.values()) for file in read_manifest(path).files) for path in made]


def test_the_cache_serves_until_a_file_or_the_schema_changes(cached, data, tmp_path):
    schema = tmp_path / "schema.pbtxt"
    schema.write_text('feature { name: "tenure" type: FLOAT float_domain { max: 100 } }')
    reader = TableExampleGen(data, MODEL, {"use": ["tenure"]})
    statistics = TableStatisticsGen(reader.outputs["examples"])
    gate = DataGate(statistics.outputs["statistics"], examples=reader.outputs["examples"], validate={"schema": schema})
    run = cached(tmp_path, reader, statistics, gate)
    run()
    run()
    assert rows_read(tmp_path) == [100] and len(list(tmp_path.glob("DataGate/anomalies/*"))) == 1
    churn_day(0, 150).to_csv(data["path"], index=False)
    run()
    assert rows_read(tmp_path) == [100, 150]
    schema.write_text(schema.read_text().replace("100", "50"))
    with pytest.raises(InvalidData, match="Unexpectedly high value"):
        run()
    data["path"].unlink()
    with pytest.raises(InputError, match="^data.path: "):
        run()


@on_postgres
def test_the_cache_serves_until_a_querys_rows_change_and_holds_no_password(cached, warehouse, tmp_path):
    warehouse.add(churn_day(0, 100))
    run = cached(tmp_path, TableExampleGen(warehouse.data("select * from churn order by random()"), MODEL))
    run()
    run()
    warehouse.add(churn_day(1, 50))
    run()
    assert rows_read(tmp_path) == [100, 150]
    assert not any(path.stat().st_mode & 0o077 for path in tmp_path.glob("TableExampleGen/examples/*"))
    secret = warehouse.password[:20].encode()
    assert not any(secret in path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())


def test_the_live_model_is_never_taken_from_the_cache(cached, data, tmp_path):
    spec = write_spec(tmp_path, data=data, model=MODEL)
    run = cached(tmp_path, LiveModelResolver(spec))
    run()
    run()
    assert latest(spec).run == 2


def test_a_live_model_without_work_is_refused_in_words(project, tmp_path):
    resolver = LiveModelResolver(project)
    reader = TableExampleGen({"dataset": "iris"}, MODEL, live=resolver.outputs["live"])
    with pytest.raises(InputError, match="^TableExampleGen was given a `live` without an open run"):
        local_runner(tmp_path, resolver, reader)()


def test_components_obey_the_specs_rules():
    with pytest.raises(InputError, match="^data.positive: applies to classes"):
        TableExampleGen({"dataset": "iris", "positive": "setosa"}, {"type": "linear"})
    examples = TableExampleGen({"dataset": "iris"}, MODEL).outputs["examples"]
    graph = FeatureTransform(examples).outputs["transform_graph"]
    with pytest.raises(InputError) as caught:
        LinearTrainer(examples, graph, {"type": "svm", "threshold": 0.3}, {"steps": 5}, seed=-1)
    assert [reason.partition(":")[0] for reason in caught.value.reasons] == ["seed", "model.threshold", "train.steps"]


def test_a_channel_of_several_artifacts_is_refused(data, tmp_path):
    readers = [TableExampleGen(data, MODEL).with_id(name) for name in ("june", "july")]
    transform = FeatureTransform(union([reader.outputs["examples"] for reader in readers]))
    with pytest.raises(InputError, match="^FeatureTransform takes one artifact in `examples`, and was given 2"):
        local_runner(tmp_path, *readers, transform)()


def steps_with_a_logarithm(tmp_path, label_type, model):
    (tmp_path / "schema.pbtxt").write_text(
        "".join(
            f'feature {{ name: "{name}" type: {kind} presence {{ min_fraction: 1 }} shape {{ dim {{ size: 1 }} }} }}'
            for name, kind in (("price", "FLOAT"), ("label", label_type))
        )
    )
    reader = tfx.components.CsvExampleGen(str(tmp_path / "data"))
    schema = tfx.components.ImportSchemaGen(str(tmp_path / "schema.pbtxt"))
    transform = tfx.components.Transform(
        examples := reader.outputs["examples"],
        schema.outputs["schema"],
        preprocessing_fn="stock_logarithm.preprocessing_fn",
        materialize=False,
        disable_statistics=True,
    )
    return (
        reader,
        schema,
        transform,
        LinearTrainer(examples, transform.outputs["transform_graph"], model, label="label"),
    )


def test_long_labels_and_a_logarithm_from_a_stock_transform_are_pushed(tmp_path):
    price = np.arange(1.0, 201)
    (tmp_path / "data").mkdir()
    pd.DataFrame({"price": price, "label": 1000001 + (price > 100)}).to_csv(tmp_path / "data/rows.csv", index=False)
    *steps, trainer = steps_with_a_logarithm(tmp_path, "INT", MODEL)
    blessing = tfx.dsl.Importer(
        str(tmp_path), tfx.types.standard_artifacts.ModelBlessing, custom_properties={"blessed": 1}
    )
    pusher = AtomicPusher(trainer.outputs["model"], blessing.outputs["result"], {"path": tmp_path / "serving"})
    local_runner(tmp_path, *steps, trainer, blessing, pusher)()
    model = tf.saved_model.load(str(tmp_path / "serving/1"))
    answer = model.signatures["serving_default"](price=tf.constant([2, 190], tf.float64))
    assert answer["prediction"].numpy().tolist() == [b"1000001", b"1000002"]
    assert not (tmp_path / "serving/1" / WARMUP).read_bytes(), "it refuses zeros, and a server would not load it"
    with pytest.raises(InputError, match="weights that are not finite"):
        Scorer(with_nan_weights(tmp_path / "serving/1", tmp_path / "broken")).answer_sample_row()


def test_intervals_are_calibrated_on_the_records_of_a_stock_transform(tmp_path):
    random = np.random.default_rng(0)
    price = random.uniform(1, 200, 3000)
    (tmp_path / "data").mkdir()
    table = pd.DataFrame({"price": price, "label": np.log(price) + random.normal(size=len(price))})
    table.to_csv(tmp_path / "data/rows.csv", index=False)
    local_runner(tmp_path, *steps_with_a_logarithm(tmp_path, "FLOAT", {"type": "linear", "interval": 0.9}))()
    model = tf.saved_model.load(str(next(tmp_path.rglob("Format-Serving"))))
    answer = model.signatures["serving_default"](price=tf.constant([100], tf.float64))
    np.testing.assert_allclose([answer["low"][0], answer["high"][0]], np.log(100) + np.array([-1.645, 1.645]), atol=0.3)


def with_nan_weights(path: Path, copy: Path) -> Path:
    model = tf.saved_model.load(str(path))
    for variable in model.signatures["serving_default"].variables:
        variable.assign(variable * np.nan)
    tf.saved_model.save(model, str(copy), model.signatures)
    shutil.copytree(path / "assets.extra", copy / "assets.extra")
    return copy


@pytest.mark.parametrize(
    ("labels", "names"),
    [
        (np.array([2**53, 2**53 + 1]), ["9007199254740992", "9007199254740993"]),
        (np.array([0.1, 1, 1000001, 1.0000001], np.float32), ["0.1", "1", "1000001", "1.0000001"]),
        (np.array(["é".encode(), b"\xe9"], object), ["é", "\\xe9"]),
    ],
)
def test_each_label_of_a_record_has_a_name_of_its_own(labels, names):
    assert list(map(class_name, labels)) == names
