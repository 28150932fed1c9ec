"""How a page shows the effects of one model: in which units, for which classes, and with what uncertainty."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow.parquet as pq

from tfx_linear.data.names import quoted
from tfx_linear.pipeline.report import wording
from tfx_linear.pipeline.report.facts import Facts
from tfx_linear.serving.card import COEFFICIENTS
from tfx_linear.serving.effects.decomposition import FittedTerm


@dataclass(frozen=True)
class EffectScale:
    facts: Facts

    @property
    def has_factors(self) -> bool:
        return self.facts.family.has_factors

    @property
    def title(self) -> str:
        return "Factor" if self.has_factors else "Effect"

    @property
    def score_name(self) -> str:
        facts = self.facts
        if facts.score_is_prediction:
            return f"the predicted {quoted(facts.label)}"
        if len(facts.outputs) > 1:
            return "a class's score"
        return f"the {facts.family.score_name} of {quoted(facts.outputs[0] or facts.label)}"

    def shown(self, effects: np.ndarray | float) -> np.ndarray:
        return np.exp(np.minimum(effects, 50)) if self.has_factors else np.asarray(effects)

    def text(self, effect: float) -> str:
        return wording.number(float(self.shown(effect)), 3)

    def outputs(self, values: np.ndarray, shares: np.ndarray, most: int) -> list[int]:
        """Of two classes the positive one, and of too many those whose scores these effects move most."""
        if values.shape[1] <= 2:
            return [values.shape[1] - 1]
        return sorted(np.argsort(-(shares @ values**2), kind="stable")[:most].tolist())

    @cached_property
    def names(self) -> list[str]:
        return self.facts.model.encoding.names()

    @cached_property
    def inference(self) -> dict[str, dict[str, float | None]]:
        """By the name of a weight. Empty where the fit has no valid standard errors."""
        with pq.ParquetFile(self.facts.model.path / COEFFICIENTS) as file:
            rows = file.read().to_pylist() if "p_value" in file.schema_arrow.names else []
        return {row["term"]: row for row in rows}

    def margins(self, fitted: FittedTerm) -> np.ndarray:
        """Half the width of each coefficient's 95% interval, or NaN."""
        found = [self.inference.get(name, {}) for name in self.names[fitted.span]] if self.inference else []
        ends = np.array([(one.get("low"), one.get("high")) for one in found], float)
        return (ends[:, 1] - ends[:, 0]) / 2 if found else np.full(len(fitted.means), np.nan)
