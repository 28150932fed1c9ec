import unicodedata

import numpy as np
import pandas as pd
import pytest
from encodings_for_tests import by_arrow, by_tensorflow, encode, layout_of
from scipy.ndimage import gaussian_filter

from tfx_linear.data.schema.layout import Column
from tfx_linear.spec import InputError


@pytest.fixture(params=[by_arrow, by_tensorflow])
def transform(request):
    def arrays(encoding, table):
        rows = request.param(encoding, table)
        return np.asarray(rows.dense), np.asarray(rows.categories), rows.words

    return arrays


@pytest.fixture
def active_terms(transform):
    return lambda encoding, table: np.array(encoding.names())[
        transform(encoding, table)[1] + encoding.dense_count
    ].tolist()


def test_large_numbers_are_standardised_from_float64(transform):
    seconds = np.array([0.0, 1, 2, 7])
    table = pd.DataFrame({"at": 1700000000.25 + seconds})
    np.testing.assert_allclose(transform(encode(table), table)[0][:, 0], (seconds - 2.5) / seconds.std(), rtol=1e-12)


@pytest.mark.parametrize(("scale", "expected"), [("standard", [-1, 0, 1]), ("none", [1, 2, 3])])
def test_a_missing_number_gets_the_mean_and_a_flag(scale, expected, transform):
    table = pd.DataFrame({"a": [1, None, 3], "b": [5, 5, 5]})
    encoding = encode(table, scale=scale)
    dense = transform(encoding, table)[0]
    assert encoding.names() == ["a", "b", "a=(missing)"]
    assert (dense[:, 0].tolist(), dense[:, 2].tolist()) == (expected, [0, 1, 0])


def test_spellings_share_a_level_and_strangers_get_the_unseen_slot(active_terms):
    encoding = encode(pd.DataFrame({"city": ["Zürich", "Zürich", "ZÜRICH", "Bern", None, "12"], "n": list("xxyyxx")}))
    spellings = ["zürich", unicodedata.normalize("NFD", "Zürich"), "\u00a0Bern ", "12.0", None, "x"]
    assert active_terms(encoding, pd.DataFrame({"city": spellings, "n": ["Y"] * 5 + ["Bern"]})) == [
        *([f"city={level}", "n=y"] for level in ("Zürich", "Zürich", "Bern", "12", "(missing)")),
        ["city=(unseen)", "n=(unseen)"],
    ]


def test_dates_agree_with_pandas(transform):
    moments = pd.to_datetime(np.random.default_rng(0).integers(-3e9, 5e9, 2000), unit="s")
    table = pd.DataFrame({"at": [*moments.strftime("%Y-%m-%d %H:%M:%S"), "2024-02-29", None]})
    encoding = encode(table, layout_of(table, at="date"))
    (dense, parts, _), [trend] = transform(encoding, table), encoding.numbers
    days = dense[:, 0] * trend.scale + trend.centre
    np.testing.assert_allclose(days[:-1], [*moments.astype("int64") / 86400e9, 19782], atol=1e-9)
    assert (parts[:2000] - [0, 14, 23] == np.c_[moments.month - 1, moments.weekday, moments.hour]).all()
    assert (dense[-1, 1], parts[-1].tolist()) == (1, [12, 14 + 7, 23 + 24])


def test_a_cross_has_a_term_per_combination(active_terms):
    table = pd.DataFrame({"at": ["2024-01-01 08:00:00", "2024-01-06 17:00:00", None], "open": [1, 0, 1]})
    encoding = encode(table, layout_of(table, at="date"), crosses=[["at.hour", "open"]])
    assert active_terms(encoding, table) == [
        ["at.month=Jan", "at.weekday=Mon", "at.hour=8", "at.hour=8:open=1"],
        ["at.month=Jan", "at.weekday=Sat", "at.hour=17", "at.hour=17:open=0"],
        ["at.month=(missing)", "at.weekday=(missing)", "at.hour=(missing)", "at.hour=(missing):open=1"],
    ]
    with pytest.raises(InputError, match='Did you mean "at.hour"'):
        encode(table, layout_of(table, at="date"), crosses=[["at.hours", "open"]])


