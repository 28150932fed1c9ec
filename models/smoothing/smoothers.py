"""How each kind of term is fitted given the others, and how its prior is learned.

The variance of a kernel K is multiplied by a'Ka / tr(PK), where P = (covariance + H^-1)^-1 and a = P z for the working
response z: the size of the gradient that is left, over the size expected. Its fixed point maximises the marginal
likelihood (MacKay 1992, Wood and Fasiolo 2017). `evidence` is its log, less that without the term.
"""

from copy import copy

import numpy as np
from scipy.linalg import eigh, lapack
from scipy.ndimage import gaussian_filter1d

from tfx_linear.models.smoothing.backfitting import Derivatives, Smoother
from tfx_linear.models.smoothing.priors import LEAST_VARIANCE, PairPrior, curve_kernels
from tfx_linear.models.spectral import as_weights

NEGLIGIBLE = 1e-3  # A variance times the information of all rows. Below it a term has no effect.
_FLAT = 1e12  # The same, from where a prior has none.
_NOISE_WINDOWS = 100
_MOVED = 0.15
_FIRST_UPDATES = 8
_PAIR_STEPS = 8
_PAIR_SCALES = 4.0 ** np.arange(1, 10)


class LineSmoother(Smoother):
    """The intercept and the dense terms together, as they often go together."""

    def __init__(self, dense: np.ndarray, constant: np.ndarray, ridge: float | None) -> None:
        """`ridge` is the penalty on the sum of the losses, or None to learn one for each column."""
        self._centres, self._ridge = np.r_[0, dense.mean(axis=0)], ridge
        self._scales = np.r_[1, np.where(np.ptp(dense, axis=0) > 0, dense.std(axis=0), 1)]
        self.design = (np.column_stack([np.ones(len(dense)), dense]) - self._centres) / self._scales
        self.weights = np.vstack([constant, np.zeros((dense.shape[1], len(constant)))])
        self.used = np.ones(len(self.weights), bool)
        self._variances, self._curvature, self._grams = np.empty(0), np.empty(0), list[np.ndarray]()

    def propose(self, at: Derivatives) -> np.ndarray:
        used, information = np.flatnonzero(self.used), at.curvature.mean(axis=1).sum() / at.dispersion
        if self._ridge is not None:
            self._variances = 1 / (self._ridge / at.dispersion / self._scales**2 + information / _FLAT)
        elif not len(self._variances):
            self._variances = np.full(len(self.weights), len(self.design) / information)
        variances = np.r_[np.inf, self._variances[used[1:]]]
        weights, freedoms = np.zeros_like(self.weights), np.zeros(len(used))
        gradients = at.slope.T @ self.design / at.dispersion
        for output, whole in enumerate(self._grams_near(at.curvature)):
            gram = whole[np.ix_(used, used)] / at.dispersion
            covariance = inverse(gram + np.diag(1 / variances + 1e-12 * gram.diagonal() + 1e-300))[0]
            weights[used, output] = covariance @ (gram @ self.weights[used, output] - gradients[output, used])
            freedoms += np.maximum(1 - covariance.diagonal() / variances, 0)
        # One weight tells little of its variance, so each is drawn towards that of all columns.
        squares, self.freedom = np.sum(weights[used[1:]] ** 2, axis=1), freedoms.sum()
        pooled = squares.sum() / max(freedoms[1:].sum(), 1e-9)
        if self._ridge is None:
            variances = (squares + pooled) / (freedoms[1:] + 1)
            self._variances[used[1:]] = np.clip(variances, NEGLIGIBLE / information, _FLAT / information)
        return weights

    def _grams_near(self, curvature: np.ndarray) -> list[np.ndarray]:
        """They set the length of the steps, not where those end, so they are kept until the curvature has moved."""
        if not self._grams or np.abs(curvature - self._curvature).sum() > _MOVED * curvature.sum():
            roots = (self.design * np.sqrt(column)[:, None] for column in curvature.T)
            self._grams, self._curvature = [root.T @ root for root in roots], curvature
        return self._grams

    def effect(self, weights: np.ndarray) -> np.ndarray:
        return self.design @ weights

    def part(self, columns: np.ndarray) -> np.ndarray:
        """The effect of these dense terms."""
        return self.design[:, 1 + columns] @ self.weights[1 + columns]

    def drop(self, columns: np.ndarray) -> None:
        self.used[1 + columns], self.weights[1 + columns] = False, 0

    def restore(self, columns: np.ndarray, effect: np.ndarray) -> np.ndarray:
        """These dense terms and the intercept take on as much of the effect as they can. That much is returned."""
        self.used[places := np.r_[0, 1 + columns]] = True
        weights = np.linalg.lstsq(self.design[:, places], effect)[0]
        self.weights[places] += weights
        return self.design[:, places] @ weights

    def evidence(self, columns: np.ndarray, without: Derivatives) -> float:
        """Of these dense terms, each at its best variance: (q - 1 - log q) / 2, where q is the squared t statistic."""
        design, (slope, curvature, dispersion, *_) = self.design[:, 1 + columns], without
        means = design.T @ curvature / curvature.sum(axis=0)
        gradient = design.T @ slope - means * slope.sum(axis=0)
        information = design.T**2 @ curvature - means**2 * curvature.sum(axis=0)
        ratio = np.maximum(np.mean(gradient**2 / np.maximum(information, 1e-300), axis=1) / dispersion, 1)
        return float(np.sum(ratio - 1 - np.log(ratio))) * slope.shape[1] / 2

    def modes(self) -> tuple[np.ndarray, np.ndarray]:
        """As an index term's, with the intercept first, which has no prior."""
        spreads = np.sqrt(np.r_[1, self._variances[1:]])
        sizes = np.vstack([0 * self.weights[0], self.weights[1:] / spreads[1:, None]])
        return np.diag(spreads)[:, self.used], sizes[self.used]

    @property
    def variances(self) -> np.ndarray:
        """Of the dense terms as they were given."""
        return (self._variances / self._scales**2)[1:]

    def as_given(self) -> np.ndarray:
        weights = self.weights / self._scales[:, None]
        weights[0] -= self._centres @ weights
        return weights


