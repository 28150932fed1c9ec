"""A table of hundreds of columns."""

import json

import numpy as np
import pandas as pd
import pytest
import tensorflow_data_validation as tfdv
from running import artifact, run, statistics_figures, write_spec

from tfx_linear.data.shards import parts, read_manifest
from tfx_linear.spec import InvalidData, load_spec


def wide_day(day):
    random = np.random.default_rng(day)
    table = pd.DataFrame(random.normal(size=(1000, 230)).round(3)).add_prefix("n")
    table["y"] = (table.n0 + table.n229 + random.normal(size=1000)).round(3)
    return table.assign(n150=table.n150.mask(random.random(1000) < 0.1), kind=random.choice(["a", "b"], 1000))


def test_every_column_is_measured_checked_and_watched_for_drift(tmp_path):
    (exports := tmp_path / "exports").mkdir()
    wide_day(1).to_csv(exports / "day1.csv", index=False)
    path = write_spec(tmp_path, data={"path": "exports", "label": "y"}, model={"type": "linear", "l2": 0.1})
    assert run(path).status == "pushed"
    files = read_manifest(artifact(path, "TableExampleGen", "examples")).files
    train = pd.concat(part.rows().to_pandas() for part in parts(files, "train"))
    figures = statistics_figures(load_spec(path))
    assert figures["kind", "a"] == (train.pop("kind") == "a").sum()
    for name, column in train.items():
        expected = [column.mean(), column.std(ddof=0), column.min(), column.isna().sum()]
        assert [figures[name, key] for key in ("mean", "std_dev", "min", "missing")] == pytest.approx(expected)
        assert figures[name, "median"] == pytest.approx(column.median(), abs=0.05)

    schema = tfdv.load_schema_text(str(artifact(path, "DataGate", "checked_schema") / "schema.pbtxt"))
    wide_day(2).eval("n210 = n210 + 1").to_csv(exports / "day2.csv", index=False)
    run(path)
    drift = json.loads((artifact(path, "DataGate", "anomalies") / "drift.json").read_text())
    assert len(drift) == 232 and drift.pop("n210") > 5 * max(drift.values())

    tfdv.get_feature(schema, "n7").float_domain.min = 0
    tfdv.get_feature(schema, "n150").presence.min_fraction = 1
    schema.feature.add(name="absent", type="FLOAT", presence={"min_count": 1})
    tfdv.write_schema_text(schema, str(tmp_path / "schema.pbtxt"))
    with pytest.raises(InvalidData) as refusal:
        run(load_spec(path, ["validate.schema=schema.pbtxt"]))
    named = {reason.split('"')[1] for reason in refusal.value.reasons[:-1]}
    assert named == {"n7", "n150", "absent"}
