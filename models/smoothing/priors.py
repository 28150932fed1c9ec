"""The prior covariance of a curve's or a pair's weights: a sum of a few kernels, each with a variance of its own.

The penalty is the dispersion times its inverse. `shares` are those of the rows in each level, and all above 0.
"""

from functools import cached_property

import numpy as np
from pydantic import BaseModel

from tfx_linear.models.spectral import GridBasis, SpectralMatrix

LEAST_VARIANCE = 1e-9  # Of the largest, so that the covariance has an inverse.
_WARP = 0.5


def shares_of(codes: np.ndarray, levels: int) -> np.ndarray:
    counts = np.bincount(codes, minlength=levels)[:levels] + 0.5
    return counts / counts.sum()


def curve_kernels(shares: np.ndarray, positions: np.ndarray) -> np.ndarray:
    """[kernels, levels, levels]. The first levels are in order, at these positions, and any last one stands apart.

    Independent levels let a code such as 99 differ from its neighbours. A random walk makes steps, and its integral
    smooth bends, as in a cubic spline. The fourth is a straight line.
    """
    count, ranks = len(positions), np.arange(len(positions)) - len(positions) // 2
    bends = np.maximum(np.sign(ranks) * (ranks[:, None] - ranks), 0.0)
    line = (positions - positions.mean()) / (np.ptp(positions) or 1)
    kernels = [np.eye(count), _walk(np.ones(count - 1)), bends @ bends.T + count * np.outer(ranks, ranks)]
    kernels = [np.pad(kernel, (0, len(shares) - count)) for kernel in (*kernels, np.outer(line, line))]
    apart = [np.diag(np.arange(len(shares)) >= count) * 1.0] * (len(shares) > count)
    return np.array([_standardised(kernel, shares) for kernel in kernels + apart])


def curve_precision(kernels: np.ndarray, variances: np.ndarray) -> np.ndarray:
    """The kernels leave out the mean over the rows, which is the intercept's. It gets a variance like theirs."""
    values, vectors = np.linalg.eigh(np.tensordot(variances, kernels, 1) + variances.sum())
    root = vectors / np.sqrt(np.maximum(values, LEAST_VARIANCE * values[-1] / len(values)))
    return root @ root.T


class GridAxis(BaseModel):
    """One side of a pair's grid: a random walk over the levels that are in order. Other levels are independent."""

    shares: list[float]
    steps: list[float] = []  # The variance of each step from one level to the next.

    @classmethod
    def following(cls, shares: np.ndarray, effect: np.ndarray) -> "GridAxis":
        """Steps are larger where the column's own effect, [levels in order, outputs], changes fast."""
        changes = np.sum(np.diff(effect, axis=0) ** 2, axis=1)
        steps = (1 - _WARP) / max(len(changes), 1) + _WARP * changes / (changes.sum() or 1)
        return cls(shares=shares.tolist(), steps=steps.tolist())

    @cached_property
    def modes(self) -> tuple[np.ndarray, np.ndarray]:
        """Their variances, rising from the constant's 0, and the modes, which are orthonormal over the rows."""
        shares, kernel = np.array(self.shares), np.eye(len(self.shares))
        if self.steps:
            ordered = slice(len(self.steps) + 1)
            kernel[ordered, ordered] = _standardised(_walk(self.steps), shares[ordered] / shares[ordered].sum())
        root = np.sqrt(shares)
        variances, vectors = np.linalg.eigh(_standardised(kernel, shares) * root * root[:, None])
        return np.r_[0, variances[1:]], vectors / root[:, None]


class PairPrior:
    """Its kernels share the products of the axes' modes, so each is a spectrum: a variance for each such product.

    A mode that is constant along an axis has none, since it is a column's own effect.
    """

    def __init__(self, left: GridAxis, right: GridAxis) -> None:
        (down, left_modes), (across, right_modes) = left.modes, right.modes
        self.basis = GridBasis(left_modes, right_modes)
        self.dual = GridBasis(left_modes * np.c_[left.shares], right_modes * np.c_[right.shares])
        # A Brownian sheet, as sums of trees of depth two make; a field with equal detail at all scales, as on a map;
        # and a smoother one of each.
        sheet = np.outer(down, across)
        field = sheet / np.maximum(down[:, None] / down[-1] + across / across[-1], 1e-300)
        spectra = np.array([sheet, sheet**2, field, field**2])
        self.spectra = spectra / spectra.sum(axis=(1, 2), keepdims=True)

    def spectrum(self, variances: np.ndarray) -> np.ndarray:
        spectrum = np.tensordot(variances, self.spectra, 1)
        return np.maximum(spectrum, LEAST_VARIANCE * spectrum.max())

    def precision(self, variances: np.ndarray) -> SpectralMatrix:
        return SpectralMatrix(self.basis, self.dual, 1 / self.spectrum(variances))


def _walk(steps: np.ndarray | list[float]) -> np.ndarray:
    times = np.r_[0, np.cumsum(steps)]
    return np.minimum.outer(times, times)


def _standardised(kernel: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """So that its draws have a mean of 0 over the rows, and a variance of 1."""
    means = kernel @ shares
    centred = kernel - means - means[:, None] + shares @ means
    return centred / max(shares @ centred.diagonal(), 1e-300)
