"""The words of a text. In scripts without spaces, they are single letters and pairs of them."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tfx_linear.data.parsing.cells import is_ascii, lower, matches

BETWEEN_WORDS = r"[^\p{L}\p{M}\p{N}\p{Sc}]+"
UNSPACED_LETTER = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]"
ALONE = rf"({UNSPACED_LETTER}|\p{{Sc}})"


def ascii_words(text: str) -> list[str]:
    """What `split_words` finds in one ASCII text, without the milliseconds that its patterns take to compile."""
    return re.findall(r"[a-z0-9]+|\$", text.lower())


def split_words(texts: pa.Array) -> tuple[pa.DictionaryArray, np.ndarray]:
    """Each word, in lower case, and the index of its text."""
    spaced = pc.replace_substring_regex(lower(texts.fill_null("")), BETWEEN_WORDS, " ")
    lists = pc.split_pattern(pc.replace_substring_regex(spaced, ALONE, r" \1 "), " ")
    is_word = pc.not_equal(lists.values, "")
    words, text = lists.values.filter(is_word).dictionary_encode(), pc.list_parent_indices(lists).filter(is_word)
    text = text.to_numpy()
    if is_ascii(texts):
        return words, text
    is_unspaced = matches(words.dictionary, f"^{UNSPACED_LETTER}$")[words.indices.to_numpy()]
    first = np.flatnonzero(is_unspaced[:-1] & is_unspaced[1:] & (text[:-1] == text[1:]))
    single = words.dictionary_decode()
    pairs = pc.binary_join_element_wise(single.take(first), single.take(first + 1), "")
    return pa.concat_arrays([single, pairs]).dictionary_encode(), np.r_[text, text[first]]
