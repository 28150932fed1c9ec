"""Generated tables, with the label `y`. They follow from their size alone."""

from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
from scipy.special import expit

NUMBERS = 20
LEVELS = (3, 5, 8, 12, 20, 30, 50, 100, 200, 500)
_EFFECT = 0.4  # The standard deviation of the true weights, in log odds.


def mixed(rows: int) -> pd.DataFrame:
    """Normal numbers on scales from 0.1 to 100, categories by Zipf's law, and a label from a logistic model of all."""
    random = np.random.default_rng(0)
    numbers = random.standard_normal((rows, NUMBERS))
    scales = random.uniform(0.1, 100, NUMBERS)
    log_odds = numbers @ (random.normal(0, _EFFECT, NUMBERS) / numbers.std(axis=0))
    columns = {f"n{index}": np.round(scale * numbers[:, index], 4) for index, scale in enumerate(scales)}
    for index, levels in enumerate(LEVELS):
        ranks = random.zipf(1.3, rows).clip(max=levels) - 1  # The last level takes the tail.
        log_odds += random.normal(0, _EFFECT, levels)[ranks]
        columns[f"c{index}"] = _category(ranks, levels)
    return pd.DataFrame(columns | {"y": 1 * (random.random(rows) < expit(log_odds))}, copy=False)


def many_values(rows: int) -> pd.DataFrame:
    """With one more category, which has a value for every ten rows."""
    return mixed(rows).assign(shop=_category(np.random.default_rng(0).integers(0, rows // 10, rows), rows // 10))


def wide(rows: int, columns: int) -> pd.DataFrame:
    random = np.random.default_rng(0)
    numbers = random.normal(size=(rows, columns)).round(4)
    label = numbers[:, :50].sum(axis=1) + random.logistic(size=rows) > 0
    return pd.DataFrame(numbers).add_prefix("n").assign(y=1 * label)


def bent(table: pd.DataFrame) -> pd.DataFrame:
    """With a label that follows 12 of the numbers along curves, and 6 pairs of them."""
    x = table[[f"n{index}" for index in range(12)]].to_numpy()
    x = x / x.std(axis=0)
    score = 0.6 * np.sin(2 * x).sum(axis=1) + 0.5 * np.sum(np.tanh(x[:, :6]) * x[:, 6:], axis=1)
    return table.assign(y=1 * (score + np.random.default_rng(1).logistic(size=len(x)) > 0))


def write_files(table: pd.DataFrame, folder: Path, files: int = 1) -> None:
    """As 0.csv, 1.csv and so on, in the text that pandas would write, several times sooner."""
    rows = pa.Table.from_pandas(table, preserve_index=False)
    options = pyarrow.csv.WriteOptions(include_header=False, quoting_style="none")
    for number in range(files):
        with (folder / f"{number}.csv").open("wb") as file:
            file.write(f"{','.join(table.columns)}\n".encode())
            pyarrow.csv.write_csv(rows[len(rows) * number // files : len(rows) * (number + 1) // files], file, options)


def _category(codes: np.ndarray, levels: int) -> pd.Categorical:
    return pd.Categorical.from_codes(codes, [f"v{level}" for level in range(levels)])