class IndexSmoother(Smoother):
    """A row gets one weight. The weights' mean is free, so that it never has to wait for the intercept."""

    def __init__(self, codes: np.ndarray, levels: int, outputs: int) -> None:
        self.codes, self.weights = codes.astype(np.intp), np.zeros((levels, outputs))

    def effect(self, weights: np.ndarray) -> np.ndarray:
        return weights.take(self.codes, axis=0)

    def _sums(self, at: Derivatives) -> tuple[np.ndarray, np.ndarray]:
        """H z and H, of each level."""
        gradient, information = at.by_level(self.codes, len(self.weights))
        information += 1e-14 * information.max() + 1e-300  # Of an empty level.
        return information * self.weights - gradient, information


class CategorySmoother(IndexSmoother):
    """Independent levels with one variance: the actuaries' credibility."""

    def __init__(self, codes: np.ndarray, levels: int, outputs: int, ridge: float | None) -> None:
        super().__init__(codes, levels, outputs)
        self.variance, self._ridge = 0.0, ridge

    def propose(self, at: Derivatives) -> np.ndarray:
        response, information = self._sums(at)
        total = information.mean(axis=1).sum()
        self.variance = self.variance or 10 * len(response) / total
        for _ in range(_FIRST_UPDATES if self._ridge is None else 1):
            if self._ridge is not None:
                self.variance = 1 / (self._ridge / at.dispersion + total / _FLAT)
            kept = 1 / (1 + information * self.variance)
            precision = information * kept
            mean = np.sum(response * kept, axis=0) / precision.sum(axis=0)
            left = (response - information * mean) * kept
            trace = precision.sum() - np.sum(precision**2 / precision.sum(axis=0))
            weights, self.freedom = mean + self.variance * left, self.variance * trace
            if self._ridge is None:
                self.variance = max(self.variance * np.sum(left**2) / max(trace, 1e-9 * total), NEGLIGIBLE / total)
        return weights

    def evidence(self, at: Derivatives) -> float:
        response, information = self._sums(at)
        kept = 1 / (1 + information * self.variance)
        total, precision = information.sum(axis=0), np.sum(information * kept, axis=0)
        means = response.sum(axis=0) ** 2 / total - np.sum(response * kept, axis=0) ** 2 / precision
        gain = np.sum(self.variance * response**2 * kept + np.log(kept)) - np.sum(means + np.log(precision / total))
        return float(gain) / 2

    def modes(self, most: int) -> tuple[np.ndarray, np.ndarray]:
        """The leading columns of R, where R R' is the prior's covariance, and the weights' size along each."""
        common = np.argsort(-np.bincount(self.codes), kind="stable")[:most]
        root = (np.arange(len(self.weights))[:, None] == common) * self.variance**0.5
        return root, (self.weights - self.weights.mean(axis=0))[common] / self.variance**0.5


