"""The components of a run, wired together."""

import re

from apache_beam.options.pipeline_options import StandardOptions
from tfx.dsl.components.base.base_node import BaseNode
from tfx.dsl.experimental.conditionals.conditional import Cond
from tfx.orchestration.metadata import sqlite_metadata_connection_config
from tfx.orchestration.pipeline import Pipeline

from tfx_linear.components import (
    AtomicPusher,
    DataGate,
    FeatureTransform,
    LinearEvaluator,
    LinearRefitter,
    LinearTrainer,
    LiveModelResolver,
    TableExampleGen,
    TableStatisticsGen,
)
from tfx_linear.components.beam.jobs import LOCAL_RUNNER
from tfx_linear.components.beam.sharing import hand_on_group
from tfx_linear.components.step import Channel
from tfx_linear.data.sources.provenance import source_paths
from tfx_linear.models.distributed.gpu import pass_over_gpus
from tfx_linear.pipeline.reporter import Reporter
from tfx_linear.spec import Spec
from tfx_linear.store import Output
from tfx_linear.store.readers import readers_of


def build_pipeline(spec: Spec, force: bool, accept_data: bool, no_push: bool = False) -> Pipeline:
    output = Output.of(spec)
    output.claim()  # Before a runner writes its metadata there.
    if spec.beam:
        hand_on_group(output, readers_of(source_paths(spec.data), output.folder))
    # BeamDagRunner's own pipeline takes no options, and on the default runner it would wait for a download.
    StandardOptions.DEFAULT_RUNNER = LOCAL_RUNNER
    if spec.train.device == "cpu":
        pass_over_gpus()  # Now, because the steps before the trainer run ops too.
    resolver = LiveModelResolver(spec, force, accept_data, no_push)
    live = resolver.outputs["live"]
    with Cond(live.future()[0].custom_property("has_work") == 1):
        steps = _steps(spec, live)
    return Pipeline(
        pipeline_name=re.sub(r"[^A-Za-z0-9_-]", "_", spec.name)[:60],
        pipeline_root=str(output.artifacts),
        components=[resolver, *steps],
        metadata_connection_config=sqlite_metadata_connection_config(str(output.metadata)),
        beam_pipeline_args=[*spec.beam],
    )


def _steps(spec: Spec, live: Channel) -> list[BaseNode]:
    reader = TableExampleGen(spec.data, spec.model, spec.features, spec.evaluate, spec.seed, live=live)
    examples = reader.outputs["examples"]
    measurer = TableStatisticsGen(examples, live=live)
    statistics = measurer.outputs["statistics"]
    gate = DataGate(statistics, examples=examples, validate=spec.validation, live=live)
    anomalies = gate.outputs["anomalies"]
    transform = FeatureTransform(examples, spec.features, spec.seed, anomalies, live, statistics, spec.model)
    graph = transform.outputs["transform_graph"]
    trainer = LinearTrainer(examples, graph, spec.model, spec.train, seed=spec.seed, live=live)
    model = trainer.outputs["model"]
    evaluator = LinearEvaluator(examples, model, spec.evaluate, live=live)
    evaluation, blessing = evaluator.outputs["evaluation"], evaluator.outputs["blessing"]
    steps = [reader, measurer, gate, transform, trainer, evaluator]
    if spec.push.refit:
        steps.append(LinearRefitter(examples, graph, model, blessing, spec.train, spec.seed, live))
        model = steps[-1].outputs["model"]
    pusher = AtomicPusher(model, blessing, {"path": spec.push_path}, evaluation, examples, statistics, live)
    pushed = pusher.outputs["pushed_model"]
    reporter = Reporter(
        examples=examples, anomalies=anomalies, model=model, evaluation=evaluation, pushed_model=pushed, live=live
    )
    return [*steps, pusher, reporter]
