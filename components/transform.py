"""The tf.Transform graph, learned from the training rows."""

from pathlib import Path

import numpy as np
import tensorflow as tf
import tensorflow_transform as tft
from tensorflow_transform import impl_helper
from tensorflow_transform.tf_metadata import metadata_io
from tfx.types.standard_artifacts import ExampleAnomalies, Examples, ExampleStatistics, TransformGraph

from tfx_linear.components.run import say
from tfx_linear.components.statistics import given_statistics, measured
from tfx_linear.components.step import Channel, Section, Step, StepComponent, StepExecutor, as_parameters
from tfx_linear.data.names import counted
from tfx_linear.data.schema.layout import Ingested
from tfx_linear.data.shards import parts, read_manifest
from tfx_linear.data.threads import in_threads
from tfx_linear.features.encoding import Encoding, learn_encoding
from tfx_linear.features.graph import input_specs, preprocess
from tfx_linear.features.search.search import search
from tfx_linear.features.search.wishes import wants_search
from tfx_linear.features.statistics import StoredStatistics
from tfx_linear.features.summary import Summary
from tfx_linear.features.terms.slot import Slot
from tfx_linear.models import family_of
from tfx_linear.spec import FeaturesSpec, InputError, ModelSpec
from tfx_linear.store.cache import Cache

ENCODING_FILE = "encoding.json"
START_FILE = "start.npz"  # The weights that the search ended with.


def write_transform_graph(encoding: Encoding, folder: Path) -> None:
    specs = input_specs(encoding)
    features = {name: tf.io.FixedLenFeature(spec.shape[1:], spec.dtype) for name, spec in specs.items()}
    raw_metadata = tft.DatasetMetadata.from_feature_spec(features)
    metadata_io.write_metadata(raw_metadata, str(folder / tft.TFTransformOutput.RAW_METADATA_DIR))
    # Not public, but it is how stock Transform writes a graph that has no analyzers, without a Beam job.
    impl_helper.analyze_in_place(lambda inputs: preprocess(inputs, encoding), False, features, specs, str(folder))
    (folder / ENCODING_FILE).write_text(encoding.model_dump_json())


def _summary(step: Step, ingested: Ingested) -> Summary:
    train, cache = parts(ingested.files, "train"), Cache(step.work_folder("summary"))
    if given := given_statistics(step, ingested.layout).stored_total(train):
        cache.prune()
        return given.summary
    return measured(step, StoredStatistics(cache, ingested.layout), [train])[0].summary


def _search(step: Step, ingested: Ingested, encoding: Encoding, features: FeaturesSpec) -> Encoding:
    if "model_spec" not in step.parameters:
        raise InputError("features: curves and pairs are chosen for a model. Give FeatureTransform the `model` too.")
    family, live = family_of(step.section("model_spec", ModelSpec)), step.run.live if step.run else None
    if live and (live.card.label, live.card.model.type) != (encoding.layout.label.name, family.model.type):
        live = None
    batches = in_threads(lambda part: (part.rows(), part.ids()), parts(ingested.files, "train"))
    encoding, start = search(
        batches, encoding, features, family, step.parameters["seed"], live.encoding if live else None
    )
    if start:
        np.savez(step.output("transform_graph") / START_FILE, **vars(start))
    return encoding


def _weights(encoding: Encoding) -> int:
    """Less those for unseen values."""
    return sum(term.width - isinstance(term, Slot) for term in encoding.terms)


class TransformExecutor(StepExecutor):
    def execute(self, step: Step) -> None:
        ingested, features = read_manifest(step.input("examples")), step.section("features", FeaturesSpec)
        encoding = learn_encoding(_summary(step, ingested), ingested.layout, features, step.parameters["seed"])
        if not _weights(encoding):
            raise InputError("features.use: the only features are texts, and no word stands in two training rows.")
        if wants_search(features, encoding):
            encoding = _search(step, ingested, encoding, features)
        write_transform_graph(encoding, step.output("transform_graph"))
        asked = {"curve": features.curves, "pair": features.pairs}
        found = [counted(len(encoding.more.get(kind, ())), kind) for kind in asked if asked[kind] != "none"]
        say("transform", counted(_weights(encoding), "term") + (f", with {' and '.join(found)}" if found else ""))


class FeatureTransform(StepComponent):
    """Learns scales, vocabularies and buckets, and writes them as a `transform_graph`.

    Give it a DataGate's `anomalies`, so that it waits for the gate, and a TableStatisticsGen's `statistics`, so that
    it need not measure the examples itself. With curves or pairs it needs the Trainer's `model`, since it chooses them,
    and their penalties, by that loss.
    """

    EXECUTOR = TransformExecutor
    PARAMETERS = {"features": str, "model_spec": str, "seed": int}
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
        model: Section = None,
    ) -> None:
        keys = as_parameters(features=features, seed=seed, **{"model": model} if model else {})
        keys["model_spec"] = keys.pop("model", None)
        super().__init__(examples=examples, anomalies=anomalies, statistics=statistics, live=live, **keys)