class CurveSmoother(IndexSmoother):
    def __init__(
        self, codes: np.ndarray, shares: np.ndarray, positions: np.ndarray, outputs: int, variances: np.ndarray | None
    ) -> None:
        super().__init__(codes, len(shares), outputs)
        self.kernels, self._shares, self.evidence = curve_kernels(shares, positions), shares, 0.0
        self.variances, self._updates = np.empty(0) if variances is None else variances, _FIRST_UPDATES

    def propose(self, at: Derivatives) -> np.ndarray:
        response, information = self._sums(at)
        total, count = information.mean(axis=1).sum(), len(self.kernels)
        excess_noise = (self.noise(at)[:, None] - 1) / information
        if len(self.variances) != count:
            excess = np.mean(response**2 / information, axis=1).sum() - len(response)
            self.variances = np.full(count, max(excess, 3) / total / count)
        for _ in range(self._updates):
            covariance, weights = np.tensordot(self.variances, self.kernels, 1), np.zeros_like(response)
            (seen, freedoms, more), self.evidence = np.zeros((3, count)), 0.0
            for output, (own, diagonal) in enumerate(zip(response.T, information.T, strict=True)):
                precision, to_mean, log_size = _projection(covariance, diagonal)
                centred = own / diagonal - own.sum() / diagonal.sum()
                left = precision @ centred
                weights[:, output] = to_mean @ (own / diagonal) + covariance @ left
                seen += self.kernels @ left @ left
                freedoms += self.kernels.reshape(count, -1) @ precision.ravel()
                if (noisy := excess_noise[:, output] > 0).any():  # The gradient that is left is then larger too.
                    root = precision[:, noisy] * np.sqrt(excess_noise[noisy, output])
                    more += self.kernels.reshape(count, -1) @ (root @ root.T).ravel()
                self.evidence += (diagonal @ centred**2 - left @ centred - log_size) / 2
            self.freedom = float(self.variances @ freedoms)
            self.variances = _updated(self.variances, seen, freedoms + more, total)
        self._updates = 1
        return weights

    def modes(self, most: int) -> tuple[np.ndarray, np.ndarray]:
        """As a category's. They lead by their variance over the rows."""
        root, levels = np.sqrt(self._shares)[:, None], len(self._shares)
        leading = max(levels - most, 1), levels - 1
        values, vectors = eigh(np.tensordot(self.variances, self.kernels, 1) * root * root.T, subset_by_index=leading)
        spreads = np.sqrt(np.maximum(values, LEAST_VARIANCE * values[-1]))
        return vectors / root * spreads, (vectors * root / spreads).T @ self.weights

    def restarted(self) -> "CurveSmoother":
        """A copy without weights, that learns its variances anew from these."""
        fresh = copy(self)
        fresh.weights, fresh._updates = np.zeros_like(self.weights), _FIRST_UPDATES // 2
        return fresh

    def noise(self, at: Derivatives) -> np.ndarray:
        """By level, how many times as much as the dispersion says the labels vary there and nearby, and at least 1."""
        if at.is_known:
            return np.ones(len(self.weights))
        levels = len(self.weights)
        seen, expected = (at.sums(part, self.codes, levels)[:, 0] for part in (at.squares, at.curvature))
        near_seen, near_expected = (gaussian_filter1d(part, levels / _NOISE_WINDOWS) for part in (seen, expected))
        # A lone row at the end of a tail may be far noisier than its neighbours. Two deviations are taken as chance.
        return np.maximum(np.maximum(near_seen / (near_expected + 1e-300), seen / (expected + 1e-300) / 2**2), 1)

    def posterior_variances(self, at: Derivatives) -> np.ndarray:
        """Of one output's weights less their mean, given the other terms."""
        covariance = np.tensordot(self.variances, self.kernels, 1)
        return covariance.diagonal() - np.sum(
            covariance @ _projection(covariance, self._sums(at)[1][:, 0])[0] * covariance, axis=1
        )


