"""Hashes of values that are the same on every machine and in every release. Changing one moves the split."""

import hashlib
from functools import cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tfx_linear.data.names import fold
from tfx_linear.data.parsing.cells import (
    HASHED_AS_BLANK,
    NO_TEXT,
    as_floats,
    blank_out,
    is_numeric,
    matches,
    remembered,
    text_bytes,
)

EXACT_NUMBER = r"^-?\d{1,15}(?:\.\d+)?$"
GOLDEN = np.uint64(0x9E3779B97F4A7C15)
_FIRST, _SECOND = np.uint64(0xBF58476D1CE4E5B9), np.uint64(0x94D049BB133111EB)
_SLICE_BYTES = 1 << 15  # At 8 bytes for each, they stay in the processor's cache.


def mix(values: np.ndarray) -> np.ndarray:
    """The finaliser of SplitMix64."""
    mixed = values ^ (values >> np.uint64(30))
    mixed *= _FIRST
    mixed ^= mixed >> np.uint64(27)
    mixed *= _SECOND
    mixed ^= mixed >> np.uint64(31)
    return mixed


def unmix(values: np.ndarray) -> np.ndarray:
    for bits, factor in ((31, _SECOND), (27, _FIRST), (30, 1)):
        values = (values ^ (values >> np.uint64(bits)) ^ (values >> np.uint64(2 * bits))) * inverse(factor)
    return values


def inverse(factor: int | np.uint64) -> np.uint64:
    return np.uint64(pow(int(factor), -1, 2**64))


def hash_integers(values: np.ndarray) -> np.ndarray:
    """The output function of SplitMix64. Unlike `mix`, it does not leave 0 at 0."""
    return mix(values + GOLDEN)


def distinct(hashes: np.ndarray) -> np.ndarray:
    """In order. On a million, np.unique takes ten times as long."""
    ordered = np.sort(hashes)
    return ordered[np.r_[True, ordered[1:] != ordered[:-1]]] if len(ordered) else ordered


def among(hashes: np.ndarray, ordered: np.ndarray) -> np.ndarray:
    if not len(ordered):
        return np.zeros(len(hashes), bool)
    return ordered[np.minimum(np.searchsorted(ordered, hashes), len(ordered) - 1)] == hashes


@cache
def hash_name(name: str) -> np.uint64:
    """An odd multiplier."""
    return np.uint64(int.from_bytes(hashlib.sha256(fold(name).encode()).digest()[:8]) | 1)


def hash_cells(cells: pa.Array) -> np.ndarray:
    """0 for a missing value. The number 12 and the category "12" hash alike, so that a change of type moves no row."""
    if pa.types.is_dictionary(cells.type):
        hashes = np.append(hash_cells(cells.dictionary), np.uint64(0))
        return hashes[cells.indices.fill_null(len(cells.dictionary)).to_numpy()]
    if pa.types.is_fixed_size_list(cells.type):
        return _hash_images(cells.flatten().to_numpy().reshape(len(cells), cells.type.list_size))
    if is_numeric(cells):
        values = as_floats(cells).to_numpy(zero_copy_only=False)
        if cells.type != pa.int64() or not (np.abs(values) >= 1e15).any():
            return hash_numbers(values)
    return _hash_texts(cells.cast(pa.string()))


def _hash_spellings(texts: pa.Array) -> np.ndarray:
    return hash_bytes(pc.utf8_lower(texts))


def hash_bytes(texts: pa.Array) -> np.ndarray:
    """The sum of a hash per byte and position."""
    data, offsets = text_bytes(texts.fill_null(""))
    hashes = np.zeros(len(texts), np.uint64)
    step = max(1, len(texts) * _SLICE_BYTES // max(len(data), 1))
    for first in range(0, len(texts), step):
        bounds = offsets[first : first + step + 1].astype(np.int64)
        positions = np.arange(bounds[0], bounds[-1]) - np.repeat(bounds[:-1], np.diff(bounds))
        terms = hash_integers((positions * 256 + data[bounds[0] : bounds[-1]]).view(np.uint64))
        sums = np.concatenate([np.zeros(1, np.uint64), np.cumsum(terms)])
        hashes[first : first + step] = np.diff(sums[bounds - bounds[0]])
    return hashes


def hash_numbers(values: np.ndarray) -> np.ndarray:
    hashes = hash_integers((values + 0.0).view(np.uint64))  # Adding zero turns -0.0 into 0.0.
    hashes[np.isnan(values)] = 0
    return hashes


@remembered
def _hash_texts(cells: pa.Array) -> np.ndarray:
    texts = blank_out(cells, HASHED_AS_BLANK)
    numeric = matches(texts, EXACT_NUMBER)
    if not numeric.any():
        return _hash_spellings(texts)
    hashes = _hash_spellings(pc.if_else(numeric, NO_TEXT, texts))
    hashes[numeric] = hash_numbers(texts.filter(numeric).cast(pa.float64()).to_numpy())
    return hashes


def _hash_images(pixels: np.ndarray) -> np.ndarray:
    words = np.pad(pixels, [(0, 0), (0, -pixels.shape[1] % 8)]).view(np.uint64)
    return mix(words + np.arange(1, words.shape[1] + 1, dtype=np.uint64) * GOLDEN).sum(axis=1)
