"""Text cells: trimmed, composed, and told apart from missing values."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache, wraps
from typing import Concatenate

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

SPACES = " \t\r\n\v\f\u00a0\u2002\u2003\u2007\u2009\u200b\u202f\u3000\ufeff"
OUTER_SPACES = rf"^[\p{{Z}}{SPACES}]+|[\p{{Z}}{SPACES}]+$"
NO_BREAK = "[\u00a0\u202f]"

# These hash as a blank does, so one more would move rows across the split.
HASHED_AS_BLANK = [
    *("", "na", "n/a", "nan", "-nan", "nat", "null", "?", "<na>", "\\n"),
    *("#n/a", "#na", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!", "#spill!", "#calc!", "#error!"),
]
# Missing in a number or date column, in any letter case. In a category they are values.
MISSING_WORDS = [
    *HASHED_AS_BLANK,
    *("#nv", "#wert!", "#bezug!", "#zahl!", "#n/d", "#n/b", "#valeur!", "#nom?", "#nombre!", "#valor!", "#valore!"),
    *("#¡valor!", "#¡div/0!", "#¡ref!", "#rif!", "#waarde!", "#deel/0!"),
]

# Combining marks, Hangul's parts, and the blocks with characters that NFC replaces.
MAY_COMPOSE = (
    r"[\p{M}\x{0374}-\x{0387}\x{0958}-\x{0FB9}\x{1100}-\x{11FF}\x{1F71}-\x{2001}\x{2126}-\x{212B}\x{2329}\x{232A}"
    r"\x{F900}-\x{FB4E}\x{2F800}-\x{2FA1D}]"
)
NEWER_CAPITALS = "\u2c2f\ua7c0\ua7d0\ua7d6\ua7d8\U00010570-\U00010595"
NO_TEXT = pa.scalar(None, pa.string())
FEW_TEXTS = 32
PER_SECOND = {"s": 1.0, "ms": 1e3, "us": 1e6, "ns": 1e9}


def remembered[**P, R](work: Callable[Concatenate[pa.Array, P], R]) -> Callable[Concatenate[pa.Array, P], R]:
    """For work on a column's distinct texts. In a wide table the same few come up in every batch, and many columns.

    The other arguments must be hashable, and the result must not be changed.
    """

    recall: Callable[..., R] = lru_cache(maxsize=8192)(
        lambda texts, *args, **kwargs: work(pa.array(texts, pa.string()), *args, **kwargs)
    )

    @wraps(work)
    def call(texts: pa.Array, /, *args: P.args, **kwargs: P.kwargs) -> R:
        is_small = len(texts) <= FEW_TEXTS and texts.nbytes < 100 * FEW_TEXTS
        return recall(tuple(texts.to_pylist()), *args, **kwargs) if is_small else work(texts, *args, **kwargs)

    return call


def is_true(mask: pa.Array) -> np.ndarray:
    return (mask.fill_null(False) if mask.null_count else mask).to_numpy(zero_copy_only=False)


def matches(texts: pa.Array, pattern: str) -> np.ndarray:
    return is_true(pc.match_substring_regex(texts, pattern)) if len(texts) else np.zeros(0, bool)


def matches_among(texts: pa.Array, candidates: np.ndarray, pattern: str) -> np.ndarray:
    """Arrow compiles a pattern at each call, so a long one is tried only on cells that a quick test lets through."""
    found = candidates.copy()
    if found.any():
        found[candidates] = matches(texts.filter(candidates), pattern)
    return found


def is_ascii(texts: pa.Array) -> bool:
    return bool(text_bytes(texts)[0].max(initial=0) < 0x80)


def is_numeric(cells: pa.Array) -> bool:
    return cells.type in (pa.float64(), pa.int64()) or pa.types.is_duration(cells.type)


def as_floats(numbers: pa.Array) -> pa.Array:
    """A duration gives its seconds."""
    if numbers.type == pa.float64():  # Even a cast that has nothing to do takes as long as parsing 200 cells.
        return numbers
    if pa.types.is_duration(numbers.type):
        return pc.divide(as_floats(numbers.cast(pa.int64())), PER_SECOND[numbers.type.unit])
    return numbers.cast(pa.float64(), safe=False)


def as_texts(cells: pa.Array) -> pa.Array:
    return (as_floats(cells) if pa.types.is_duration(cells.type) else cells).cast(pa.string())


def text_bytes(texts: pa.Array) -> tuple[np.ndarray, np.ndarray]:
    """The bytes of a string array, and the offsets of its cells into them."""
    _, offsets, data = texts.buffers()
    starts = np.frombuffer(offsets, np.int32, len(texts) + 1, texts.offset * 4)
    return np.frombuffer(data or b"", np.uint8)[starts[0] : starts[-1]], starts - starts[0]


def trim(texts: pa.Array) -> pa.Array:
    return pc.utf8_trim(texts, SPACES)


def blank_out(texts: pa.Array, words: Sequence[str]) -> pa.Array:
    """Null in place of these words, in any letter case."""
    found = pc.is_in(pc.utf8_lower(texts), pc.utf8_lower(pa.array([word.strip(SPACES) for word in words])))
    return pc.if_else(found, NO_TEXT, texts) if found.true_count else texts


def compose(texts: pa.Array) -> pa.Array:
    """NFC. Arrow 18's own `utf8_normalize` only ever decomposes."""
    if is_ascii(texts):
        return texts
    affected = pa.array(matches(texts, MAY_COMPOSE))
    composed = [unicodedata.normalize("NFC", text) for text in texts.filter(affected).to_pylist()]
    return pc.replace_with_mask(texts, affected, pa.array(composed, pa.string()))


