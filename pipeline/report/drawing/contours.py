"""Where a function that is known on a grid passes through zero."""

import numpy as np


def zero_contour(grid: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Segments [any, 2 ends, x and y], from `grid` [rows, columns, x and y] and `values` [rows, columns].

    Each cell is cut into two triangles, and the contour crosses either two sides of a triangle or none.
    """
    nodes = np.dstack([grid, values])
    halves = [(nodes[:-1, :-1], corner, nodes[1:, 1:]) for corner in (nodes[:-1, 1:], nodes[1:, :-1])]
    triangles = np.concatenate([np.stack(half, axis=2).reshape(-1, 3, 3) for half in halves])
    following = np.roll(triangles, 1, axis=1)
    crossed = (triangles[..., 2] > 0) != (following[..., 2] > 0)
    start, end = triangles[crossed], following[crossed]
    share = start[:, 2:] / (start[:, 2:] - end[:, 2:])
    return (start + share * (end - start))[:, :2].reshape(-1, 2, 2)
