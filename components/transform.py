"""The tf.Transform graph, learned from the training rows."""

from pathlib import Path

import tensorflow as tf
import tensorflow_transform as tft
from tensorflow_transform import impl_helper
from tensorflow_transform.tf_metadata import metadata_io
from tfx.types.standard_artifacts import ExampleAnomalies, Examples, ExampleStatistics, TransformGraph

from tfx_linear.components.run import say
from tfx_linear.components.statistics import given_statistics
from tfx_linear.components.step import Channel, Section, Step, StepComponent, StepExecutor, as_parameters
from tfx_linear.data.names import counted
from tfx_linear.data.schema.layout import Ingested
from tfx_linear.data.shards import read_manifest, shards
from tfx_linear.features.encoding import Encoding, learn_encoding
from tfx_linear.features.graph import input_specs, preprocess
from tfx_linear.features.statistics import StoredStatistics
from tfx_linear.features.summary import Summary
from tfx_linear.spec import FeaturesSpec, InputError
from tfx_linear.store.cache import Cache

ENCODING_FILE = "encoding.json"


def write_transform_graph(encoding: Encoding, folder: Path) -> None:
    specs = input_specs(encoding)
    features = {name: tf.io.FixedLenFeature(spec.shape[1:], spec.dtype) for name, spec in specs.items()}
    raw_metadata = tft.DatasetMetadata.from_feature_spec(features)
    metadata_io.write_metadata(raw_metadata, str(folder / tft.TFTransformOutput.RAW_METADATA_DIR))
    # Not public, but it is how stock Transform writes a graph that has no analyzers, without a Beam job.
    impl_helper.analyze_in_place(lambda inputs: preprocess(inputs, encoding), False, features, specs, str(folder))
    (folder / ENCODING_FILE).write_text(encoding.model_dump_json())


def _summary(step: Step, ingested: Ingested) -> Summary:
    train, cache = shards(ingested.files, "train"), Cache(step.work_folder("summary"))
    if given := given_statistics(step, ingested.layout).stored_total(train):
        cache.prune()
        return given.summary
    return StoredStatistics(cache, ingested.layout).update([train], step.beam_sum)[0].summary


class TransformExecutor(StepExecutor):
    def execute(self, step: Step) -> None:
        ingested, features = read_manifest(step.input("examples")), step.section("features", FeaturesSpec)
        encoding = learn_encoding(_summary(step, ingested), ingested.layout, features, step.parameters["seed"])
        count = encoding.dense_count + encoding.sparse_count - len(encoding.slots)
        if not count:
            raise InputError("features.use: the only features are texts, and no word stands in two training rows.")
        write_transform_graph(encoding, step.output("transform_graph"))
        say("transform", counted(count, "term"))


class FeatureTransform(StepComponent):
    """Learns scales, vocabularies and buckets, and writes them as a `transform_graph`.

    Give it a DataGate's `anomalies`, so that it waits for the gate, and a TableStatisticsGen's `statistics`, so that
    it need not measure the examples itself.
    """

    EXECUTOR = TransformExecutor
    PARAMETERS = {"features": str, "seed": int}
    INPUTS = {"examples": Examples, "anomalies": ExampleAnomalies | None, "statistics": ExampleStatistics | None}
    OUTPUTS = {"transform_graph": TransformGraph}

    def __init__(
        self,
        examples: Channel,
        features: Section = None,
        seed: int = 0,
        anomalies: Channel | None = None,
        live: Channel | None = None,
        statistics: Channel | None = None,
    ) -> None:
        keys = as_parameters(features=features, seed=seed)
        super().__init__(examples=examples, anomalies=anomalies, statistics=statistics, live=live, **keys)
