"""Whether a new file's labels still belong to their rows."""

import numpy as np

from tfx_linear.checks.ranking import Separation
from tfx_linear.serving.card import Skill

CERTAINTY = 3.5  # Standard errors. A sound file is refused about once in 4,000.


def scrambled_labels(label: np.ndarray, scores: np.ndarray, skill: Skill) -> str | None:
    """Says so if the live model, whose scores these are, has fallen to chance on these rows."""
    seen = Separation.of(label, scores)
    if seen is None or not skill.spread:
        return None
    # Within one file the model may have little to go on, as when it mostly knows the season.
    edge = (skill.auc - 0.5) * min(1, seen.spread / skill.spread)
    by_chance = 4 / np.sqrt(6 * seen.pairs)
    near_chance = seen.auc < 0.5 + min(edge / 2, max(by_chance, edge / 5))
    # Below chance counts only where it is beyond doubt, as with labels that were flipped.
    fall = 0.5 + edge - (seen.auc if seen.auc < 0.5 - by_chance else max(seen.auc, 0.5))
    if edge > 0.05 and near_chance and fall > CERTAINTY * seen.error(0.5 + edge):
        return (
            f"no longer follows the other columns: the live model ranks these rows with an AUC of {seen.auc:.2f}, "
            f"where 0.5 is chance and it had {skill.auc:.2f} or more. Were the labels scrambled?"
        )
    return None
