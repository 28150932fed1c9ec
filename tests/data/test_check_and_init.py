"""The commands that read data and train nothing."""

import json

import pytest

from tfx_linear.pipeline.commands.check import check_data, describe
from tfx_linear.pipeline.commands.init import write_spec
from tfx_linear.spec.errors import InputError, InvalidData
from tfx_linear.spec.load import load_spec


def test_summary_of_penguins(desk):
    summary = json.loads(json.dumps(desk.check(dataset="penguins", model="softmax"), allow_nan=False))
    assert summary["rows"] == sum(summary["split"].values()) == 344
    mass, island = summary["columns"]["body_mass_g"], summary["columns"]["island"]
    assert (mass["type"], mass["missing"], round(mass["mean"], 2)) == ("number", 2, 4201.75)
    assert (island["type"], island["missing"], island["distinct"]) == ("category", 0, 3)
    assert summary["classes"] == {"Adelie": 152, "Chinstrap": 68, "Gentoo": 124}
    assert list(desk.folder.iterdir()) == []


def test_description(desk):
    text = describe(
        desk.check(desk.table(size=[1.5, ""] * 30, y=["no", "yes"] * 30, 编号=[f"k{n}" for n in range(60)]))
    )
    assert "column  type      role                    missing  values\n" in text
    assert "size    number    feature                 30       mean 1.5, from 1.5 to 1.5\n" in text
    assert "编号    category  ignored: an identifier  0        60 distinct" in text
    assert "classes: no 30, yes 30 (positive)" in text


def test_check_names_an_unknown_class_weight():
    spec = load_spec({"data": {"dataset": "iris"}, "model": {"type": "softmax", "class_weight": {"setos": 2}}})
    with pytest.raises(InputError, match='model.class_weight: there is no class "setos". Did you mean "setosa"'):
        check_data(spec, None)


def test_check_holds_the_data_to_the_live_model(desk):
    live = desk.ingest(desk.table()).layout
    desk.write(desk.table(size=["small", "large"] * 30))
    with pytest.raises(InvalidData, match="changed type"):
        check_data(desk.spec(), live)


@pytest.mark.parametrize(("dataset", "rows"), [("iris", 150), ("penguins", 344)])
def test_spec_of_a_bundled_data_set_works(tmp_path, dataset, rows):
    path = write_spec(dataset, None, tmp_path)
    spec = load_spec(path)
    assert (path.name, spec.model.type, check_data(spec, None)["rows"]) == (f"{dataset}.yaml", "softmax", rows)


@pytest.mark.parametrize(
    ("labels", "model"),
    [
        (["no", "yes"], "logistic"),
        ([-1, 1], "logistic"),
        (["a", "b", "c"], "softmax"),
        ([0, 1, 2], "softmax"),
        ([0.5, 1.5, 4], "linear"),
        ([10, 25, 70], "linear"),
    ],
)
def test_model_type_follows_the_label(desk, labels, model):
    path = desk.write(desk.table(y=(labels * 30)[:60]))
    assert load_spec(write_spec(str(path), None, desk.folder)).model.type == model


@pytest.mark.parametrize("label", ["price ($): #1", "null", "1.50", "是否 'x' \"y\" \\", "{a}", "- 😀\u200d"])
def test_any_header_and_path_are_quoted(desk, label):
    path = desk.write(desk.table(**{label: ["p", "q"] * 30}), "~a: b [1]/my #data.csv")
    written = write_spec(str(path), label, desk.folder)
    spec = load_spec(written)
    assert (written.name, spec.data.path, spec.data.label) == ("my #data.yaml", path, label)
    assert check_data(spec, None)["classes"] == {"p": 30, "q": 30}


def test_existing_spec_is_left_alone(desk):
    path = desk.write("mine", "iris.yaml")
    with pytest.raises(InputError, match="exists already"):
        write_spec("iris", None, desk.folder)
    assert path.read_text() == "mine"


@pytest.mark.parametrize(("label", "words"), [("color", 'Did you mean "colour"'), ("name", "cannot be predicted")])
def test_unfit_label_writes_nothing(desk, label, words):
    path = desk.write(desk.table(name=[f"n{index}" for index in range(60)]))
    with pytest.raises(InputError, match=words):
        write_spec(str(path), label, desk.folder)
    assert list(desk.folder.iterdir()) == [path]
