"""The passes that keep a dual variable for each row, and the call that runs a pass of either kind."""

from collections.abc import Sequence
from typing import Any, cast

from tfx_linear.models.design.blocks import Duals
from tfx_linear.models.design.matrix import Arrays, DesignMatrix
from tfx_linear.models.design.passes import Passes, Signature, as_float, sum_over_rows
from tfx_linear.models.duals import HingeDual
from tfx_linear.models.rows import Array

_FAR_OUT = 10.0  # In inlier spreads.
_FADING = 10.0  # By this factor per round, the step size of a settled row with an outlier falls.


class DualPasses(Passes):
    """Those of the primal-dual method. Each gives a block's new `Duals`, and small sums.

    fresh            1 to start from duals of 0, and 0 to go on from the kept ones
    least_mobility   [outputs]: added to each row's mobility, so that a dual at its bound can still leave it
    outlier_factors  [dense terms, 1]: as `Scales` has them
    reach            [outputs]: how far the scores may yet move
    balance          [outputs]: a factor of the duals' step sizes
    blend            [3]: the parts of the stepped dual, the old one and the anchor in the new one
    """

    def __init__(self, signature: Signature, matrix: DesignMatrix, settings: Array, duals: Duals) -> None:
        super().__init__(signature, matrix, settings)
        self._duals = duals

    def anchor_duals(
        self, weights: Array, fresh: Array, least_mobility: Array, outlier_factors: Array
    ) -> tuple[Duals, Arrays]:
        """Starts a round. The sums are the gradient that the duals give; the preconditioner, for dense and sparse
        terms; the slack per problem; and per output, the duals' squared distance, their mobility and its square,
        and their squared residual."""
        block, duals, dual, target, weight = self._block, self._duals, self._dual, self._target, self._weight
        score = self._matrix.times(weights)
        current = (1 - fresh) * duals.current
        slope, mobility = dual.slope(target, current), dual.mobility(target, current)
        distance = self._np.square(slope - dual.slope(target, duals.anchor)) / duals.size
        residual = self._np.square(dual.step(target, current, score, 1.0) - current)
        # Pock and Chambolle's step sizes, with all the dense terms counted as one.
        terms = as_float(block.row_splits[1:] - block.row_splits[:-1] + 1)[:, None]
        # A settled row with an outlier would hold its column still, so it counts for less with each round.
        outlying = 1 + self._np.square(as_float(block.dense)) @ self._np.square(outlier_factors / _FAR_OUT)
        faded = self._np.maximum(duals.size * terms / _FADING, least_mobility / outlying)
        share = mobility + self._np.where(fresh > 0, least_mobility, self._np.minimum(faded, least_mobility))
        return Duals(current, current, share / terms), (
            self._matrix.transposed_times(weight * slope),
            self._dense_grams(weight * share),
            self._matrix.diagonal(weight * share),
            sum_over_rows(weight * (self._loss.value(target, score) - dual.tangent(target, slope, score))),
            *(sum_over_rows(weight * values) for values in (distance, mobility, self._np.square(mobility), residual)),
        )

    def unsettled_rows(self, weights: Array, reach: Array) -> tuple[Duals, Arrays]:
        """No sums, but which rows have a dual that would move if its score moved by `reach`."""
        dual, target, current, score = self._dual, self._target, self._duals.current, self._matrix.times(weights)
        up, down = (dual.step(target, current, score + change, 1.0) != current for change in (reach, -reach))
        return self._duals, (self._np.any(up | down, 1),)

    def move_duals(self, weights: Array, balance: Array, blend: Array) -> tuple[Duals, Arrays]:
        """One step of the duals, and how far the gradient that they give has then moved from the anchor's."""
        duals = self._duals
        stepped = self._dual.step(self._target, duals.current, self._matrix.times(weights), balance * duals.size)
        current = blend[0] * stepped + blend[1] * duals.current + blend[2] * duals.anchor
        slope = self._weight * self._dual.slope(self._target, current - duals.anchor)
        return duals._replace(current=current), (self._matrix.transposed_times(slope),)

    def kept_dual_freedom(self, weights: Array) -> tuple[Duals, Arrays]:
        return self._duals, self.dual_freedom(weights)

    def kept_dual_slack(self, direction: Array, weights: Array) -> tuple[Duals, Arrays]:
        return self._duals, self.dual_slack(direction, weights)

    @property
    def _dual(self) -> HingeDual:
        return cast(HingeDual, super()._dual)

    def _dual_slope(self, score: Array) -> Array:
        return self._dual.slope(self._target, self._duals.current)


def run_pass(signature: Signature, name: str, matrix: DesignMatrix, arguments: Sequence[Array], *duals: Duals) -> Any:
    """The last argument is the settings."""
    passes = DualPasses(signature, matrix, arguments[-1], *duals) if duals else Passes(signature, matrix, arguments[-1])
    return getattr(passes, name)(*arguments[:-1])
