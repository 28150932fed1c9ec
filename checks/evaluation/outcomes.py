"""What happened in each row, beside what the model expected. Their means over a group should agree."""

import numpy as np

from tfx_linear.serving.predictions import Predictions


def outcomes(label: np.ndarray, answers: Predictions) -> tuple[np.ndarray, np.ndarray] | None:
    """The number; of two classes, being the positive one; of more, the predicted class being right.

    A classifier without probabilities expects what it predicts, which of many classes tells nothing.
    """
    if not answers.family.has_classes:
        return label, answers.prediction
    probabilities = answers.probabilities
    if answers.scores.shape[1] == 2:
        return 1.0 * label, 1.0 * answers.prediction if probabilities is None else probabilities[:, 1]
    return None if probabilities is None else (1.0 * (answers.prediction == label), probabilities.max(axis=1))
