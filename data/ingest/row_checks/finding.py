"""The line of a cell that a file's profile has given away."""

from collections.abc import Callable

import numpy as np
import pyarrow as pa

from tfx_linear.data.ingest.scanning import ScannedFile
from tfx_linear.data.parsing.cells import distinct_texts, is_true, trim
from tfx_linear.data.schema.layout import Reading


def first_cell(file: ScannedFile, column: str, test: Callable[[pa.Array], np.ndarray]) -> tuple[int, str] | None:
    """Its line and its text. `test` takes distinct, trimmed texts."""
    for rows in file.read_rows([Reading(name=column, type="text")]):
        written, indices = distinct_texts(rows.columns[file.positions[column]])
        texts = trim(written)
        if (found := is_true(pa.array(test(texts)).take(indices))).any():
            return int(rows.lines[found.argmax()]), texts[indices[found.argmax()].as_py()].as_py()
    return None