class PairSmoother(IndexSmoother):
    """In the modes of its prior, where H is nearly diagonal. The last weight, of rows without a cell, stays 0."""

    def __init__(self, codes: np.ndarray, prior: PairPrior, outputs: int) -> None:
        super().__init__(codes, prior.spectra[0].size + 1, outputs)
        self.prior, self.variances = prior, np.empty(0)

    def test(self, at: Derivatives) -> float:
        """The evidence for the best single kernel, whose variance is then the start."""
        response, information, diagonal, noise = self._in_modes(at)
        scales = _PAIR_SCALES / information.mean(axis=0).sum()
        variances = scales[:, None, None, None] * self.prior.spectra.reshape(len(self.prior.spectra), 1, -1)
        response, diagonal = (np.reshape(part / noise, (len(part), -1)) for part in (response, diagonal))
        shrinkage = 1 + diagonal * variances
        evidence = np.sum(response**2 * variances / shrinkage - np.log(shrinkage), axis=(2, 3)).max(axis=1) / 2
        self.variances = np.full(len(self.prior.spectra), scales[evidence.argmax()] / len(self.prior.spectra))
        return float(evidence.max())

    def propose(self, at: Derivatives) -> np.ndarray:
        response, information, diagonal, noise = self._in_modes(at)
        basis, spectrum = self.prior.basis, self.prior.spectrum(self.variances)
        shrinkage = 1 + diagonal * spectrum

        def times(modes: np.ndarray) -> np.ndarray:
            return basis.project(information * basis.expand(modes)) + modes / spectrum

        # Some steps of conjugate gradients. The next sweep goes on from there.
        modes = self.prior.dual.project(basis.as_grid(self.weights[:-1]))
        residual, direction, size = response - times(modes), 0.0, 1.0
        for _ in range(_PAIR_STEPS):
            scaled = residual * spectrum / shrinkage
            previous, size = size, np.vdot(residual, scaled) + 1e-300
            direction = scaled + size / previous * direction
            product = times(direction)
            length = size / (np.vdot(direction, product) + 1e-300)
            modes, residual = modes + length * direction, residual - length * product
        self.freedom = np.sum(1 - 1 / shrinkage)
        parts = (modes / spectrum) ** 2, diagonal / shrinkage * (1 + (noise - 1) / shrinkage)
        seen, expected = (np.tensordot(self.prior.spectra, part.sum(axis=0)) for part in parts)
        self.variances = _updated(self.variances, seen, expected, information.mean(axis=0).sum())
        return np.pad(as_weights(basis.expand(modes)), [(0, 1), (0, 0)])

    def _in_modes(self, at: Derivatives) -> tuple[np.ndarray, ...]:
        """H z by mode; H by cell; its diagonal by mode; and how much noisier than H says each mode's gradient is.

        The last is the sandwich estimate. Without it, a corner where labels vary much would pass for an interaction.
        """
        basis, squares = self.prior.basis, at.sums(at.squares, self.codes, len(self.weights))
        response, information, squares = (basis.as_grid(part[:-1]) for part in (*self._sums(at), squares))
        diagonal = basis.diagonal(information)
        noise = np.maximum(basis.diagonal(squares) / diagonal, 1)
        return basis.project(response), information, diagonal, noise


def inverse(matrix: np.ndarray) -> tuple[np.ndarray, float]:
    """Of a positive definite matrix, with the log of its determinant. Its diagonal grows where rounding hides that."""
    lower, failed = lapack.dpotrf(matrix, lower=True)
    if failed:
        if not np.all(np.isfinite(matrix)) or np.any(matrix.diagonal() <= 0):
            raise FloatingPointError("the curvature is not finite")
        return inverse(matrix + np.diag(1e-9 * len(matrix) * matrix.diagonal()))
    log_size, half = 2 * np.log(lower.diagonal()).sum(), lapack.dpotri(lower, lower=True)[0]
    whole = half + half.T
    np.fill_diagonal(whole, half.diagonal())
    return whole, log_size


def _projection(covariance: np.ndarray, information: np.ndarray) -> tuple[np.ndarray, np.ndarray, float]:
    """REML's P, which is blind to the free mean; the row that estimates that mean; and a log determinant."""
    precision, log_size = inverse(covariance + np.diag(1 / information))
    ones = precision.sum(axis=1)
    log_size += np.log(information).sum() + np.log(ones.sum() / information.sum())
    return precision - np.outer(ones, ones / ones.sum()), ones / ones.sum(), log_size


def _updated(variances: np.ndarray, seen: np.ndarray, expected: np.ndarray, information: float) -> np.ndarray:
    factors = np.clip(seen / np.maximum(expected, 1e-300), 0.1, 10)
    return np.clip(variances * factors, NEGLIGIBLE / information, _FLAT / information)
