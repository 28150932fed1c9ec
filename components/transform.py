"""The tf.Transform graph, learned from the training rows."""

import operator
from functools import partial, reduce
from pathlib import Path

import tensorflow as tf
import tensorflow_transform as tft
from tensorflow_transform import impl_helper
from tensorflow_transform.tf_metadata import metadata_io
from tfx import types
from tfx.dsl.components.base.executor_spec import BeamExecutorSpec
from tfx.types import standard_artifacts

from tfx_linear.components.kept import keep, last_kept, name_for, read_kept, sum_names
from tfx_linear.components.run import say
from tfx_linear.components.shards import Part, content_name, parts, read_manifest, shards
from tfx_linear.components.step import (
    Channel,
    LiveModel,
    Section,
    Step,
    StepComponent,
    StepExecutor,
    as_parameters,
    optional,
    parameters,
    required,
)
from tfx_linear.data.names import counted
from tfx_linear.data.schema.layout import Ingested, Layout
from tfx_linear.features.encoding import Encoding
from tfx_linear.features.graph import input_specs, preprocess
from tfx_linear.features.learn import learn_encoding
from tfx_linear.features.summary import Summary, summarise
from tfx_linear.spec import FeaturesSpec, InputError
from tfx_linear.store.fingerprint import product_digest

ENCODING_FILE = "encoding.json"


def summarise_part(part: Part, layout: Layout, with_pixels: bool = False) -> Summary:
    return summarise(part.rows(), part.ids().row, layout, with_pixels)


def write_transform_graph(encoding: Encoding, folder: Path) -> None:
    specs = input_specs(encoding)
    features = {name: tf.io.FixedLenFeature(spec.shape[1:], spec.dtype) for name, spec in specs.items()}
    raw_metadata = tft.DatasetMetadata.from_feature_spec(features)
    metadata_io.write_metadata(raw_metadata, str(folder / tft.TFTransformOutput.RAW_METADATA_DIR))
    # Not public, but it is how stock Transform writes a graph that has no analyzers, without a Beam job.
    impl_helper.analyze_in_place(lambda inputs: preprocess(inputs, encoding), False, features, specs, str(folder))
    (folder / ENCODING_FILE).write_text(encoding.model_dump_json())


def _summary(step: Step, ingested: Ingested, with_pixels: bool) -> Summary:
    """The last run's is kept, and serves if its files are the first of these."""
    layout, folder = ingested.layout, step.work_folder("summary")
    files = [file for file in ingested.files if "train" in file.shards]
    start = name_for(layout.features, layout.label, layout.weight, with_pixels, product_digest())
    paths = [folder / name for name in sum_names([start, *map(content_name, shards(files, "train"))])]
    known = last_kept(paths)
    sums = [read_kept(paths[known])] if known else []
    if new := parts(files[known:], "train"):
        sums.append(step.beam_sum(partial(summarise_part, layout=layout, with_pixels=with_pixels), new))
    summary = reduce(operator.add, sums)
    if paths[known] != paths[-1]:
        keep(paths[-1], summary)
    for path in set(folder.iterdir()) - {paths[-1]}:
        path.unlink()
    return summary


class TransformExecutor(StepExecutor):
    def execute(self, step: Step) -> None:
        ingested, features = read_manifest(step.input("examples")), step.section("features", FeaturesSpec)
        summary = _summary(step, ingested, with_pixels=bool(features.kernel))
        encoding = learn_encoding(summary, ingested.layout, features, step.parameters["seed"])
        count = encoding.dense_count + encoding.sparse_count - len(encoding.slots)
        if not count:
            raise InputError("features.use: the only features are texts, and no word stands in two training rows.")
        write_transform_graph(encoding, step.output("transform_graph"))
        say("transform", counted(count, "term"))


class FeatureTransformSpec(types.ComponentSpec):
    PARAMETERS = parameters(features=str, seed=int)
    INPUTS = {
        "examples": required(standard_artifacts.Examples),
        "anomalies": optional(standard_artifacts.ExampleAnomalies),
        "live": optional(LiveModel),
    }
    OUTPUTS = {"transform_graph": required(standard_artifacts.TransformGraph)}


class FeatureTransform(StepComponent):
    """Learns scales, vocabularies and buckets in one columnar pass on Beam, and writes them as a `transform_graph`.

    Give it a DataGate's `anomalies`, so that it waits for the gate.
    """

    SPEC_CLASS = FeatureTransformSpec
    EXECUTOR_SPEC = BeamExecutorSpec(TransformExecutor)

    def __init__(
        self,
        examples: Channel,
        features: Section = None,
        seed: int = 0,
        anomalies: Channel | None = None,
        live: Channel | None = None,
    ) -> None:
        keys = as_parameters(features=features, seed=seed)
        super().__init__(examples=examples, anomalies=anomalies, live=live, **keys)
