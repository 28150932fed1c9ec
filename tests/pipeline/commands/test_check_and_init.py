"""The commands that read data and train nothing."""

import json

import numpy as np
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


@pytest.mark.parametrize(("label", "count"), [(None, 1), ("y", 0)])
def test_a_guessed_label_is_said_to_be_one(desk, label, count):
    notes = []
    write_spec(str(desk.write(desk.table())), label, desk.folder, note=notes.append)
    assert [note.startswith('the label "y" is a guess, and gives a logistic model') for note in notes] == [True] * count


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


def proposed(desk, label="y", **columns):
    path = write_spec(str(desk.write(desk.table(2000, **columns))), label, desk.folder)
    return load_spec(path), path.read_text()


@pytest.mark.parametrize(
    ("name", "draw", "model", "reason"),
    [
        ("y", lambda r: r.poisson(0.3, 2000), "poisson", "a count"),
        ("y", lambda r: r.poisson(2, 2000), "poisson", "a count"),
        ("y", lambda r: r.negative_binomial(1, 0.02, 2000), "poisson", "a count"),
        ("ClaimNb", lambda r: r.binomial(2, 0.1, 2000), "poisson", "a count"),
        ("y", lambda r: r.gamma(2, 500, 2000), "gamma", "positive, skewed"),
        ("y", lambda r: r.lognormal(12, 0.5, 2000).round(), "gamma", "positive, skewed"),
        ("y", lambda r: r.gamma(2, 500, 2000).round() * (r.random(2000) < 0.2), "tweedie", "is 0 in "),
        ("y", lambda r: r.normal(50, 5, 2000).round(), "linear", "a number"),
        ("y", lambda r: r.gamma(2, 500, 2000) - 100, "linear", "a number"),
        ("y", lambda r: r.integers(0, 10, 2000), "softmax", "10 classes"),
        ("y", lambda r: r.choice(3, 2000, p=[0.9, 0.09, 0.01]), "softmax", "3 classes"),
        ("class", lambda r: r.choice(4, 2000, p=[0.8, 0.15, 0.04, 0.01]), "softmax", "4 classes"),
    ],
)
def test_counts_and_amounts_get_a_log_link_and_codes_stay_classes(desk, name, draw, model, reason):
    spec, text = proposed(desk, name, **{name: draw(np.random.default_rng(0))})
    assert (spec.model.type, spec.data.exposure) == (model, None) and reason in text
    assert check_data(spec, None)["rows"] == 2000


@pytest.mark.parametrize(
    ("name", "least", "line"),
    [("Exposure", 0.1, "\n  exposure: Exposure"), ("expo", 0, "# exposure: expo"), ("days", 1, "# exposure: days")],
)
def test_an_exposure_is_set_only_where_its_name_and_values_leave_no_doubt(desk, name, least, line):
    spec, text = proposed(desk, y=np.random.default_rng(0).poisson(0.3, 2000), **{name: [least, 1.5] * 1000})
    assert line in text and spec.data.exposure == (None if "#" in line else name)


def test_a_label_with_points_between_thousands_gets_the_proposal_of_the_plain_one(desk):
    prices = np.random.default_rng(0).lognormal(7, 0.7, 500).astype(int)
    cells = [f"{price:,}".replace(",", ".") for price in prices]
    path = desk.write(desk.as_text({"area": ["1.200,5", "80,25"] * 250, "price": cells}, delimiter=";"))
    text = write_spec(str(path), "price", desk.folder).read_text()
    assert "type: gamma" in text and f"its mean is {prices.mean():,.6g}," in text


def test_a_table_gets_curves_and_pairs_and_images_do_not(tmp_path):
    table, images = (load_spec(write_spec(name, None, tmp_path)) for name in ("iris", "mnist"))
    assert (table.features.curves, table.features.pairs) == ("auto", "auto")
    assert (images.features.curves, images.features.pairs, images.model.type) == ("none", "none", "softmax")


@pytest.mark.parametrize(
    ("file", "label", "model", "exposure"),
    [
        ("tables/bemtpl97.csv.gz", "nclaims", "poisson", "expo"),
        ("tables/bemtpl97.csv.gz", "amount", "tweedie", "expo"),
        ("tables/fremtpl2_sev.csv.gz", "ClaimAmount", "gamma", None),
        ("tables/king_county.csv.gz", "price", "gamma", None),
        ("tables/credit_taiwan.csv.gz", "MARRIAGE", "softmax", None),
        ("bike-sharing/hour.csv", "cnt", "poisson", None),
        ("bike-sharing/hour.csv", "weathersit", "softmax", None),
    ],
)
def test_proposals_for_real_tables(reference_data, tmp_path, file, label, model, exposure):
    spec = load_spec(write_spec(str(reference_data / file), label, tmp_path))
    assert (spec.model.type, spec.data.exposure) == (model, exposure)