def test_a_common_value_does_not_use_up_the_buckets(active_terms):
    encoding = encode(pd.DataFrame({"gain": [0] * 900 + list(range(1, 101))}), buckets={"gain": 5})
    assert encoding.slots[0].factors[0].edges == [1, 26, 51, 76]
    assert active_terms(encoding, pd.DataFrame({"gain": [0, 26, 1e6, None]})) == [
        ["gain=[-inf, 1)"],
        ["gain=[26, 51)"],
        ["gain=[76, inf)"],
        ["gain=(unseen)"],
    ]


def test_words_are_found_with_and_without_spaces(transform):
    table = pd.DataFrame({"a": ["Win £100, NOW!", None, "免费中奖 ok"] * 2})
    encoding = encode(table, layout_of(table, a="text"))
    words = transform(encoding, table)[2]
    by_row = [one.tolist() for one in np.split(np.array(encoding.texts[0].words)[words.indices], words.row_splits[1:])]
    assert by_row[:3] == [["100", "now", "win", "£"], [], sorted(["ok", *"免费中奖", "免费", "费中", "中奖"])]


def test_a_word_counts_once_per_row_and_column(transform):
    table = pd.DataFrame({"a": ["red red fox", "red hen", None], "b": ["fox", "fox red", "owl"]})
    encoding = encode(table, layout_of(table, a="text", b="text"))
    words = transform(encoding, table)[2]
    assert encoding.names() == ["a=red", "b=fox"]
    assert (list(words.indices), list(words.row_splits)) == ([0, 1, 0, 1], [0, 2, 4, 4])


def test_random_features_approach_the_gaussian_kernel(transform):
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(20, 2)), columns=["a", "b"])
    encoding = encode(table, kernel={"size": 20_000})
    scaled, features = np.split(transform(encoding, table)[0], [2], axis=1)
    distances = np.square(scaled[:, None] - scaled).sum(axis=2)
    assert encoding.kernel.gamma == pytest.approx(0.5)
    np.testing.assert_allclose(features @ features.T / encoding.kernel.height, np.exp(-0.5 * distances), atol=0.04)


def test_a_blur_gives_the_kernel_of_the_blurred_images(transform):
    images = np.random.default_rng(0).integers(0, 256, (20, 4, 6), np.uint8)
    table = pd.DataFrame({"image": list(images.reshape(20, -1))})
    layout = layout_of(table).model_copy(update={"features": [Column(name="image", type="image", shape=[4, 6])]})
    encoding = encode(table, layout, kernel={"size": 20_000, "gamma": 2, "blur": 1})
    features, blurred = transform(encoding, table)[0][:, 24:], gaussian_filter(images / 255, 1, axes=(1, 2))
    distances = np.square(blurred[:, None] - blurred).sum(axis=(2, 3))
    np.testing.assert_allclose(features @ features.T / encoding.kernel.height, np.exp(-2 * distances), atol=0.04)


def test_a_blur_needs_an_image():
    with pytest.raises(InputError, match="features.kernel.blur: needs an image"):
        encode(pd.DataFrame({"a": [1.0, 2, 4]}), kernel={"blur": 1})


def test_a_no_break_space_is_a_space(active_terms):
    encoding = encode(pd.DataFrame({"city": ["New York", "Bern"]}))
    assert active_terms(encoding, pd.DataFrame({"city": ["new\u00a0york"]})) == [["city=New York"]]


def test_a_stored_kernel_keeps_its_frequencies():
    """They follow from the seed. A NumPy that drew others would score stored models wrongly."""
    random = np.random.default_rng(0)
    drawn = random.normal(0, 1, 100_000)[-1], random.uniform(0, 1, 100)[-1]
    assert drawn == (-0.49541294309578066, 0.1286173701853658)
