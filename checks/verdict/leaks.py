"""Whether some columns give the label away.

A high score alone proves nothing, because some data is easy. So where the score is nearly perfect, the columns that
the model leans on most are tried on their own, on a sample of the training rows.
"""

from collections.abc import Callable

import numpy as np
import pyarrow as pa
from scipy import sparse

from tfx_linear.checks.evaluation.findings import Evaluation
from tfx_linear.checks.like_values import category_codes, like_values
from tfx_linear.data.matrices import number_matrix
from tfx_linear.data.names import quoted
from tfx_linear.data.schema.labels import labels
from tfx_linear.features.encoding import Encoding
from tfx_linear.serving.influence import Influence

SUSPICIOUS_SCORE = 0.99  # AUC or R².
SUSPECTS = 10
FEWEST_ROWS = 30
MANY_ROWS = 1000  # On fewer, a real measurement may well part the classes without one mistake.
BINS = 100
COPY_ERRORS = 0.05  # As a share of a constant's errors.
MODEL_ERRORS = 0.02
COPY_RESIDUAL = 5e-3  # As a share of the label's variance.
FORMULA_RESIDUAL = 1e-4
FORMULA_COLUMNS = 5

ADVICE = (
    "A column that is not known at the moment of predicting makes these scores too good to hold. "
    "List any such column under features.ignore, and run again."
)


def leak_warning(
    influence: Influence, evaluation: Evaluation, training_rows: Callable[[list[str]], pa.RecordBatch]
) -> str | None:
    encoding, layout, metrics = influence.encoding, influence.encoding.layout, evaluation.metrics
    # Through a log link even a copy of the label may score poorly, so those models are always looked into.
    is_suspicious = "d2" in metrics or metrics.get("auc" if layout.classes else "r2", 0) >= SUSPICIOUS_SCORE
    if not is_suspicious or encoding.rows < FEWEST_ROWS:
        return None
    if not (suspects := list(influence.by_column)[:SUSPECTS]):
        return None
    types = {column.name: column.type for column in layout.features}
    plain = [name for name in suspects if types[name] in ("number", "category")]
    rows = training_rows([*plain, layout.label.name])
    label = labels(rows, layout)
    if layout.classes:
        finding = _copies_of_class(rows, plain, label, f"the class of {quoted(layout.label.name)}")
        finding = finding or _never_wrong(influence, metrics["accuracy"], evaluation.constant_metrics["accuracy"])
    else:
        finding = _formula(encoding, rows, [name for name in plain if types[name] == "number"], label)
        if not finding and "d2" in metrics and FEWEST_ROWS <= np.count_nonzero(label) <= len(label) - FEWEST_ROWS:
            finding = _copies_of_class(rows, plain, 1 * (label > 0), f"whether {quoted(layout.label.name)} is 0")
    return f"{finding} {ADVICE}" if finding else None


def _joined(names: list[str]) -> str:
    *others, last = map(quoted, names)
    return f"{', '.join(others)} and {last}" if others else last


def _copies_of_class(rows: pa.RecordBatch, columns: list[str], label: np.ndarray, told: str) -> str | None:
    allowed = COPY_ERRORS * (len(label) - np.bincount(label).max())
    copies = [name for name in columns if _errors_alone(rows[name], label) < allowed]
    if not copies:
        return None
    verb = "alone tells" if len(copies) == 1 else "each tell"
    return f"{_joined(copies)} {verb} {told} in all or nearly all rows."


def _errors_alone(column: pa.Array, label: np.ndarray) -> int:
    """The mistakes of predicting the commonest class of each group of values. A lone row counts as one."""
    groups = _number_groups(column, label) if pa.types.is_floating(column.type) else category_codes(column)
    hits = sparse.csr_array((np.ones(len(label)), (groups, label))).max(axis=1).data  # Repeated entries add up.
    return int(len(label) - hits[hits > 1].sum())


def _number_groups(column: pa.Array, label: np.ndarray) -> np.ndarray:
    """A few codes are groups as they stand. Of a measurement in a small table, only a value such as 0 can leak."""
    _, codes, counts = np.unique(column.to_numpy(zero_copy_only=False), return_inverse=True, return_counts=True)
    if len(counts) <= 2 * (label.max() + 1):
        return codes
    return 1 * (codes == counts.argmax()) if len(column) < MANY_ROWS else like_values(column, BINS)


def _never_wrong(influence: Influence, accuracy: float, constant: float) -> str | None:
    encoding = influence.encoding
    if encoding.rows < MANY_ROWS or encoding.kernel or 1 - accuracy >= MODEL_ERRORS * (1 - constant):
        return None
    sizes = influence.by_column
    least = max(sizes.values()) / 5
    leading = _joined([name for name, size in sizes.items() if size >= least][:SUSPECTS])
    return f"The model is right on {round(100 * accuracy, 1):g}% of the test rows, and leans most on {leading}."


def _formula(encoding: Encoding, rows: pa.RecordBatch, columns: list[str], label: np.ndarray) -> str | None:
    if not columns or not label.std():
        return None
    values = number_matrix(rows, columns)
    means = {number.column: number.mean for number in encoding.numbers}
    values = np.where(np.isnan(values), [means[name] for name in columns], values)
    chosen = _fewest_columns(values, label)
    residual, slopes = _least_squares(values[:, chosen], label)
    if residual > (COPY_RESIDUAL if len(chosen) == 1 else FORMULA_RESIDUAL):
        return None
    # A law that needs every feature is what the user set out to find, unless it is a mere copy or sum.
    if len(chosen) == len(encoding.layout.features) and not np.allclose(np.abs(slopes), 1, atol=1e-6, rtol=0):
        return None
    names, verb = _joined([columns[index] for index in chosen]), "alone gives" if len(chosen) == 1 else "together give"
    return f"{names} {verb} {quoted(encoding.layout.label.name)} almost exactly, with an R² of {1 - residual:.4f}."


def _fewest_columns(values: np.ndarray, label: np.ndarray) -> list[int]:
    """Adds the best column, one at a time, and drops those at the end that did not halve the residual."""
    chosen: list[int] = []
    residuals = []
    for _ in range(min(FORMULA_COLUMNS, values.shape[1])):
        others = (index for index in range(values.shape[1]) if index not in chosen)
        residual, best = min((_least_squares(values[:, [*chosen, index]], label)[0], index) for index in others)
        chosen.append(best)
        residuals.append(residual)
    return chosen[: 1 + sum(residual > max(2 * residuals[-1], 1e-12) for residual in residuals)]


def _least_squares(values: np.ndarray, label: np.ndarray) -> tuple[float, np.ndarray]:
    """The share of the label's variance that is left, and the slopes."""
    centred, target = values - values.mean(axis=0), label - label.mean()
    scales = np.where(centred.any(axis=0), centred.std(axis=0), 1)
    slopes = np.linalg.lstsq(centred / scales, target, rcond=None)[0] / scales
    return float(np.var(target - centred @ slopes) / np.var(target)), slopes
