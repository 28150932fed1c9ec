"""The data of the whole-run benchmark. Each input is made once, and kept in the work folder."""

import gzip
import runpy
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from tfx_linear.data.sources.files import BUNDLED


@dataclass(frozen=True)
class Inputs:
    folder: Path
    baseline: Path

    def table(self, rows: int) -> Path:
        return self._made(f"table{rows}", lambda folder: _write(self._table(rows), folder / "rows.csv"))

    def days(self) -> Path:
        """A million rows in 30 files."""

        def make(folder: Path) -> None:
            table = self._table(1_000_000)
            for day, rows in table.groupby(np.arange(len(table)) * 30 // len(table) + 1):
                _write(rows, folder / f"day{day}.csv")

        return self._made("days", make)

    def wide(self) -> Path:
        def make(folder: Path) -> None:
            random = np.random.default_rng(0)
            numbers = random.normal(size=(20_000, 2000)).round(4)
            label = numbers[:, :50].sum(axis=1) + random.logistic(size=20_000) > 0
            _write(pd.DataFrame(numbers).add_prefix("n").assign(y=label.astype(int)), folder / "rows.csv")

        return self._made("wide", make)

    def bent(self, rows: int) -> Path:
        return self._made(f"bent{rows}", lambda folder: _write(_bent(self._table(rows)), folder / "rows.csv"))

    def wide_and_bent(self) -> Path:
        def make(folder: Path) -> None:
            numbers = np.random.default_rng(0).normal(size=(20_000, 500)).round(4)
            _write(_bent(pd.DataFrame(numbers).add_prefix("n")), folder / "rows.csv")

        return self._made("wide_and_bent", make)

    def many_values(self) -> Path:
        """The million rows, with one more category of 100,000 values."""

        def make(folder: Path) -> None:
            codes = pd.Series(np.random.default_rng(0).integers(0, 100_000, 1_000_000))
            _write(self._table(1_000_000).assign(shop="s" + codes.astype(str)), folder / "rows.csv")

        return self._made("many_values", make)

    def iris(self) -> Path:
        def make(folder: Path) -> None:
            table = pd.read_csv(next((BUNDLED / "iris").glob("*.csv")))
            table["y"] = pd.factorize(table.pop("species"))[0]
            _write(table, folder / "rows.csv")

        return self._made("iris", make)

    def mnist_records(self) -> Path:
        return self._made("mnist", _write_mnist_records)

    def _table(self, rows: int) -> pd.DataFrame:
        return runpy.run_path(str(self.baseline / "make_table.py"))["make_table"](rows)

    def _made(self, name: str, make: Callable[[Path], None]) -> Path:
        folder, partial = self.folder / name, self.folder / f"{name}.partial"
        if not folder.exists():
            partial.mkdir(parents=True, exist_ok=True)
            make(partial)
            partial.rename(folder)
        return folder


def _bent(table: pd.DataFrame) -> pd.DataFrame:
    """With a label that follows 12 of the numbers along curves, and 6 pairs of them."""
    x = table[[f"n{index}" for index in range(12)]].to_numpy()
    x = x / x.std(axis=0)
    score = 0.6 * np.sin(2 * x).sum(axis=1) + 0.5 * np.sum(np.tanh(x[:, :6]) * x[:, 6:], axis=1)
    return table.assign(y=(score + np.random.default_rng(1).logistic(size=len(x)) > 0).astype(int))


def _write(table: pd.DataFrame, path: Path) -> None:
    """The text that pandas would write, several times sooner."""
    with path.open("wb") as file:
        file.write(f"{','.join(table.columns)}\n".encode())
        options = pyarrow.csv.WriteOptions(include_header=False, quoting_style="none")
        pyarrow.csv.write_csv(pa.Table.from_pandas(table, preserve_index=False), file, options)


def _write_mnist_records(folder: Path) -> None:
    import tensorflow as tf

    def read(name: str, offset: int) -> np.ndarray:
        return np.frombuffer(gzip.decompress((BUNDLED / f"mnist/{name}-ubyte.gz").read_bytes()), np.uint8, -1, offset)

    with tf.io.TFRecordWriter(str(folder / "records.tfrecord")) as writer:
        for part in ("train", "t10k"):
            images, labels = read(f"{part}-images-idx3", 16).reshape(-1, 784), read(f"{part}-labels-idx1", 8)
            for image, label in zip(images.tolist(), labels.tolist(), strict=True):
                example = tf.train.Example()
                example.features.feature["image"].int64_list.value.extend(image)
                example.features.feature["y"].int64_list.value.append(label)
                writer.write(example.SerializeToString())
