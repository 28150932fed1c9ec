import pyarrow as pa
import pytest

from tfx_linear.data.parsing.words import split_words


def words_of(*texts):
    words, text = split_words(pa.array(texts, pa.string()))
    return [[word for word, at in zip(words.to_pylist(), text, strict=True) if at == row] for row in range(len(texts))]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("It's  GOOD, good!", ["it", "s", "good", "good"]),
        ("$5 or 5€", ["$", "5", "or", "5", "€"]),
        ("ΟΔΟΣ Café", ["οδος", "café"]),
        ("हिन्दी भाषा", ["हिन्दी", "भाषा"]),
        ("很好用 ok", ["很", "好", "用", "ok", "很好", "好用"]),
        (" ... ", []),
        ("", []),
        (None, []),
    ],
)
def test_a_text_is_cut_into_lower_case_words(text, words):
    assert words_of(text) == [words]


def test_no_pair_of_letters_spans_two_texts():
    assert words_of("很", None, "好", "a b") == [["很"], [], ["好"], ["a", "b"]]


def test_no_texts_have_no_words():
    assert [len(part) for part in split_words(pa.array([], pa.string()))] == [0, 0]
