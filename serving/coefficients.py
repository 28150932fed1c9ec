"""Weights over the scaled terms, as coefficients in the file's own units, and back."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
from scipy import special

from tfx_linear.features.encoding import Encoding
from tfx_linear.features.terms.number import in_file_units, in_scaled_units
from tfx_linear.features.terms.term import INTERCEPT
from tfx_linear.models import Fit
from tfx_linear.models.rows import Weights


def coefficient_table(
    fit: Fit, terms: Sequence[str], classes: Sequence[str], encoding: Encoding | None, has_factors: bool = False
) -> pa.Table:
    """Without an encoding, the units are those of the terms. Terms without rows or weight are left out."""

    def convert(stacked: np.ndarray) -> np.ndarray:
        return in_file_units(stacked, encoding.lines) if encoding else stacked

    own = convert(np.vstack([fit.weights.intercept, fit.weights.coefficients]))
    shown = np.r_[True, (fit.term_means != 0) | fit.weights.coefficients.any(axis=1)]
    shown[: 1 + (encoding.dense_count if encoding else len(terms))] = True
    if fit.inference:
        shown[1 + np.array(fit.inference.dropped, dtype=int)] = False
    columns = {
        "class": pa.array(classes).take(np.repeat(np.arange(len(classes)), shown.sum())),
        "term": pa.array([INTERCEPT, *terms]).take(np.tile(np.flatnonzero(shown), len(classes))),
        "coefficient": own[shown].T.ravel(),
    }
    if has_factors:
        with np.errstate(over="ignore"):  # The intercept lies at 0 in every column, which may be far from all rows.
            columns["factor"] = np.exp(columns["coefficient"])
    if fit.inference:
        variance = np.diag(convert(convert(fit.inference.covariance).T))
        unbounded = np.zeros_like(own)
        unbounded[fit.inference.unbounded] = np.nan
        errors = np.where(variance > 0, np.sqrt(np.abs(variance)) + convert(unbounded)[:, 0], np.nan)[shown]
        columns |= _inference_columns(columns["coefficient"], errors, fit.inference.degrees_of_freedom)
    return pa.table({name: pa.array(values, from_pandas=True) for name, values in columns.items()})


def starting_weights(table: pa.Table, encoding: Encoding, classes: Sequence[str]) -> Weights:
    """Another model's coefficients, matched by term and class name. What it lacks starts at zero."""
    known = dict(
        zip(
            zip(table["class"].to_pylist(), table["term"].to_pylist(), strict=True),
            table["coefficient"].to_pylist(),
            strict=True,
        )
    )
    own = np.array([[known.get((name, term), 0.0) for name in classes] for term in (INTERCEPT, *encoding.names())])
    stacked = in_scaled_units(own, encoding.lines)
    return Weights(stacked[1:], stacked[0])


def _inference_columns(values: np.ndarray, errors: np.ndarray, freedom: float | None) -> dict[str, np.ndarray]:
    statistic = -np.abs(values / errors)
    tail = special.ndtr(statistic) if freedom is None else special.stdtr(freedom, statistic)
    margin = errors * (special.ndtri(0.975) if freedom is None else special.stdtrit(freedom, 0.975))
    return {"std_error": errors, "p_value": 2 * tail, "low": values - margin, "high": values + margin}
