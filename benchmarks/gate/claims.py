"""Replays insurance tables through the data gate, as files of a few thousand rows with rare claims.

Usage: python benchmarks gate.claims [--rows 3000] [--files 40] [--window 10] [--verbose]
The tables are in the folder that TFX_LINEAR_REFERENCE_DATA names. They have no dates, so their rows are shuffled.
Each sound file is judged against a model of the window before it. Every fourth is also judged with each fault.
"""

import argparse
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from inputs import public
from sklearn.linear_model import TweedieRegressor

from gate.faults import judge, share
from gate.streams import L2, Stream
from tfx_linear.data.schema.labels import labels_and_weights
from tfx_linear.data.schema.layout import Column, Layout
from tfx_linear.features.backends.arrow import ArrowBackend
from tfx_linear.features.encoder import Encoder
from tfx_linear.models import Weights, family_of
from tfx_linear.serving.model import Model
from tfx_linear.spec import ModelSpec

FRENCH = "Area VehPower VehAge DrivAge BonusMalus VehBrand VehGas Density Region"
BELGIAN = "coverage ageph sex bm power agec fuel use fleet long lat"
TABLES = [  # With the label, the exposure, the model and the features.
    ("fremtpl2_freq", "ClaimNb", "Exposure", "poisson", FRENCH),
    ("fremtpl2_freq", "ClaimTotal", "Exposure", "tweedie", FRENCH),
    ("fremtpl2_sev", "ClaimAmount", None, "gamma", FRENCH),
    ("bemtpl97", "nclaims", "expo", "poisson", BELGIAN),
    ("bemtpl97", "amount", "expo", "tweedie", BELGIAN),
]
# Whether the exposure or else the label is changed, and how.
FAULTS: dict[str, tuple[bool, Callable[[pd.Series], pd.Series]]] = {
    "exposure times 365": (True, lambda cells: cells * 365),
    "exposure times 12": (True, lambda cells: cells * 12),
    "exposure over 12": (True, lambda cells: cells / 12),
    "label times 100": (False, lambda cells: cells * 100),
    "label 0": (False, lambda cells: cells * 0),
}


@dataclass(frozen=True)
class Claims(Stream):
    model: ModelSpec

    @classmethod
    def of(cls, table: pd.DataFrame, label: str, exposure: str | None, model: str, rows: int) -> "Claims":
        table = table.astype(dict.fromkeys(table.select_dtypes("number"), float))
        kinds = {name: "number" if table[name].dtype == float else "category" for name in table}
        columns = {name: Column(name=name, type=kind) for name, kind in kinds.items() if name != exposure}
        layout = Layout(label=columns.pop(label), features=list(columns.values()), exposure=exposure)
        table["test"] = np.arange(len(table)) % 5 == 0
        files = {str(start): table[start : start + rows] for start in range(0, len(table) - rows + 1, rows)}
        return cls(layout, "", files, ModelSpec(type=model))

    def fit(self, rows: pd.DataFrame) -> Model:
        encoding, batch, family = self.describe(rows), self.batch(rows), family_of(self.model)
        terms, (label, weight) = Encoder(encoding)(ArrowBackend(batch)), labels_and_weights(batch, self.layout)
        design = np.c_[terms.dense, np.zeros((len(rows), encoding.sparse_count))]
        np.put_along_axis(design, terms.categories.astype(int) + encoding.dense_count, 1, axis=1)
        power = family.loss.power
        strength = L2 * np.average(label, weights=weight) ** (2 - power)
        peer = TweedieRegressor(power=power, link="log", alpha=strength, solver="newton-cholesky")
        peer.fit(design, label, weight)
        return Model(encoding, Weights(peer.coef_[:, None], np.reshape(peer.intercept_, 1)), design.mean(0), family)


def replay(stream: Claims, window: int, verbose: bool) -> Counter[str]:
    counts, jumps, files = Counter[str](), list[float](), list(stream.files.values())
    for night, new in list(enumerate(files))[1:]:
        gate = stream.gate(files[:night][-window:], jumps)
        found = judge(gate, stream, new)
        jumps += [] if found.jump is None else [found.jump]
        counts.update(sound=1, refused=bool(found.faults))
        if verbose and found.faults:
            print(f"  refused file {night}: {found.faults[0]}")
        for fault, (is_of_exposure, change) in FAULTS.items() if night % 4 == 0 else ():
            if name := stream.layout.exposure if is_of_exposure else stream.layout.label.name:
                is_caught = bool(judge(gate, stream, new.assign(**{name: change(new[name])})).faults)
                counts.update({fault: 1, f"{fault} caught": is_caught})
    return counts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--rows", type=int, default=3000, help="in a file; a fifth as many of claim sizes")
    parser.add_argument("--files", type=int, default=40)
    parser.add_argument("--window", type=int, default=10)
    parser.add_argument("--verbose", action="store_true", help="name each sound file that is refused")
    options = parser.parse_args()
    for name, label, exposure, model, features in TABLES:
        table, used = public.read(name), {*features.split(), label, exposure}
        table = table[[column for column in table if column in used]]
        rows = options.rows if exposure else options.rows // 5
        table = table.sample(frac=1, random_state=0)[: rows * (options.files + 1)]
        counts = replay(Claims.of(table, label, exposure, model, rows), options.window, options.verbose)
        caught = (f"{fault} {share(counts, f'{fault} caught', fault)}" for fault in FAULTS if counts[fault])
        print(f"{name} {label}: refused {share(counts, 'refused', 'sound')}; caught: {', '.join(caught)}", flush=True)


if __name__ == "__main__":
    main()
