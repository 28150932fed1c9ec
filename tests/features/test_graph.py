import unicodedata

import numpy as np
import pandas as pd
import pytest
import tensorflow as tf
from encodings_for_tests import as_batch, encode, layout_of

from tfx_linear.features import dates, text
from tfx_linear.features.graph import preprocess
from tfx_linear.features.packing import pack
from tfx_linear.features.summary import summarise
from tfx_linear.serving.export import as_arrays
from tfx_linear.spec import InputError


def transform(encoding, table):
    packed = pack(as_batch(table), encoding.layout.features)
    return as_arrays(preprocess({name: tf.constant(value) for name, value in packed.items()}, encoding), len(table))


def active_terms(encoding, table):
    return np.array(encoding.terms())[transform(encoding, table)[1] + encoding.dense_count].tolist()


def test_large_numbers_are_standardised_from_float64():
    seconds = np.array([0.0, 1, 2, 7])
    table = pd.DataFrame({"at": 1700000000.25 + seconds})
    np.testing.assert_allclose(transform(encode(table), table)[0][:, 0], (seconds - 2.5) / seconds.std(), rtol=1e-12)


@pytest.mark.parametrize(("scale", "expected"), [("standard", [-1, 0, 1]), ("none", [1, 2, 3])])
def test_a_gap_gets_the_mean_and_a_flag(scale, expected):
    table = pd.DataFrame({"a": [1, None, 3], "b": [5, 5, 5]})
    encoding = encode(table, scale=scale)
    dense = transform(encoding, table)[0]
    assert encoding.terms() == ["a", "b", "a=(missing)"]
    assert (dense[:, 0].tolist(), dense[:, 2].tolist()) == (expected, [0, 1, 0])


def test_spellings_share_a_level_and_strangers_get_the_unseen_slot():
    encoding = encode(pd.DataFrame({"city": ["Zürich", "Zürich", "ZÜRICH", "Bern", None, "12"], "n": list("xxyyxx")}))
    spellings = ["zürich", unicodedata.normalize("NFD", "Zürich"), "\u00a0Bern ", "12.0", None, "x"]
    assert active_terms(encoding, pd.DataFrame({"city": spellings, "n": ["Y"] * 5 + ["Bern"]})) == [
        *([f"city={level}", "n=y"] for level in ("Zürich", "Zürich", "Bern", "12", "(missing)")),
        ["city=(unseen)", "n=(unseen)"],
    ]


def test_summaries_add_up_to_that_of_the_whole():
    random = np.random.default_rng(0)
    table = pd.DataFrame({"a": 1e9 + random.normal(size=90), "c": random.choice(list("abc"), 90), "y": "No"})
    table.loc[:40, "a"] = None
    layout, keys = layout_of(table), np.arange(90, dtype=np.uint64)
    first, second, third = (summarise(as_batch(table[i : i + 30]), keys[i : i + 30], layout) for i in (0, 30, 60))
    total = first + second + third
    assert total.numbers.squares[0] / 49 == pytest.approx(table.a.var(ddof=0), rel=1e-6)
    assert (total.numbers.count[0], total.values["c"]) == (49, table.c.value_counts().to_dict())


def test_dates_agree_with_pandas():
    moments = pd.to_datetime(np.random.default_rng(0).integers(-3e9, 5e9, 2000), unit="s")
    parsed = dates.parse(tf.constant([*moments.strftime("%Y-%m-%d %H:%M:%S"), "", "2024-02-29", "2024-03-01T05:00Z"]))
    np.testing.assert_allclose(parsed.days[:2000], moments.astype("int64") / 86400e9, atol=1e-9)
    for part, expected in {"month": moments.month - 1, "weekday": moments.weekday, "hour": moments.hour}.items():
        assert parsed.parts[part].numpy()[:2000].tolist() == expected.tolist()
    np.testing.assert_allclose(parsed.days[2000:], [np.nan, 19782, 19783 + 5 / 24])
    with pytest.raises(tf.errors.InvalidArgumentError, match="01/02/2024"):
        dates.parse(tf.constant(["01/02/2024"]))


def test_a_cross_has_a_term_per_combination():
    table = pd.DataFrame({"at": ["2024-01-01 08:00:00", "2024-01-06 17:00:00", None], "open": [1, 0, 1]})
    encoding = encode(table, layout_of(table, at="date"), crosses=[["at.hour", "open"]])
    assert active_terms(encoding, table) == [
        ["at.month=Jan", "at.weekday=Mon", "at.hour=8", "at.hour=8:open=1"],
        ["at.month=Jan", "at.weekday=Sat", "at.hour=17", "at.hour=17:open=0"],
        ["at.month=(missing)", "at.weekday=(missing)", "at.hour=(missing)", "at.hour=(missing):open=1"],
    ]
    with pytest.raises(InputError, match='Did you mean "at.hour"'):
        encode(table, layout_of(table, at="date"), crosses=[["at.hours", "open"]])


def test_a_common_value_does_not_use_up_the_buckets():
    encoding = encode(pd.DataFrame({"gain": [0] * 900 + list(range(1, 101))}), buckets={"gain": 5})
    assert encoding.slots[0].factors[0].edges == [1, 26, 51, 76]
    assert active_terms(encoding, pd.DataFrame({"gain": [0, 26, 1e6, None]})) == [
        ["gain=[-inf, 1)"],
        ["gain=[26, 51)"],
        ["gain=[76, inf)"],
        ["gain=(unseen)"],
    ]


def test_words_are_found_with_and_without_spaces():
    found, row = text.words(tf.constant(["Win £100, NOW!", "", "免费中奖 ok"]))
    by_row = [sorted(word.decode() for word in found.numpy()[row == index]) for index in range(3)]
    assert by_row == [["100", "now", "win", "£"], [], sorted(["ok", *"免费中奖", "免费", "费中", "中奖"])]


def test_a_word_counts_once_per_row_and_column():
    table = pd.DataFrame({"a": ["red red fox", "red hen", None], "b": ["fox", "fox red", "owl"]})
    encoding = encode(table, layout_of(table, a="text", b="text"))
    words = transform(encoding, table)[2]
    assert encoding.terms() == ["a=red", "b=fox"]
    assert (words.indices.tolist(), words.row_splits.tolist()) == ([0, 1, 0, 1], [0, 2, 4, 4])


def test_random_features_approach_the_gaussian_kernel():
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(20, 2)), columns=["a", "b"])
    encoding = encode(table, kernel={"size": 20_000})
    scaled, features = np.split(transform(encoding, table)[0], [2], axis=1)
    distances = np.square(scaled[:, None] - scaled).sum(axis=2)
    assert encoding.kernel.gamma == pytest.approx(0.5)
    np.testing.assert_allclose(features @ features.T / encoding.kernel.height, np.exp(-0.5 * distances), atol=0.04)


def test_a_no_break_space_is_a_space():
    encoding = encode(pd.DataFrame({"city": ["New York", "Bern"]}))
    assert active_terms(encoding, pd.DataFrame({"city": ["new\u00a0york"]})) == [["city=New York"]]
