"""The schema's rules, on TFDV's own validation."""

import pytest
import tensorflow_data_validation as tfdv
from tensorflow_metadata.proto.v0.schema_pb2 import Schema
from tensorflow_metadata.proto.v0.statistics_pb2 import DatasetFeatureStatisticsList

from tfx_linear.checks.gate.schema import describe, find_anomalies, for_table_examples, only_types, read_schema
from tfx_linear.data.schema.layout import Column, Layout
from tfx_linear.spec import InputError


def statistics(columns, missing=0):
    common = {"num_non_missing": 9, "num_missing": missing, "min_num_values": 1, "max_num_values": 1}
    figures = {"common_stats": common, "min": -1, "max": 5}
    features = [{"path": {"step": [f"n{index}"]}, "type": "FLOAT", "num_stats": figures} for index in range(columns)]
    return DatasetFeatureStatisticsList(datasets=[{"num_examples": 9 + missing, "features": features}])


def faults(statistics, schema):
    return describe(find_anomalies(statistics, schema, tfdv.validate_statistics))


def test_a_learned_schema_allows_new_columns_and_first_missing_values():
    schema = tfdv.infer_schema(statistics(2), infer_feature_shape=False)
    assert len(faults(statistics(3, missing=4), schema)) == 2
    assert faults(statistics(3, missing=4), only_types(schema)) == []


def test_a_wide_schema_finds_in_parts_what_tfdv_finds_in_the_whole():
    schema = only_types(tfdv.infer_schema(statistics(250), infer_feature_shape=False))
    for index in (0, 99, 100, 249):
        schema.feature[index].float_domain.min = 0
    schema.feature.add(name="absent", type="FLOAT", presence={"min_count": 1})
    found = faults(statistics(250), schema)
    assert len(found) == 5 and found == describe(tfdv.validate_statistics(statistics(250), schema))


def test_a_curated_schema_holds_for_floats_and_for_the_columns_in_use():
    whole = {"type": "INT", "presence": {"min_count": 1}, "int_domain": {"min": 0}}
    curated = Schema(feature=[{"name": name, **whole} for name in ("n0", "id")])
    layout = Layout(features=[], label=Column(name="n0", type="number"), ignored={"id": "an identifier"})
    [fault] = faults(statistics(1), for_table_examples(curated, layout))
    assert fault.startswith('column "n0": Unexpectedly low values') and len(curated.feature) == 2


def test_a_file_that_is_no_schema_is_refused_under_its_key(tmp_path):
    (tmp_path / "schema").write_text("{}")
    with pytest.raises(InputError, match="^validate.schema: .* is not a TFDV schema"):
        read_schema(tmp_path / "schema")
