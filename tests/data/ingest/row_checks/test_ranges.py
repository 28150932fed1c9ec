"""The exposure, and the labels that a model takes."""

import pytest

from tfx_linear.data.examples import read_shard
from tfx_linear.data.ingest.prediction import read_for_prediction
from tfx_linear.data.schema.labels import labels_and_weights
from tfx_linear.spec import CsvSpec, InputError


def policies(desk, **changes):
    table = desk.table(y=[0, 1, 3] * 20, Years=[0.25, 0.5, 1, 2] * 15, w=[1, 3] * 30)
    for name, cell in changes.items():
        table[name][4] = cell
    return table


def test_a_row_is_its_rate_with_its_weight_times_its_exposure(desk):
    result = desk.ingest(policies(desk), model="poisson", exposure="Years", weight="w")
    [batch] = read_shard(result.shards("train")[0])
    rows, (label, weight) = batch.to_pandas(), labels_and_weights(batch, result.layout)
    assert (list(label), list(weight)) == (list(rows.y / rows.Years), list(rows.w * rows.Years))
    assert [one.name for one in result.layout.served_inputs()] == ["size", "colour"]
    assert desk.check(model="poisson", exposure="Years")["columns"]["Years"]["role"] == "exposure"


def test_an_exposure_leaves_each_row_its_id_and_leaves_the_live_models_inputs(desk):
    plain = desk.ingest(policies(desk), model="poisson")
    before = [list(keys.row) for keys in plain.keys("test")]
    for live in (None, plain):
        exposed = desk.ingest(model="poisson", exposure="Years", live=live)
        assert [list(keys.row) for keys in exposed.keys("test")] == before
        assert "Years" not in [one.name for one in exposed.layout.served_inputs()]


@pytest.mark.parametrize(
    ("model", "change", "words"),
    [
        ("poisson", {"y": -1}, ["negative (-1)", "set model.type to linear."]),
        ("tweedie", {"y": -0.5}, ["negative (-0.5)", "features.missing.y"]),
        ("poisson", {"Years": ""}, ["data.exposure", "is missing", "above 0"]),
        ("poisson", {"Years": 0}, ["data.exposure", "is 0."]),
        ("tweedie", {"Years": -2}, ["data.exposure", "negative (-2)"]),
    ],
)
def test_a_value_out_of_range_is_refused_with_its_line(desk, model, change, words):
    message = desk.refusal(policies(desk, **change), model=model, exposure="Years")
    assert all(word in message for word in ["table.csv:6", *words]), message


def test_gamma_refuses_a_zero_and_names_the_types_that_take_it(desk):
    message = desk.refusal(policies(desk), model="gamma")
    assert "table.csv:2" in message and "above 0" in message and "linear, poisson or tweedie" in message


def test_a_row_without_a_label_needs_no_exposure(desk):
    result = desk.ingest(
        policies(desk, y=-1, Years=0), model="poisson", exposure="Years", features={"missing": {"y": [-1]}}
    )
    assert result.files[0].unlabelled == 1


def test_labels_that_are_all_zero_have_no_rate(desk):
    assert "0 in every training row" in desk.refusal(desk.table(y=[0] * 60), model="poisson")


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"exposure": "yeers"}, 'data.exposure: table.csv has no column "yeers". Did you mean "Years"?'),
        ({"exposure": "y"}, "is the label"),
        ({"exposure": "Years", "weight": "Years"}, "rows count already"),
        ({"exposure": "Years", "features": {"use": ["size", "Years"]}}, "never a feature"),
        ({"exposure": "Years", "features": {"curves": ["Years"]}}, "it is the exposure"),
    ],
)
def test_the_exposure_has_no_other_role(desk, keys, words):
    assert words in desk.refusal(policies(desk), model="poisson", **keys)


def test_a_file_to_score_may_have_an_exposure(desk):
    layout = desk.ingest(policies(desk), model="poisson", exposure="Years", weight="w").layout

    def read(text, **csv):
        [(rows, _)] = read_for_prediction(desk.write(text, "new.csv"), layout, CsvSpec(**csv))
        return rows.to_pydict()

    assert read("YEARS,size,colour\n0.5,1,red\n,2,red\n0,3,red\n")["Years"] == [0.5, None, 0]
    assert list(read("size,colour\n1,red\n")) == ["size", "colour"]
    assert list(read("1,red\n", columns=["size", "colour", "y", "Years"])) == ["size", "colour"]
    with pytest.raises(InputError, match=r"new.csv:3 .*negative \(-1\)"):
        read("Years,size,colour\n1,1,red\n-1,2,red\n")
