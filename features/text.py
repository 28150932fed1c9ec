"""How strings are compared and cut into words. Analysis and serving run these same ops."""

import unicodedata
from collections import Counter
from collections.abc import Sequence

import numpy as np
import tensorflow as tf

from tfx_linear.data.parsing.cells import NO_BREAK, SPACES
from tfx_linear.data.schema.personal import CONTACT_DETAILS

SPACE = rf"[\p{{Z}}{SPACES}]"
UNSPACED_LETTER = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]"


def fold(values: tf.Tensor) -> tf.Tensor:
    """Make the spellings of a value alike: outer and no-break spaces, letter case, and 12.0 for 12."""
    trimmed = tf.strings.regex_replace(tf.strings.regex_replace(values, NO_BREAK, " "), f"^{SPACE}+|{SPACE}+$", "")
    return tf.strings.lower(tf.strings.regex_replace(trimmed, r"^(-?\d+)\.0+$", r"\1"), encoding="utf-8")


def fold_all(values: Sequence[str]) -> list[str]:
    with tf.init_scope():  # Eagerly, also while a graph is being traced.
        return [value.decode() for value in fold(tf.constant(values, tf.string)).numpy()]


def compositions(value: str) -> set[str]:
    """TensorFlow cannot normalise Unicode, so a vocabulary holds both forms."""
    return {value} if value.isascii() else {value, *(unicodedata.normalize(form, value) for form in ("NFC", "NFD"))}


def words(texts: tf.Tensor | np.ndarray) -> tuple[tf.Tensor, tf.Tensor]:
    """Each word with its row. In scripts without spaces, the words are single letters and pairs of them."""
    spaced = tf.strings.regex_replace(tf.strings.lower(texts, encoding="utf-8"), r"[^\p{L}\p{M}\p{N}\p{Sc}]+", " ")
    split = tf.compat.v1.strings.split(tf.strings.regex_replace(spaced, rf"({UNSPACED_LETTER}|\p{{Sc}})", r" \1 "))
    single, row = split.values, split.indices[:, 0]
    unspaced = tf.strings.regex_full_match(single, UNSPACED_LETTER)
    paired = unspaced[:-1] & unspaced[1:] & tf.equal(row[:-1], row[1:])
    pairs = tf.boolean_mask(single[:-1], paired) + tf.boolean_mask(single[1:], paired)
    return tf.concat([single, pairs], 0), tf.concat([row, tf.boolean_mask(row[1:], paired)], 0)


def rows_per_word(texts: np.ndarray) -> Counter[str]:
    """Less those of e-mail addresses and long numbers, which must not reach a model."""
    found, row = words(tf.strings.regex_replace(texts, CONTACT_DETAILS, " "))
    distinct, word = tf.unique(found, out_idx=tf.int64)
    size = max(len(distinct), 1)
    counts = np.bincount(np.unique(row.numpy() * size + word.numpy()) % size, minlength=len(distinct))
    return Counter({word.decode(): int(count) for word, count in zip(distinct.numpy(), counts, strict=True)})
