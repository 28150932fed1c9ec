import json
from pathlib import Path

import jsonschema
import pytest
from pydantic import ValidationError
from ruamel.yaml import YAML

from tfx_linear.serving.card import Card
from tfx_linear.spec import DataSpec, InputError, ModelSpec, Spec, TrainSpec, load_document, load_spec, reference
from tfx_linear.spec.load import load_keys

ROOT = Path(__file__).parents[2]
WHOLE = "data: {dataset: iris}\nmodel: {type: softmax}\n"


@pytest.fixture
def write(tmp_path):
    def write(text):
        path = tmp_path / "churn.yaml"
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return path

    return write


def faults(path, *overrides):
    with pytest.raises(InputError) as caught:
        load_spec(path, overrides)
    return [reason.replace(f"{path.parent}/", "") for reason in caught.value.reasons]


def test_defaults_and_paths_start_at_the_specs_folder(write, tmp_path):
    spec = load_spec(write("data: {path: exports/, label: y}\nmodel: {type: logistic}"))
    assert (spec.name, spec.output, spec.data.path) == ("churn", tmp_path / "runs/churn", tmp_path / "exports")
    assert spec.push_path == tmp_path / "runs/churn/serving"
    assert (spec.seed, spec.data.split.test, spec.model.l2, spec.train.solver) == (0, 0.2, "auto", "auto")
    assert Spec.model_validate_json(spec.model_dump_json()) == spec


@pytest.mark.parametrize("typed", ["Yes", "no", "true", "007", "1.50", "1e3", "2024-01-01"])
def test_a_class_name_is_what_was_typed(write, typed):
    assert load_spec(write(f"data: {{dataset: iris, positive: {typed}}}\nmodel: {{type: svm}}")).data.positive == typed


def test_numbers_mean_what_they_look_like(write):
    spec = load_spec(write(WHOLE), ["model.l2=1e-4", "train.solver=sgd", "train.steps=1e4", "train.memory=4GB"])
    assert (spec.model.l2, spec.train.steps, spec.train.memory) == (0.0001, 10_000, 4e9)


def test_every_fault_is_reported_at_once_with_its_line(write):
    text = "data:\n  dataset: iris\n  labl: y\nmodel:\n  type: logistc\n  l2: -1\nl1: 3\ntrain: {steps: 5}\nl1: 4"
    assert sorted(faults(write(text), "seed=x")) == [
        "--set seed: needs a whole number from 0 to 4294967295, found x",
        'churn.yaml:3 data.labl: is not a key. Did you mean "label"?',
        'churn.yaml:5 model.type: "logistc" is not a choice. Did you mean "logistic"?',
        "churn.yaml:6 model.l2: needs auto or a number of 0 or more, found -1",
        "churn.yaml:8 train.steps: applies to sgd and adam only. Set train.solver, or remove this key.",
        "churn.yaml:9 l1: is given twice",
        'churn.yaml:9 l1: is not a key here. Did you mean "model.l1"?',
    ]


@pytest.mark.parametrize(
    ("override", "cause"),
    [
        ("data.path=x.csv", "cannot stand beside data.dataset"),
        ("data.split.test=7d", "needs data.split.time"),
        ("data.split.test=20", "between 0 and 1"),
        ("data.csv.encoding=base64", "needs an encoding"),
        ("model.threshold=0.3", "applies to logistic only"),
        ("model.l2=.nan", "needs auto or a number"),
        ("evaluate.require.r2=0.5", "a softmax model has only accuracy"),
        ("features.use=a", "needs a list"),
        ("model", "needs the form dotted.key=VALUE"),
    ],
)
def test_a_fault_names_its_cause(write, override, cause):
    [reason] = faults(write(WHOLE), override)
    assert cause in reason


def test_a_broken_rule_hides_no_other_fault_of_its_section(write):
    text = "data:\n  split: {by: a, time: b, tst: 1}\n  classes: [a]\nmodel:\n  type: linear\n  loss: hing\n  l1: x"
    assert sorted(faults(write(text))) == [
        "churn.yaml:1 data: needs path (your files) or dataset (iris, mnist or penguins)",
        "churn.yaml:2 data.split.time: cannot stand beside data.split.by. Keep one of them.",
        'churn.yaml:2 data.split.tst: is not a key. Did you mean "test"?',
        "churn.yaml:3 data.classes: applies to classes, and a linear model predicts a number",
        'churn.yaml:3 data.classes: needs at least 2 in the list, found ["a"]',
        'churn.yaml:6 model.loss: "hing" is not a choice. Did you mean "hinge"?',
        "churn.yaml:6 model.loss: applies to svm only, and model.type is linear",
        "churn.yaml:7 model.l1: needs a number of 0 or more, found x",
    ]


