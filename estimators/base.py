"""What both estimators share: from keyword arguments to a spec, and from a table to a fitted model."""

import json
import os
import warnings
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, Self

import numpy as np
import pyarrow as pa
from pydantic import BaseModel
from ruamel.yaml import YAML
from sklearn.base import BaseEstimator
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted

from tfx_linear.data.ingest.in_memory import ingest_table
from tfx_linear.data.schema.layout import Layout
from tfx_linear.data.sources.frames import FRAME, Frame, NativeFrame, arrow_column, is_frame
from tfx_linear.estimators.inputs import BadInput, free_name, has_names, per_row, raising_value_errors, table_of
from tfx_linear.serving.coefficients import coefficient_table
from tfx_linear.serving.loading import LoadedModel
from tfx_linear.serving.predictions import Predictions
from tfx_linear.serving.predictor import Predictor
from tfx_linear.spec import DataSpec, FeaturesSpec, ModelSpec
from tfx_linear.spec.load import load_keys

SECTIONS: dict[str, type[BaseModel]] = {"data": DataSpec, "features": FeaturesSpec, "model": ModelSpec}


@dataclass(eq=False, repr=False, kw_only=True)
class LinearEstimator(BaseEstimator, ABC):
    """Each argument is the spec's key of that name, and None is that key's default. `train` is the whole section."""

    use: list[str] | None = None
    ignore: list[str] | None = None
    types: dict[str, str] | None = None
    scale: str = "standard"
    curves: str | list[str] = "none"
    pairs: str | int | list[list[str]] = "none"
    monotone: dict[str, str] | None = None
    buckets: dict[str, int | list[float]] | None = None
    missing: dict[str, list[Any]] | None = None
    crosses: list[list[str]] | None = None
    kernel: dict[str, Any] | None = None
    l2: str | float = "auto"
    l1: float = 0.0
    errors: str = "classical"
    train: dict[str, Any] | None = None
    seed: int = 0

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Learns from every row. `sample_weight` is `data.weight`, and `groups` is `data.split.by`."""
        if y is None:
            raise BadInput(f"{type(self).__name__} requires y to be passed, but the target y is None.")
        with raising_value_errors():
            features = table_of(X)
            labels, model_type = self._read_labels(y)
            table, data = _with_row_values(features, y, labels, sample_weight, groups)
            implied = {"data": data, "model": {"type": model_type}}
            # An array's columns are all meant as features, though one may look like a row counter.
            if not is_frame(X) and self.use is None and self.ignore is None:
                implied["features"] = {"use": features.column_names}
            self._fit_table(table, implied)
        self.n_features_in_, self._columns, self._implied = features.num_columns, features.column_names, implied
        self.__dict__.pop("feature_names_in_", None)
        if has_names(X):
            self.feature_names_in_ = np.array(self._columns, dtype=object)
        return self

    def to_spec(self, **data: Any) -> dict[str, Any]:
        """The settings, as `run` takes them. Keywords are keys of `data`, such as `path`.

        After `fit`, it also names the label, the weight and the groups.
        """
        spec = self._settings(getattr(self, "_implied", None) or {"model": {"type": self._type_before_fit()}})
        return spec | {"data": spec["data"] | _plain(data)}

    def write_spec(self, file: str | os.PathLike[str], /, **data: Any) -> None:
        """`to_spec` as a YAML file."""
        YAML().dump(self.to_spec(**data), Path(file))

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "model_")

    def _more_tags(self) -> dict[str, Any]:
        return {"allow_nan": True}

    @abstractmethod
    def _read_labels(self, y: Any) -> tuple[np.ndarray, str]:
        """With the `model.type` that they get."""

    @abstractmethod
    def _type_before_fit(self) -> str: ...

    @abstractmethod
    def _adopt(self, coefficients: np.ndarray, layout: Layout) -> None:
        """Sets `coef_` and `intercept_` from [1 + terms, outputs]."""

    def _settings(self, implied: dict[str, Any]) -> dict[str, Any]:
        """The arguments that are not at their defaults, by section, and what the rows imply."""
        spec: dict[str, Any] = {name: {} for name in SECTIONS}
        for field in fields(self):
            value = _plain(getattr(self, field.name))
            if value is not None and value != field.default:
                home = (spec[name] for name, section in SECTIONS.items() if field.name in section.model_fields)
                next(home, spec)[field.name] = value
        spec |= {name: _plain(keys) | spec[name] for name, keys in implied.items()}
        spec["model"] |= implied["model"]
        return {name: keys for name, keys in spec.items() if keys != {} or name == "data"}

    def _fit_table(self, table: pa.Table, implied: dict[str, Any]) -> None:
        self.__dict__.pop("model_", None)
        settings: dict[str, Any] = {"features": {}, "train": {}, "seed": 0} | self._settings(implied)
        keys = load_keys(**settings | {"data": settings["data"] | {"path": FRAME}})
        typed = ingest_table(table, keys["data"], keys["features"], keys["model"])
        from tfx_linear.pipeline import in_memory  # Late, because only a fit needs the solvers.

        arguments = (keys[name] for name in ("features", "model", "train", "seed"))
        model, fit = in_memory.fit_in_memory(typed.batches, typed.layout, *arguments)
        if not fit.converged and fit.solver == "auto":
            warnings.warn(f"The fit did not converge in {fit.iterations} steps.", ConvergenceWarning, stacklevel=3)
        interval = in_memory.calibrate_interval(typed.batches, model, fit, keys["seed"])
        classes, family, self.terms_ = typed.layout.classes, model.family, model.encoding.names()
        table = coefficient_table(fit, self.terms_, family.output_classes(classes), model.encoding, family.has_factors)
        self._adopt(model.coefficients, typed.layout)
        self.model_ = LoadedModel(Predictor(model, classes, interval), table)
        self.l2_, self.n_iter_, self.notices_ = fit.l2, fit.iterations, [*typed.notices, *fit.notices]

    def _frame(self, X: Any) -> NativeFrame:
        """By name where both the training rows and these have names, and else by position."""
        check_is_fitted(self)
        if not has_names(X):
            return table_of(X, self._columns)
        if hasattr(self, "feature_names_in_") or set(self._columns) <= set(Frame(X).names):
            return X
        return table_of(np.asarray(X), self._columns)

    def _answers(self, X: Any) -> Predictions:
        with raising_value_errors():
            frame = Frame(self._frame(X))
            if not len(frame):
                raise BadInput("X has no rows.")
            model = self.model_.predictor.model
            return Predictions(
                model.family, np.concatenate([model(one).raw_scores for one in self.model_.features(frame)])
            )


def _with_row_values(
    table: pa.Table, y: Any, labels: np.ndarray, weights: Any, groups: Any
) -> tuple[pa.Table, dict[str, Any]]:
    """With the keys of `data` that name the new columns."""
    names = {}
    for key, argument, given, values in (
        ("label", "y", y, labels),
        ("weight", "sample_weight", weights, weights),
        ("group", "groups", groups, groups),
    ):
        if given is not None:
            names[key] = free_name(given, key, table.column_names)
            table = table.append_column(names[key], arrow_column(per_row(values, argument, len(table))))
    split = {"split": {"by": names.pop("group")}} if "group" in names else {}
    return table, names | split


def _plain(value: Any) -> Any:
    """A grid search may hand over tuples, and NumPy's numbers and arrays."""
    if isinstance(value, Mapping):
        return {_key(key): _plain(one) for key, one in value.items()}
    return json.loads(json.dumps(value, default=lambda one: one.tolist() if hasattr(one, "tolist") else str(one)))


def _key(key: Any) -> str:
    """As a file spells a class or a column, where 1.0 is 1."""
    key = _plain(key)
    return key if isinstance(key, str) else json.dumps(key).removesuffix(".0")
