"""All effects as one table: class, column, level, effect, rows."""

from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow as pa

from tfx_linear.features.encoding import Encoding
from tfx_linear.serving.influence import Influence

SCHEMA = pa.schema(
    {"class": pa.string(), "column": pa.string(), "level": pa.string(), "effect": pa.float64(), "rows": pa.int64()}
)


def effect_table(model: Influence, classes: Sequence[str]) -> Iterator[pa.RecordBatch]:
    """Class by class: the columns, and then the pairs, each in order of importance."""
    profiles = [(name, one) for name in model.alone for one in model.profiles.of(model.effects.columns[name])]
    profiles += [(pair.name, model.profiles.of_pair(pair)) for pair, _ in model.by_pair]
    names = [name for name, one in profiles for _ in one.levels]
    levels = [f"{one.part}={level}" if one.part else level for _, one in profiles for level in one.levels]
    outputs = model.family.output_classes(classes)
    values = np.concatenate([np.empty((0, len(outputs))), *(one.values for _, one in profiles)])
    shares = np.concatenate([[], *(one.shares for _, one in profiles)])
    columns = pa.array(names, pa.string()), pa.array(levels, pa.string())
    rows = np.maximum(np.rint(shares * model.encoding.rows), shares > 0).astype(int)
    for name, effect in zip(outputs, values.T + 0.0, strict=True):
        yield pa.record_batch([pa.repeat(name, len(rows)), *columns, effect, rows], schema=SCHEMA)


def left_out(encoding: Encoding) -> list[str]:
    notes = ["the kernel mixes the columns, and its part of the score is not listed"] * bool(encoding.kernel)
    return notes + ["pixels are not listed: `tfx-linear coefficients` has their weights"] * bool(encoding.pixels)
