"""Classes, rows without a label, and weights."""

import pytest

from tfx_linear.data import limits


@pytest.mark.parametrize(
    ("labels", "classes"),
    [
        (["Yes", "Yes", "No"], ["No", "Yes"]),
        (["TRUE", "TRUE", "false"], ["false", "TRUE"]),
        (["1", "1.0", "0"], ["0", "1"]),
        (["ham", "ham", "eggs"], ["ham", "eggs"]),
        (["10", "9", "-1"], ["-1", "9", "10"]),
        (["Cat", "cat ", "cat", "dog", "emu", "emu"], ["cat", "dog", "emu"]),
    ],
)
def test_classes_their_spelling_and_their_order(desk, labels, classes):
    result = desk.ingest(desk.table(y=(labels * 20)[:60]), model="softmax")
    assert result.layout.classes == classes
    assert set(result.values("y")) == set(classes)


def test_positive_stands_against_the_rest(desk):
    result = desk.ingest(desk.table(y=["a", "b", "c"] * 20), positive="A")
    assert result.layout.classes == ["not a", "a"]
    assert result.values("y").count("not a") == 40
    assert desk.ingest(positive="a", classes=["a", "c"]).layout.classes == ["c", "a"]


def test_labels_are_renamed_and_then_filtered(desk):
    result = desk.ingest(desk.table(y=["a", "A.", "b", "c"] * 15), label_map={"a.": "a"}, classes=["a", "b"])
    assert sorted(result.values("y")) == ["a"] * 30 + ["b"] * 15
    assert result.files[0].unlabelled == 0


@pytest.mark.parametrize(
    ("labels", "model"),
    [(["no", "yes", " "], "logistic"), (["0", "1", "NA"], "logistic"), (["0.5", "2", "?"], "linear")],
)
def test_rows_without_a_label_are_dropped_and_counted(desk, labels, model):
    result = desk.ingest(desk.table(y=labels * 20), model=model)
    assert (len(result.values("y")), result.files[0].unlabelled) == (40, 20)
    assert "dropped 20 rows without a label" in result.notices


@pytest.mark.parametrize(
    ("labels", "keys", "words"),
    [
        (["a"], {}, 'only the class "a"'),
        ([""], {}, "no label"),
        ([""], {"model": "linear"}, 'no row has a value in "y"'),
        (["a", "b", "c"], {}, 'model.type: logistic needs two classes, and "y" has 3'),
        (
            ["cat", "dog"],
            {"positive": "cats"},
            'data.positive: no training row has the label "cats". Did you mean "cat"?',
        ),
        (["a", "b"], {"classes": ["a", "z"]}, 'data.classes: no training row has the label "z"'),
        (["a", "b"], {"model": "linear"}, "choose a model.type that predicts classes"),
    ],
)
def test_unfit_label_is_refused(desk, labels, keys, words):
    assert words in desk.refusal(desk.table(y=(labels * 60)[:60]), **keys)


def test_too_many_classes_point_to_linear(desk):
    rows = limits.CLASSES + 1
    assert "model.type to linear" in desk.refusal(desk.table(rows, y=[n + 0.5 for n in range(rows)]), model="softmax")


def test_unseen_test_label_points_to_label_map(desk):
    test = desk.write(desk.table(y=["no", "yes."] * 30), "test.csv")
    message = desk.refusal(desk.table(), test_path=test)
    assert 'test.csv:3 column "y"' in message and "data.label_map" in message
    assert desk.ingest(test_path=test, label_map={"yes.": "yes"}).values("y", "test") == ["no", "yes"] * 30


def test_class_that_reaches_one_side_only_is_named(desk):
    days = [f"2024-01-{1 + index // 2:02}" for index in range(60)]
    table = desk.table(day=days, y=["early", *["a", "b"] * 29, "late"])
    result = desk.ingest(table, model="softmax", split={"time": "day"})
    assert result.layout.classes == ["a", "b", "early"]
    assert set(result.values("y", "test")) == {"a", "b"}
    assert 'left out the class "late"' in result.notices and '"early" is too rare' in result.notices


@pytest.mark.parametrize(("weight", "words"), [("-1", "negative (-1)"), ("", "missing"), ("heavy", '"heavy"')])
def test_bad_weight_is_refused_with_its_line(desk, weight, words):
    message = desk.refusal(desk.table(w=["1", "0"] * 29 + ["2", weight]), weight="w")
    assert 'table.csv:61 column "w"' in message and words in message


def test_weights_are_stored_and_are_no_feature(desk):
    result = desk.ingest(desk.table(w=[1, 2.5] * 30), weight="w")
    assert (list(result.types), sum(result.values("w"))) == (["size", "colour"], 105)
    assert "weight of 0" in desk.refusal(desk.table(w=[0] * 60), weight="w")


def two_files(desk, first, second):
    desk.write(desk.table(y=first * (60 // len(first))), "days/1.csv")
    desk.write(desk.table(seed=1, y=second * (60 // len(second))), "days/2.csv")
    return {"path": desk.folder / "days", "model": "softmax"}


@pytest.mark.parametrize(
    ("first", "second"),
    [(["False", "True"], [0, 1]), (["0", "1"], ["N", "Y"]), (["no", "yes"], ["f", "t"]), (["no", "yes"], [0.0, 1.0])],
)
def test_true_and_false_may_be_spelled_anew_in_each_file(desk, first, second):
    keys = two_files(desk, first, second)
    result = desk.ingest(**keys)
    assert result.ingested.class_sizes == dict.fromkeys(first, 60) and result.layout.classes == first
    assert 'spell the classes of "y" in two ways' in result.notices
    assert desk.ingest(positive=str(second[0]).removesuffix(".0"), **keys).layout.classes == first[::-1]
    assert desk.ingest(path=desk.folder / "days/2.csv", model="softmax", live=result).layout.classes == first


def test_spellings_side_by_side_in_one_file_are_classes(desk):
    assert len(desk.ingest(**two_files(desk, ["n", "y", "t"], ["n", "y"])).layout.classes) == 3


@pytest.mark.parametrize(
    ("first", "second"), [(["stay", "leave"], ["0", "1"]), (["spam", "not spam"], ["spam", "not_spam"])]
)
def test_other_spellings_of_the_classes_need_a_key(desk, first, second):
    keys = two_files(desk, first, second)
    message = desk.refusal(**keys)
    assert "2.csv:" in message and "data.label_map" in message
    assert desk.ingest(label_map=dict(zip(second, first, strict=True)), **keys).ingested.class_sizes.keys() == {*first}
    assert len(desk.ingest(classes=list({*first, *second}), **keys).layout.classes) == len({*first, *second})
