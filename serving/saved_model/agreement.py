"""The check that a SavedModel gives the scores of the NumPy model, which was trained and which `predict` uses."""

import numpy as np
import pyarrow as pa

from tfx_linear.serving.model import Model
from tfx_linear.serving.saved_model.scorer import Scorer

# Of the largest score that a row's inputs could give. Random features are float32, and their angles round.
TOLERANCE = 1e-5
ROWS = 2000


def check_agreement(scorer: Scorer, batch: pa.RecordBatch) -> None:
    """On rows from all over the batch."""
    model, batch = Model.of(scorer.stored), batch.take(np.arange(0, len(batch), 1 + len(batch) // ROWS))
    rows, sizes = model.encode(batch), np.abs(model.weights.coefficients)
    answers = scorer(batch)
    ours, served = model.predict(rows).raw_scores, answers.raw_scores
    largest = (1 + np.abs(rows.dense).max(axis=1, initial=0)[:, None]) * sizes[: rows.dense.shape[1]].sum(axis=0)
    differs = np.abs(served - ours) > TOLERANCE * (largest + sizes.max()) + 1e-12 * np.abs(ours)
    if differs.any():
        raise RuntimeError(
            f"The SavedModel and the trained model disagree on {differs.any(axis=1).sum():,} of {len(batch):,} test"
            f" rows, by up to {np.abs(served - ours).max():.3g}."
        )
    # At the served scores, whose own rounding is allowed for above.
    for name, end in (interval.served(model.family, served) if (interval := scorer.stored.interval) else {}).items():
        if name not in answers.answers or not np.allclose(answers.answers[name], end, 1e-9, 1e-12 * np.abs(end).max()):
            raise RuntimeError(f"The SavedModel and the trained model disagree on `{name}`.")