@pytest.mark.parametrize(
    ("sections", "key"),
    [
        ({"data": {"dataset": "iris", "path": "a.csv"}}, "data.path"),
        ({"data": {}}, "data"),
        ({"data": {"dataset": "iris", "split": {"by": "a", "time": "b"}}}, "data.split.time"),
        ({"data": {"dataset": "iris", "split": {"test": "7d"}}}, "data.split.test"),
        ({"data": {"dataset": "iris", "csv": {"encoding": "base64"}}}, "data.csv.encoding"),
        ({"model": {"type": "svm", "threshold": 0.3}}, "model.threshold"),
        ({"model": {"type": "softmax", "loss": "squared_hinge"}}, "model.loss"),
        ({"model": {"type": "linear", "class_weight": "balanced"}}, "model.class_weight"),
        ({"train": {"solver": "sgd", "steps": 1, "epochs": 1}}, "train.epochs"),
        ({"train": {"steps": 1}}, "train.steps"),
        ({"data": DataSpec(dataset="iris", positive="none"), "model": ModelSpec(type="linear")}, "data.positive"),
        ({"model": {"type": "svm"}, "evaluate": {"require": {"log_loss": 1}}}, "evaluate.require.log_loss"),
    ],
)
def test_each_rule_holds_without_a_file(sections, key):
    with pytest.raises(ValidationError) as whole:
        Spec.model_validate({"data": {"dataset": "iris"}, "model": {"type": "svm"}, **sections})
    assert [".".join(error["loc"]) for error in whole.value.errors()] == [key]
    with pytest.raises(InputError) as part:
        load_keys(**sections)
    assert [reason.partition(": ")[0] for reason in part.value.reasons] == [key]


def test_a_spec_with_every_default_written_out_breaks_no_rule():
    for path in (ROOT / "examples").glob("*.yaml"):
        spec = load_spec(path)
        assert Spec.model_validate(spec.model_dump()) == load_spec(spec.model_dump(mode="json")) == spec


def test_what_was_stored_loads_though_it_breaks_a_rule():
    model = {"type": "svm", "loss": "hinge", "l2": "auto", "l1": 0, "class_weight": "none", "threshold": 0.3}
    card = Card.model_validate_json(json.dumps({"inputs": [], "label": "y", "classes": [], "model": model}))
    assert card.model.threshold == 0.3
    stored = {"data": {"dataset": "iris", "path": "/a.csv"}, "model": model, "train": {"steps": 5}}
    assert Spec.model_validate_json(json.dumps(stored)).train == TrainSpec(solver="auto", steps=5)
    with pytest.raises(InputError, match="^model.threshold"):
        load_keys(model=card.model)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "needs the keys data and model"),
        ("data:\n\tdataset: iris", "churn.yaml:2 is not valid YAML"),
        ("name: é".encode("cp1252"), "not UTF-8"),
        ("a: &a [*a]", "aliases"),
        ("[" * 5000, "levels deep"),
        ("a0: &a0 [x]\n" + "".join(f"a{i + 1}: &a{i + 1} [{f'*a{i}, ' * 9}]\n" for i in range(12)), "aliases"),
    ],
    ids=["empty", "tab", "encoding", "cycle", "deep", "bomb"],
)
def test_a_file_that_is_no_spec_is_refused(write, text, cause):
    assert cause in faults(write(text))[0]


def test_a_spec_saved_on_windows_with_blank_sections_is_the_same(write):
    clean = load_spec(write(WHOLE))
    assert load_spec(write(("\ufeff" + WHOLE + "features:\ntrain:\n  steps:\n").replace("\n", "\r\n"))) == clean


def test_a_later_reason_is_given_its_line(write):
    path = write("model: {type: svm}\ndata:\n  path: a.csv\n  label: y\n")
    _, document = load_document(path)
    assert document.locate("data.label: no such column") == f"{path}:4 data.label: no such column"
    assert document.locate("data.csv:3 has a short row") == "data.csv:3 has a short row"


def test_the_shipped_schema_and_key_table_are_current_and_accept_the_examples():
    schema = json.loads(reference.SCHEMA_FILE.read_text())
    assert schema == reference.json_schema()
    assert (ROOT / "docs/spec.md").read_text().endswith(reference.key_table())
    for path in (ROOT / "examples").glob("*.yaml"):
        jsonschema.validate(YAML(typ="safe").load(path), schema)
    jsonschema.validate(YAML(typ="safe").load(WHOLE + "train: {memory: 4GB}\nfeatures: {kernel: {}}"), schema)
    for fault in ("seed: -1", "sead: 1", "train: {solver: sdg}", "train: {log_every: 0}"):
        with pytest.raises(jsonschema.ValidationError):
            jsonschema.validate(YAML(typ="safe").load(WHOLE + fault), schema)
