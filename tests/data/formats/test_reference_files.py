"""Public files, unedited."""

import json

from tfx_linear.data.ingest.prediction import read_for_prediction
from tfx_linear.data.schema.layout import Column, Layout
from tfx_linear.spec.keys import CsvSpec


def of_type(summary, kind):
    return [name for name, column in summary["columns"].items() if column["type"] == kind]


def ignored(summary):
    return {name: column["reason"] for name, column in summary["columns"].items() if column["role"] == "ignored"}


def test_csv_spectrum_cell_for_cell(reference_data):
    paths = sorted((reference_data / "csv-spectrum/csvs").glob("*.csv"))
    assert len(paths) == 11
    for path in paths:
        expected = json.loads((path.parent.parent / "json" / f"{path.stem}.json").read_bytes())
        names = list(expected[0])
        layout = Layout(features=[Column(name=names[0], type="text")], label=Column(name="y", type="number"))
        pairs = read_for_prediction(path, layout, CsvSpec(), keep=names)
        assert [row for _, kept in pairs for row in kept.to_pylist()] == expected, path.name


def test_adult(desk, reference_data):
    names = "age work fnlwgt school years marital job relation race sex gain loss hours country y"
    summary = desk.check(
        path=reference_data / "adult/adult.data",
        test_path=reference_data / "adult/adult.test",
        label_map={">50K.": ">50K", "<=50K.": "<=50K"},
        csv={"columns": names.split(), "skip_rows": 1},
    )
    assert summary["split"] == {"train": 32_560, "test": 16_281}
    assert (summary["positive"], summary["columns"]["y"]["distinct"]) == (">50K", 2)
    assert of_type(summary, "number") == ["age", "fnlwgt", "years", "gain", "loss", "hours"]


def test_telco(desk, reference_data):
    summary = desk.check(path=reference_data / "telco", label="Churn")
    assert (summary["columns"]["TotalCharges"]["type"], summary["columns"]["TotalCharges"]["missing"]) == ("number", 11)
    assert (ignored(summary), summary["classes"]) == ({"customerID": "an identifier"}, {"No": 5174, "Yes": 1869})


def test_titanic(desk, reference_data):
    summary = desk.check(path=reference_data / "titanic/train.csv", label="Survived")
    assert ignored(summary) == {"PassengerId": "an identifier", "Name": "an identifier"}
    assert (summary["columns"]["Ticket"]["distinct"], summary["columns"]["Age"]["missing"]) == (681, 177)
    assert any('"Ticket" mixes numbers with words' in notice for notice in summary["notices"])


def test_raw_penguins(desk, reference_data):
    summary = desk.check(path=reference_data / "penguins/penguins-raw.csv", label="Species", model="softmax")
    assert of_type(summary, "date") == ["Date Egg"]
    # 190 codes for 344 rows, none more than three times.
    assert ignored(summary) == {"Region": "constant", "Stage": "constant", "Individual ID": "an identifier"}
    assert summary["columns"]["Delta 15 N (o/oo)"]["missing"] == 14


def test_every_sms_is_read_as_text(desk, reference_data):
    path = reference_data / "sms-spam/SMSSpamCollection"
    result = desk.ingest(path=path, csv={"columns": ["y", "message"]})
    assert (result.types, result.layout.classes) == ({"message": "text"}, ["ham", "spam"])
    messages = [line.split("\t")[1].strip() for line in path.read_text("utf-8").rstrip("\n").split("\n")]
    assert len(messages) == 5574 and sorted(result.values("message")) == sorted(messages)


def test_bike_sharing(desk, reference_data):
    summary = desk.check(
        path=reference_data / "bike-sharing/hour.csv",
        label="cnt",
        model="linear",
        split={"time": "dteday", "test": "7d"},
    )
    assert (ignored(summary), summary["split"]["test"]) == ({"instant": "a row counter"}, 167)


def test_nist_columns_are_separated_by_runs_of_spaces(desk, reference_data):
    settings = {"skip_rows": 60, "delimiter": "whitespace", "columns": ["y", "x"]}
    summary = desk.check(path=reference_data / "nist/Norris.dat", model="linear", csv=settings)
    assert (summary["rows"], summary["columns"]["x"]["max"]) == (36, 999)
