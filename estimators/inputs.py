"""scikit-learn's X, y and row values, as the columns of one table."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from numbers import Integral
from typing import Any

import numpy as np
import pyarrow as pa
from sklearn.utils import check_array

from tfx_linear.data.names import Names
from tfx_linear.data.sources.frames import Frame, is_frame
from tfx_linear.spec import InputError


class BadInput(InputError, ValueError):
    """scikit-learn's callers expect a ValueError."""


@contextmanager
def raising_value_errors() -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise BadInput(*error.reasons) from None


def has_names(rows: Any) -> bool:
    """As in scikit-learn, pandas' default numbers are no names."""
    return is_frame(rows) and (
        isinstance(rows, pa.Table | pa.RecordBatch) or not all(isinstance(one, Integral) for one in rows.columns)
    )


def table_of(rows: Any, names: Sequence[str] | None = None) -> pa.Table:
    """Columns without names get `names`, or else x0, x1 and so on. An array holds numbers."""
    if is_frame(rows):
        table = Frame(rows).table()
        if has_names(rows):
            return table
        columns = table.columns
    else:
        columns = list(check_array(rows, dtype=np.float64, force_all_finite="allow-nan", input_name="X").T)
    if names is not None and len(names) != len(columns):
        raise BadInput(f"X has {len(columns)} features, but the estimator is expecting {len(names)} features as input.")
    return pa.table(columns, names=[f"x{index}" for index in range(len(columns))] if names is None else list(names))


def free_name(values: Any, default: str, taken: Collection[str]) -> str:
    """A series keeps its own name where it can, because a row's id, and so its fold, depends on the names."""
    own, names = getattr(values, "name", None), Names(taken)
    name = own if isinstance(own, str) and own.strip() and not names.find(own) else default
    while names.find(name):
        name += "_"
    return name


def per_row(values: Any, name: str, rows: int) -> np.ndarray:
    array = np.asarray(values)
    if array.shape != (rows,):
        raise BadInput(f"{name}.shape == {array.shape}, expected {(rows,)}: one value for each row of X.")
    return array
