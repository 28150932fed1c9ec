"""Products of many rows with a few outputs. BLAS repacks a large matrix for each, which costs as much as the product.

With AVX-512 it takes a small one as it lies, so the rows go in as a stack of tiles. Without, that costs up to a tenth.
"""

import numpy as np

from tfx_linear.models.arrays import crossed

CACHED_CELLS = 2**16  # A copy of so many stays in a core's own cache until it has been used.
_TILE_PRODUCTS = 900_000  # OpenBLAS repacks from a million multiplications.


def times(rows: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """rows @ weights, in Fortran's order, so that a sum over a row's few outputs runs along whole columns."""
    by_output, (tiles, cut) = np.ascontiguousarray(weights.T), _tiles(rows, weights.shape[1])
    scores = np.empty((len(by_output), len(rows)), rows.dtype)
    if cut:
        np.matmul(by_output, tiles.mT, out=_by_tile(scores, tiles))
    np.matmul(by_output, rows[cut:].T, out=scores[:, cut:])
    return scores.T


def transposed_times(rows: np.ndarray, values: np.ndarray) -> np.ndarray:
    """rows' @ values."""
    tiles, cut = _tiles(rows, values.shape[1])
    sums = crossed(values[cut:], rows[cut:])
    if cut:
        sums += np.sum(_by_tile(values.T, tiles) @ tiles, axis=0)
    return sums.T


def sums_of_squares(rows: np.ndarray, row_weights: np.ndarray) -> np.ndarray:
    """Of each column."""
    step = 1 + CACHED_CELLS // max(rows.shape[1], 1)
    strips = (slice(start, start + step) for start in range(0, len(rows), step))
    return np.sum([crossed(row_weights[strip], np.square(rows[strip])) for strip in strips], axis=0)


def _tiles(rows: np.ndarray, outputs: int) -> tuple[np.ndarray, int]:
    """[tiles, rows, columns], and the first row that is left over.

    None for one output, which needs no repacking, nor where the results would be as large as the rows.
    """
    length = _TILE_PRODUCTS // max(rows.shape[1] * outputs, 1)
    count = len(rows) // length if 1 < outputs < min(rows.shape[1], length) / 2 else 0
    return rows[: count * length].reshape(count, length, rows.shape[1]), count * length


def _by_tile(by_output: np.ndarray, tiles: np.ndarray) -> np.ndarray:
    """A view, [tiles, outputs, rows]."""
    count, length, _ = tiles.shape
    return by_output[:, : count * length].reshape(-1, count, length).swapaxes(0, 1)
