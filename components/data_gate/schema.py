"""TFDV's part of the gate: the schema and its anomalies."""

from collections.abc import Collection
from itertools import batched
from pathlib import Path

import tensorflow_data_validation as tfdv
from google.protobuf import text_format
from tensorflow_metadata.proto.v0 import anomalies_pb2, schema_pb2, statistics_pb2

from tfx_linear.data.schema.layout import Layout
from tfx_linear.features.summary import names_of
from tfx_linear.spec import InputError

type Statistics = statistics_pb2.DatasetFeatureStatisticsList

BAND_COLUMNS = 100
SCHEMA_FILE = "schema.pbtxt"


def learned_schema(statistics: Statistics) -> schema_pb2.Schema:
    """Columns and their types. New categories and first blanks are normal, so it allows them."""
    schema = tfdv.infer_schema(statistics, infer_feature_shape=False, max_string_domain_size=0)
    for feature in schema.feature:
        feature.ClearField("presence")
        feature.ClearField("domain_info")
    return schema


def read_schema(path: Path) -> schema_pb2.Schema:
    try:
        return text_format.Parse(path.read_text(encoding="utf-8-sig"), schema_pb2.Schema())
    except (OSError, UnicodeDecodeError, text_format.ParseError) as error:
        raise InputError(f"validate.schema: {path} is not a TFDV schema in text form: {error}") from None


def for_table_examples(curated: schema_pb2.Schema, layout: Layout) -> schema_pb2.Schema:
    """Our examples hold every number as a float, and lack the columns that are not used."""
    schema = _only_features(curated, {feature.name for feature in curated.feature} - set(layout.ignored))
    images = names_of(layout, "image")
    for feature in schema.feature:
        if feature.type == schema_pb2.INT and feature.name not in images:
            feature.type = schema_pb2.FLOAT
            bounds = {field.name: value for field, value in feature.int_domain.ListFields()}
            feature.float_domain.CopyFrom(schema_pb2.FloatDomain(min=bounds.get("min"), max=bounds.get("max")))
    return schema


def _only_features(schema: schema_pb2.Schema, names: Collection[str]) -> schema_pb2.Schema:
    narrowed = schema_pb2.Schema()
    narrowed.CopyFrom(schema)
    del narrowed.feature[:]
    narrowed.feature.extend(feature for feature in schema.feature if feature.name in names)
    return narrowed


def find_anomalies(statistics: Statistics, schema: schema_pb2.Schema) -> anomalies_pb2.Anomalies:
    """A column that the schema does not name is none."""
    anomalies = _validate(statistics, schema)
    for name, info in list(anomalies.anomaly_info.items()):
        if all(reason.type == anomalies_pb2.AnomalyInfo.SCHEMA_NEW_COLUMN for reason in info.reason):
            del anomalies.anomaly_info[name]
    return anomalies


def describe(anomalies: anomalies_pb2.Anomalies) -> list[str]:
    columns = [
        f'column "{".".join(info.path.step) or name}": {info.description.strip()}'
        for name, info in sorted(anomalies.anomaly_info.items())
    ]
    return columns + [reason.description for reason in anomalies.dataset_anomaly_info.reason]


def _validate(statistics: Statistics, schema: schema_pb2.Schema) -> anomalies_pb2.Anomalies:
    """TFDV's time grows with the square of the columns. A schema of nothing but columns can be checked in bands."""
    is_plain = [field.name for field, _ in schema.ListFields()] == ["feature"] and len(statistics.datasets) == 1
    if len(schema.feature) <= BAND_COLUMNS or not is_plain:
        return tfdv.validate_statistics(statistics, schema)
    anomalies, bands = anomalies_pb2.Anomalies(), list(batched(schema.feature, BAND_COLUMNS))
    for band, part in zip(bands, _in_bands(statistics, bands), strict=True):
        anomalies.MergeFrom(tfdv.validate_statistics(part, schema_pb2.Schema(feature=band)))
    return anomalies


def _in_bands(statistics: Statistics, bands: list[tuple[schema_pb2.Feature, ...]]) -> list[Statistics]:
    """Less the columns that the schema does not name."""
    dataset = statistics.datasets[0]
    counts = {"num_examples": dataset.num_examples, "weighted_num_examples": dataset.weighted_num_examples}
    parts = [type(statistics)(datasets=[counts]) for _ in bands]
    part_of = {feature.name: part for band, part in zip(bands, parts, strict=True) for feature in band}
    for feature in dataset.features:
        if part := part_of.get(feature.name or feature.path.step[0]):
            part.datasets[0].features.append(feature)
    return parts
