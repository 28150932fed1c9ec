"""A penalty matrix over a grid, kept as the modes of its two axes. Written out, it could take a hundred megabytes."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np


@dataclass(frozen=True, eq=False)
class GridBasis:
    """Cells are [..., height, width], and so are the sizes of the modes."""

    left: np.ndarray  # [height, modes]
    right: np.ndarray  # [width, modes]

    def expand(self, modes: np.ndarray) -> np.ndarray:
        """B modes, where B is the Kronecker product of the two."""
        return self.left @ modes @ self.right.T

    def project(self, cells: np.ndarray) -> np.ndarray:
        """B' cells."""
        return self.left.T @ cells @ self.right

    def diagonal(self, cells: np.ndarray) -> np.ndarray:
        """Of B' diag(cells) B."""
        return self.left.T**2 @ cells @ self.right**2

    def as_grid(self, weights: np.ndarray) -> np.ndarray:
        """From [cells, outputs]."""
        return weights.T.reshape(-1, len(self.left), len(self.right))


def as_weights(grids: np.ndarray) -> np.ndarray:
    return grids.reshape(len(grids), -1).T


@dataclass(frozen=True, eq=False)
class SpectralMatrix:
    """D diag(spectrum) D', where D is `dual`, the transposed inverse of `basis`."""

    basis: GridBasis
    dual: GridBasis
    spectrum: np.ndarray

    def __matmul__(self, weights: np.ndarray) -> np.ndarray:
        return as_weights(self.dual.expand(self.spectrum * self.dual.project(self.dual.as_grid(weights))))

    def __rmul__(self, factor: float) -> "SpectralMatrix":
        return replace(self, spectrum=factor * self.spectrum)

    def __getitem__(self, index: tuple[np.ndarray, ...]) -> np.ndarray:
        """As an array's, by `np.ix_` of the same cells twice."""
        rows = np.kron(self.dual.left, self.dual.right)[index[0].ravel()]
        return rows * self.spectrum.ravel() @ rows.T

    def diagonal(self) -> np.ndarray:
        return (self.dual.left**2 @ self.spectrum @ self.dual.right.T**2).ravel()

    def rough_solver(self, diagonal: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
        """Of (Q + diag(diagonal)) x = b, for [cells, outputs]. It is exact where the diagonal follows the product of
        the axes' shares, and else a preconditioner."""
        basis = self.basis
        inverse = 1 / (self.spectrum + basis.diagonal(basis.as_grid(diagonal)))
        return lambda values: as_weights(basis.expand(inverse * basis.project(basis.as_grid(values))))