def dictionary_encode(cells: pa.Array) -> pa.DictionaryArray:
    """A few values are sorted, so that `remembered` knows them again."""
    encoded = cells.dictionary_encode()
    if len(encoded.dictionary) > FEW_TEXTS:
        return encoded
    order = pc.array_sort_indices(encoded.dictionary)
    ranks = pa.array(np.argsort(order.to_numpy()).astype(np.int32))
    return pa.DictionaryArray.from_arrays(ranks.take(encoded.indices), encoded.dictionary.take(order), safe=False)


def distinct_texts(cells: pa.Array) -> tuple[pa.Array, pa.Array]:
    """The distinct cells as strings, and each row's index into them. Work on text is done once per distinct cell."""
    encoded = cells if pa.types.is_dictionary(cells.type) else dictionary_encode(cells)
    return as_texts(encoded.dictionary), encoded.indices


def count_texts(cells: pa.Array) -> tuple[pa.Array, np.ndarray]:
    """The distinct cells that are not null, as strings, and how often each occurs."""
    texts, indices = distinct_texts(cells)
    counts = np.bincount((indices.drop_null() if indices.null_count else indices).to_numpy(), minlength=len(texts))
    return (texts, counts) if counts.all() else (texts.filter(counts > 0), counts[counts > 0])


def as_counter(texts: pa.Array, counts: np.ndarray) -> Counter[str]:
    return Counter(dict(zip(texts.to_numpy(zero_copy_only=False), counts.tolist(), strict=True)))


def value_counts(cells: pa.Array) -> Counter[str]:
    """With the null cells under ""."""
    counts = as_counter(*count_texts(cells))
    counts.update({"": cells.null_count} if cells.null_count else {})
    return counts


def clean(texts: pa.Array, missing: Sequence[str]) -> pa.Array:
    return blank_out(compose(trim(texts)), ["", *missing])


@remembered
def spell_categories(texts: pa.Array, missing: tuple[str, ...] = (), decimal: str | None = None) -> pa.Array:
    """As written, but cleaned, with a no-break space as a space, and with 12.0 as 12."""
    cleaned = clean(texts if is_ascii(texts) else pc.replace_substring_regex(texts, NO_BREAK, " "), missing)
    if not pc.ends_with(cleaned, "0").true_count:
        return cleaned
    return pc.replace_substring_regex(cleaned, rf"^(-?\d+)[.{decimal or ''}]0+$", r"\1")


def lower(texts: pa.Array) -> pa.Array:
    """Unicode 13's full mapping, as TensorFlow has it. Arrow's lacks the final sigma and the dot of the Turkish İ."""
    if is_ascii(texts) or not (special := matches(texts, f"[Σİ{NEWER_CAPITALS}]")).any():
        return pc.utf8_lower(texts)
    older = re.compile(f"[^{NEWER_CAPITALS}]+")
    lowered = [older.sub(lambda run: run[0].lower(), text) for text in texts.filter(special).to_pylist()]
    return pc.replace_with_mask(pc.utf8_lower(texts), pa.array(special), pa.array(lowered, pa.string()))


def fold(texts: pa.Array) -> pa.Array:
    """The form in which two spellings of a category's value are equal, with "" for a missing one.

    Outer and no-break spaces, letter case and Unicode composition make no difference, and 12.0 is 12.
    """
    if not is_ascii(texts):
        texts = pc.replace_substring_regex(texts, OUTER_SPACES, "")
    return compose(lower(spell_categories(texts).fill_null("")))


def fold_categories(texts: Iterable[str]) -> list[str]:
    return fold(pa.array(texts, pa.string())).to_numpy(zero_copy_only=False).tolist()


def encode(values: pa.Array, indices: pa.Array) -> pa.DictionaryArray:
    """`values.take(indices)`, with a dictionary that holds no null and no value twice."""
    distinct = values.dictionary_encode()
    return pa.DictionaryArray.from_arrays(distinct.indices.take(indices), distinct.dictionary, safe=False)
