"""`LinearRegressor`."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import RegressorMixin
from sklearn.utils import check_array, column_or_1d

from tfx_linear.data.names import quoted
from tfx_linear.data.schema.layout import Layout
from tfx_linear.data.sources.frames import Frame
from tfx_linear.estimators.base import LinearEstimator
from tfx_linear.estimators.inputs import BadInput, raising_value_errors
from tfx_linear.spec.model_types import MODEL_TYPES, types_that


@dataclass(eq=False, repr=False, kw_only=True)
class LinearRegressor(RegressorMixin, LinearEstimator):
    """Linear, Poisson, gamma or Tweedie regression, on a frame or an array of numbers.

    The arguments are the keys of a spec's `features` and `model`, with `data.exposure`, `train` and `seed`.

    After `fit`, `model_` gives intervals, explanations and effects, as a loaded model does.
    """

    type: str = "linear"
    power: float = 1.5
    interval: float | None = None
    exposure: str | None = None

    def predict(self, X: Any) -> np.ndarray:
        """An estimate of y, so that scorers can compare the two. With `exposure`, that is the expected total."""
        if self.exposure is None:
            return self._answers(X).prediction
        with raising_value_errors():
            frame = self._frame(X)
            answers = Frame(self.model_.predict(frame)).table()
        if "expected" not in answers.column_names:
            raise BadInput(
                f"X has no column {quoted(self.exposure)}, the exposure. model_.predict gives rates without it."
            )
        return answers["expected"].to_numpy()

    def _more_tags(self) -> dict[str, Any]:
        return {"requires_positive_y": self.type in MODEL_TYPES and MODEL_TYPES[self.type].least_label >= 0}

    def _read_labels(self, y: Any) -> tuple[np.ndarray, str]:
        if self.type in MODEL_TYPES and MODEL_TYPES[self.type].most_classes:
            others = types_that(lambda one: not one.most_classes, "or")
            raise BadInput(f"type: {self.type} predicts a class. Choose {others}, or use LinearClassifier.")
        labels = check_array(
            column_or_1d(y, warn=True), ensure_2d=False, dtype=[np.float64, np.float32], input_name="y"
        )
        return labels, self.type

    def _type_before_fit(self) -> str:
        return self.type

    def _adopt(self, coefficients: np.ndarray, layout: Layout) -> None:
        self.intercept_, self.coef_ = float(coefficients[0, 0]), coefficients[1:, 0]
