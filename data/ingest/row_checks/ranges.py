"""The values that a row's label, weight and exposure may have. Each check names the first line that breaks it."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from tfx_linear.data.names import quoted
from tfx_linear.spec.errors import InputError
from tfx_linear.spec.model_types import MODEL_TYPES, types_that


@dataclass(frozen=True)
class RangeCheck:
    file: str
    columns: dict[str, pa.Array]
    lines: np.ndarray
    kept: np.ndarray | bool = True  # The rows that count.

    def weights(self, name: str) -> None:
        self._refuse(name, ~(self._values(name) >= 0), "the weights of data.weight", "Give 0 or more.")

    def exposures(self, name: str) -> None:
        advice = "Give a number above 0, or remove the row: without exposure it has no rate."
        self._refuse(name, ~(self._values(name) > 0), "the exposures of data.exposure", advice)

    def exposures_to_score(self, name: str) -> None:
        self._refuse(
            name, self._values(name) < 0, "the exposures of data.exposure", "Give 0 or more, or empty the cell."
        )

    def labels(self, name: str, model_type: str) -> None:
        values = self._values(name)
        if (bad := MODEL_TYPES[model_type].refuses(values)).any():
            advice = f"Correct or remove the row, list the value under features.missing.{name}"
            others = types_that(lambda one: not one.most_classes and not one.refuses(values[bad.argmax()]), "or")
            self._refuse(name, bad, labels_of(model_type), f"{advice}, or set model.type to {others}.")

    def _values(self, name: str) -> np.ndarray:
        return self.columns[name].to_numpy(zero_copy_only=False)

    def _refuse(self, name: str, bad: np.ndarray, holds: str, advice: str) -> None:
        if (bad := bad & self.kept).any():
            value = self._values(name)[bad.argmax()]
            found = "missing" if np.isnan(value) else f"negative ({value:g})" if value < 0 else f"{value:zg}"
            raise InputError(
                f"{self.file}:{self.lines[bad.argmax()]} column {quoted(name)} holds {holds}, but this row's is"
                f" {found}. {advice}"
            )


def labels_of(model_type: str) -> str:
    kind = MODEL_TYPES[model_type]
    bound = f"{kind.least_label:g} or more" if kind.takes_least_label else f"above {kind.least_label:g}"
    return f"the labels of a {model_type} model, which are {bound}"
