"""The DataGate component."""

import json
from collections.abc import Iterator
from functools import partial

import tensorflow_data_validation as tfdv
from tensorflow_metadata.proto.v0 import schema_pb2
from tfx.types import artifact_utils
from tfx.types.standard_artifacts import ExampleAnomalies, Examples, ExampleStatistics, Schema

from tfx_linear.checks.gate import schema as schemas
from tfx_linear.checks.gate.changes import Changes, stand_in_rows
from tfx_linear.checks.gate.files import FileCheck, drift_of, judged_together
from tfx_linear.checks.gate.judgement import JUMPS_KEPT
from tfx_linear.checks.gate.known_rows import has_only_grown, load_ids, take_reference
from tfx_linear.checks.gate.reference import Reference
from tfx_linear.components.run import Run, refusal, say
from tfx_linear.components.statistics import STATISTICS_FILE, given_statistics
from tfx_linear.components.step import Channel, Section, Step, StepComponent, StepExecutor, as_json
from tfx_linear.data.schema.layout import Ingested
from tfx_linear.data.shards import MANIFEST, parts, read_manifest
from tfx_linear.features.protos import as_proto
from tfx_linear.serving.model import Model
from tfx_linear.spec import InvalidData, ValidateSpec

ANOMALIES_FILE = "SchemaDiff.pb"
SCHEMA_FILE = "schema.pbtxt"
DRIFT_FILE = "drift.json"


class DataGateExecutor(StepExecutor):
    def execute(self, step: Step) -> None:
        is_table = "examples" in step.inputs and (step.input("examples") / MANIFEST).exists()
        ingested = read_manifest(step.input("examples")) if is_table else None
        _check_schema(step, ingested)
        drift = _check_new_files(step, step.run, ingested) if step.run and step.run.live and ingested else {}
        (step.output("anomalies") / DRIFT_FILE).write_text(json.dumps(drift))
        most = max(drift, key=drift.__getitem__, default=None)
        say("validate", "no anomalies" + (f'; the largest drift is {drift[most]:.2f}, in "{most}"' if most else ""))


def _check_schema(step: Step, ingested: Ingested | None) -> None:
    splits = artifact_utils.decode_split_names(step.inputs["statistics"].split_names)
    statistics = {
        split: tfdv.load_stats_binary(str(step.input("statistics") / f"Split-{split}" / STATISTICS_FILE))
        for split in splits
    }
    path = step.section("validate", ValidateSpec).schema_file
    if "schema" in step.inputs:
        path = next(step.input("schema").iterdir())
    schema = schemas.read_schema(path) if path else _learned_schema(statistics[splits[0]])
    if ingested:
        schema = schemas.for_table_examples(schema, ingested.layout)
    tfdv.write_schema_text(schema, str(step.output("checked_schema") / SCHEMA_FILE))
    step.outputs["anomalies"].split_names = step.inputs["statistics"].split_names
    faults = []
    for split, its_statistics in statistics.items():
        anomalies = schemas.find_anomalies(its_statistics, schema, tfdv.validate_statistics)
        (step.output("anomalies") / f"Split-{split}").mkdir()
        (step.output("anomalies") / f"Split-{split}" / ANOMALIES_FILE).write_bytes(anomalies.SerializeToString())
        faults += [f"{split} rows: {fault}" for fault in schemas.describe(anomalies)]
    if faults:
        by_file = list(_anomalies_by_file(step, ingested, schema)) if ingested else []
        raise InvalidData(*(by_file or faults), f"The data must fit the schema{f' in {path}' if path else ''}.")


def _learned_schema(statistics: schemas.Statistics) -> schema_pb2.Schema:
    return schemas.only_types(tfdv.infer_schema(statistics, infer_feature_shape=False, max_string_domain_size=0))


def _anomalies_by_file(step: Step, ingested: Ingested, schema: schema_pb2.Schema) -> Iterator[str]:
    """Only once the whole has failed: which files are to blame."""
    stored = given_statistics(step, ingested.layout)
    for file in (file for file in ingested.files if file.shards):
        statistics = as_proto(stored.total(parts([file], "train", "test")), ingested.layout)
        for fault in schemas.describe(schemas.find_anomalies(statistics, schema, tfdv.validate_statistics)):
            yield f"{file.name}: {fault}"


def _check_new_files(step: Step, run: Run, ingested: Ingested) -> dict[str, float]:
    assert run.live
    output, card, encoding = run.output, run.live.card, run.live.encoding
    changes = Changes.of(ingested, card.files, output.history.accepted_files())
    if not (new := changes.new):
        return {}
    learned = [*card.trained_on, *card.tested_on]
    known_ids = load_ids(output, learned, step.scratch / "known.npy") if changes.replaced else None
    check = FileCheck(
        layout=ingested.layout,
        statistics=given_statistics(step, ingested.layout),
        load_live=partial(Model.load, run.live.evaluated.path),
        reference=step.scratch / "reference.parquet",
        jumps=output.history.jumps(JUMPS_KEPT, without={file.digest for file in new}),
        changes=changes,
        known_ids=known_ids,
        grown={file.digest for file in new if known_ids and file.shards and has_only_grown(output, card, file)},
    )
    reference = Reference.read(output.references.path(card.run))
    if not reference and (rows := stand_in_rows(ingested, encoding.layout, card.files, known_ids)):
        reference = take_reference(*rows)
    if reference:
        check.reference.write_bytes(reference.to_bytes())
    groups = judged_together(new, ingested.layout.label.name)
    # One new file is judged on sums and a sample, in less time than a cluster takes to start a job.
    judge = step.beam.map if len(groups) > 1 or known_ids else map
    judgements, summaries = zip(*judge(check, groups), strict=True)
    faults = [fault for judgement in judgements for fault in judgement.faults]
    if faults and not run.accept_data:
        raise refusal(*faults)
    step.notice(notice for judgement in judgements for notice in judgement.notices)
    if run.accept_data:
        step.notice(f"accepted: {fault}" for fault in faults)
        run.record(accepted=[file.digest for file in new])
    jumps = {files[0].digest: one.jump for files, one in zip(groups, judgements, strict=True) if one.jump is not None}
    run.record(jumps=jumps)
    return drift_of(summaries, ingested.layout, encoding)


class DataGate(StepComponent):
    """Raises InvalidData where stock ExampleValidator would only take a note.

    The `statistics` must fit the `schema`, which may instead be a file named in `validate`, or else is learned from
    the first split. Given a TableExampleGen's `examples` and a `live` model, each new file must also look like the
    data that the live model learned from, and must not harm that model.
    """

    EXECUTOR = DataGateExecutor
    PARAMETERS = {"validate": str}
    INPUTS = {"statistics": ExampleStatistics, "schema": Schema | None, "examples": Examples | None}
    OUTPUTS = {"anomalies": ExampleAnomalies, "checked_schema": Schema}

    def __init__(
        self,
        statistics: Channel,
        schema: Channel | None = None,
        examples: Channel | None = None,
        validate: Section = None,
        live: Channel | None = None,
    ) -> None:
        super().__init__(
            statistics=statistics, schema=schema, examples=examples, validate=as_json(ValidateSpec, validate), live=live
        )
