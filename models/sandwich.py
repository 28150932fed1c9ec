"""The middle of the sandwich H^-1 M H^-1: the sum of g g' over the gradients g of independent rows, or groups."""

from itertools import pairwise

import numpy as np
from scipy.sparse import csr_array

from tfx_linear.models.objective import Objective
from tfx_linear.models.solvers.curvature import collected_rows, summed_gram

MOST_CELLS = 2**23  # Of the groups' gradients that are held at once.


def row_products(objective: Objective, weights: np.ndarray) -> np.ndarray:
    return summed_gram(objective, "gradient_products", weights)


def group_products(objective: Objective, weights: np.ndarray) -> tuple[np.ndarray, int]:
    """With the number of groups. Their rows lie in any blocks of any workers, so each pass takes some groups whole."""
    layout, groups = objective.layout, 0
    per_row = 1 + layout.dense + (layout.sparse if layout.has_words else 2 * len(layout.slots))
    passes = -(-objective.data.rows * per_row // MOST_CELLS)
    total, split = np.zeros((layout.width, layout.width)), 1 + layout.dense
    for interval in pairwise(np.linspace(0, 1, passes + 1).tolist()):
        dense, sparse = _group_gradients(objective, weights, interval)
        total[:split, :split] += dense.T @ dense
        total[split:, :split] += sparse.T @ dense
        total[split:, split:] += (sparse.T @ sparse).toarray()
        groups += len(dense)
    total[:split, split:] = total[split:, :split].T
    return total, groups


def _group_gradients(
    objective: Objective, weights: np.ndarray, interval: tuple[float, float]
) -> tuple[np.ndarray, csr_array]:
    """A row for each group whose position is in the interval: of the intercept and the dense terms, and of the rest."""
    dense, sparse, values = collected_rows(objective, "rows_within", interval, weights)
    positions, group = np.unique(values[:, 1], return_inverse=True)
    adder = csr_array((values[:, 0], (group, np.arange(len(group)))), (len(positions), len(group)))
    return adder @ dense, adder @ sparse
