"""`LinearClassifier`."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.utils import assert_all_finite, column_or_1d
from sklearn.utils.metaestimators import available_if
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted

from tfx_linear.data.formats.typed_columns import as_cells
from tfx_linear.data.ingest.prediction import read_labels
from tfx_linear.data.names import listed
from tfx_linear.data.schema.layout import Layout
from tfx_linear.data.sources.frames import FRAME, arrow_column
from tfx_linear.estimators.base import LinearEstimator
from tfx_linear.estimators.inputs import BadInput
from tfx_linear.models import family_of
from tfx_linear.spec import ModelSpec
from tfx_linear.spec.model_types import MODEL_TYPES, types_that


@dataclass(eq=False, repr=False, kw_only=True)
class LinearClassifier(ClassifierMixin, LinearEstimator):
    """Logistic or softmax regression, or a support vector machine, on a frame or an array of numbers.

    The arguments are the keys of a spec's `features` and `model`, with `data.positive`, `train` and `seed`.
    `type="auto"` is `logistic` for two classes and `softmax` for more.

    After `fit`, `model_` explains rows and gives effects, as a loaded model does.
    """

    type: str = "auto"
    loss: str = "hinge"
    class_weight: str | dict[Any, float] | None = None
    threshold: float | dict[str, float] = 0.5
    positive: Any = None

    def predict(self, X: Any) -> np.ndarray:
        chosen = self._answers(X).prediction
        return self.classes_[np.argsort(self._places)[chosen]]

    def decision_function(self, X: Any) -> np.ndarray:
        """Of two classes, the log-odds or the margin of `classes_[1]`."""
        answers = self._answers(X)
        return answers.scores[:, self._places] if len(self.classes_) > 2 else answers.margin() * self._sign

    def _has_probabilities(self) -> bool:
        return self.type not in MODEL_TYPES or family_of(ModelSpec(type=self.type)).has_probabilities

    @available_if(_has_probabilities)
    def predict_proba(self, X: Any) -> np.ndarray:
        probabilities = self._answers(X).probabilities
        assert probabilities is not None
        return probabilities[:, self._places]

    @available_if(_has_probabilities)
    def predict_log_proba(self, X: Any) -> np.ndarray:
        return self._answers(X).log_probabilities()[:, self._places]

    @property
    def _sign(self) -> int:
        return 1 if self._places[1] else -1

    def _read_labels(self, y: Any) -> tuple[np.ndarray, str]:
        labels = column_or_1d(y, warn=True)
        if arrow_column(labels).null_count and labels.dtype == object:
            raise BadInput("Input y contains NaN or None. Leave out the rows without a label.")
        assert_all_finite(labels, input_name="y")
        check_classification_targets(labels)
        self.classes_ = np.unique(labels)
        if self.type in MODEL_TYPES and not MODEL_TYPES[self.type].most_classes:
            others = types_that(lambda one: one.most_classes, "or")
            raise BadInput(f"type: {self.type} predicts a number. Choose {others}, or use LinearRegressor.")
        if len(self.classes_) == 1:
            raise BadInput(f"y has only one class, {listed(self.classes_)}. A classifier needs two.")
        if self.positive is not None and len(self.classes_) > 2:
            raise BadInput(
                f"positive: needs two classes, and y has {len(self.classes_)}. Fit to y == {self.positive!r}."
            )
        return labels, self.type if self.type != "auto" else "logistic" if len(self.classes_) == 2 else "softmax"

    def _type_before_fit(self) -> str:
        if self.type == "auto":
            check_is_fitted(self, msg="With type='auto', the spec depends on the classes. Call fit, or give a type.")
        return self.type

    def _places_in(self, layout: Layout) -> np.ndarray:
        """Where each of `classes_` stands in the model's order."""
        names = read_labels(as_cells(arrow_column(self.classes_), FRAME, "y"), layout, layout.origin.csv).to_pylist()
        if unread := [one for one, name in zip(self.classes_, names, strict=True) if not name or names.count(name) > 1]:
            raise BadInput(
                f"y has {listed(unread)}, which count as missing or differ only in case or spacing. Rename them."
            )
        return np.array([layout.classes.index(name) for name in names])

    def _adopt(self, coefficients: np.ndarray, layout: Layout) -> None:
        self._places = self._places_in(layout)
        if len(self.classes_) > 2:
            ordered = coefficients[:, self._places]
        else:
            ordered = (np.diff(coefficients) if coefficients.shape[1] > 1 else coefficients) * self._sign
        self.intercept_, self.coef_ = ordered[0], ordered[1:].T
