"""The mixed table's job in pandas, with pyarrow's reader and glum. It validates and publishes nothing.

train FILE L2 [MODEL]        fits to four fifths of the rows, and prints the accuracy on the rest
predict FILE MODEL OUTPUT    writes each row's class and probability as Parquet
"""

import json
import pickle
import sys
from pathlib import Path

import glum
import numpy as np
import pandas as pd

type Scales = dict[str, tuple[float, float]]


def encode(table: pd.DataFrame, scales: Scales) -> pd.DataFrame:
    for name, (mean, deviation) in scales.items():
        table[name] = (table[name] - mean) / deviation
    for name in table.columns.difference(list(scales)):
        table[name] = table[name].astype("category")
    return table


def train(table: pd.DataFrame, label: np.ndarray, l2: str, destination: str = "") -> None:
    scales = {name: (table[name].mean(), table[name].std()) for name, kind in table.dtypes.items() if kind == "float64"}
    features, trains = encode(table, scales), np.random.default_rng(0).random(len(table)) >= 0.2
    model = glum.GeneralizedLinearRegressor(family="binomial", alpha=float(l2), l1_ratio=0, gradient_tol=1e-5)
    answers = model.fit(features[trains], label[trains]).predict(features[~trains]) > 0.5
    print(json.dumps({"accuracy": np.mean(answers == label[~trains])}))
    if destination:
        Path(destination).write_bytes(pickle.dumps((model, scales)))


def predict(table: pd.DataFrame, saved: str, output: str) -> None:
    model, scales = pickle.loads(Path(saved).read_bytes())
    probability = model.predict(encode(table, scales))
    pd.DataFrame({"prediction": 1 * (probability > 0.5), "probability": probability}).to_parquet(output)


def main(job: str, file: str, *arguments: str) -> None:
    table = pd.read_csv(file, engine="pyarrow")
    label = table.pop("y").to_numpy()
    if job == "train":
        train(table, label, *arguments)
    else:
        predict(table, *arguments)


if __name__ == "__main__":
    main(*sys.argv[1:])
