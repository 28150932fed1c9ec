"""scikit-learn estimators on the pipeline's own column rules, terms and solvers."""

from tfx_linear.estimators.classifier import LinearClassifier
from tfx_linear.estimators.regressor import LinearRegressor

__all__ = ["LinearClassifier", "LinearRegressor"]
