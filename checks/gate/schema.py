"""What we ask of a TFDV schema, and which of its anomalies count. The caller brings TFDV, which loads Beam."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from copy import deepcopy
from itertools import batched
from pathlib import Path

from google.protobuf import text_format
from tensorflow_metadata.proto.v0 import anomalies_pb2, schema_pb2, statistics_pb2

from tfx_linear.data.schema.layout import Layout
from tfx_linear.features.summary import names_of
from tfx_linear.spec import InputError

type Statistics = statistics_pb2.DatasetFeatureStatisticsList
type Validate = Callable[[Statistics, schema_pb2.Schema], anomalies_pb2.Anomalies]

COLUMNS_AT_ONCE = 100


def only_types(schema: schema_pb2.Schema) -> schema_pb2.Schema:
    """Of an inferred schema. New categories and first missing values are normal, so it must allow them."""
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
    schema = deepcopy(curated)
    del schema.feature[:]
    schema.feature.extend(feature for feature in curated.feature if feature.name not in layout.ignored)
    images = names_of(layout, "image")
    for feature in schema.feature:
        if feature.type == schema_pb2.INT and feature.name not in images:
            feature.type = schema_pb2.FLOAT
            bounds = {field.name: value for field, value in feature.int_domain.ListFields()}
            feature.float_domain.CopyFrom(schema_pb2.FloatDomain(min=bounds.get("min"), max=bounds.get("max")))
    return schema


def find_anomalies(statistics: Statistics, schema: schema_pb2.Schema, validate: Validate) -> anomalies_pb2.Anomalies:
    """A column that the schema does not name is none."""
    anomalies = anomalies_pb2.Anomalies()
    for part in _by_columns(statistics, schema):
        anomalies.MergeFrom(validate(*part))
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


def _by_columns(statistics: Statistics, schema: schema_pb2.Schema) -> Iterator[tuple[Statistics, schema_pb2.Schema]]:
    """TFDV's time grows with the square of the columns. A schema of nothing but columns can be checked in parts."""
    is_plain = [field.name for field, _ in schema.ListFields()] == ["feature"] and len(statistics.datasets) == 1
    if len(schema.feature) <= COLUMNS_AT_ONCE or not is_plain:
        yield statistics, schema
        return
    [dataset] = statistics.datasets
    counts = {"num_examples": dataset.num_examples, "weighted_num_examples": dataset.weighted_num_examples}
    measured = defaultdict(list)  # A struct's fields go with it.
    for feature in dataset.features:
        measured[feature.name or feature.path.step[0]].append(feature)
    for features in batched(schema.feature, COLUMNS_AT_ONCE):
        own = [one for feature in features for one in measured[feature.name]]
        yield type(statistics)(datasets=[counts | {"features": own}]), schema_pb2.Schema(feature=features)
