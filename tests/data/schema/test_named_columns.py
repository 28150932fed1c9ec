"""The columns that the keys of `features` name."""

import pytest


@pytest.fixture
def table(desk):
    return desk.table(day=[f"2024-01-{1 + row % 28:02}" for row in range(60)], note=["a b", "c d"] * 30)


@pytest.mark.parametrize(
    "features",
    [
        {"curves": ["sise"]},
        {"pairs": [["colour", "sise"]]},
        {"monotone": {"sise": "increasing"}},
        {"missing": {"sise": [-999]}},
        {"buckets": {"sise": [1, 2]}},
    ],
    ids=lambda features: next(iter(features)),
)
def test_a_misspelt_column_is_named_under_its_key(desk, table, features):
    expected = f'features.{next(iter(features))}: table.csv has no column "sise". Did you mean "size"?'
    assert desk.refusal(table, features=features) == expected


@pytest.mark.parametrize(
    ("features", "words"),
    [
        ({"monotone": {"colour": "increasing"}}, 'features.monotone: needs a number, and "colour" is read as category'),
        ({"monotone": {"day": "increasing"}}, "features.monotone: needs a number"),
        ({"curves": ["note"], "types": {"note": "text"}}, "features.curves: needs a number or category or date"),
        ({"pairs": [["size.month", "colour"]]}, "features.pairs: needs a date"),
        ({"curves": ["size"], "ignore": ["size"]}, '"size" is not a feature'),
    ],
)
def test_a_key_takes_only_some_types(desk, table, features, words):
    assert words in desk.refusal(table, features=features)


def test_columns_take_the_specs_spelling(desk, table):
    features = {"curves": ["COLOUR"], "pairs": [["Day.weekday", "note"]], "monotone": {"Size": "decreasing"}}
    assert list(desk.ingest(table, features=features).types) == ["Size", "COLOUR", "Day", "note"]


def test_an_svm_of_many_classes_has_no_single_score_to_keep_monotone(desk):
    features = {"monotone": {"size": "increasing"}}
    assert "3 classes have one each" in desk.refusal(desk.table(y=list("abc") * 20), model="svm", features=features)
