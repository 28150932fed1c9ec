"""What the output folder remembers of a pushed model's data. It stays out of the model, which is handed around."""

import hashlib
import io
from pathlib import Path

import numpy as np

from tfx_linear.components.shards import parts
from tfx_linear.data.layout import Ingested
from tfx_linear.serving.card import Card
from tfx_linear.store import Output
from tfx_linear.store.files import write_atomically


def baseline_statistics(output: Output, card: Card) -> Path:
    return output.baselines / "statistics" / f"{card.run}.pb"


def save_training_keys(output: Output, ingested: Ingested) -> list[str]:
    """One array per file, named by its content, so that the models of a moving window share them."""
    names = []
    for file in ingested.files:
        if "train" in file.shards:
            keys = np.sort(np.concatenate([part.keys() for part in parts([file], "train")]))
            names.append(hashlib.sha256(keys).hexdigest()[:32])
            if not _keys_path(output, names[-1]).exists():
                np.save(content := io.BytesIO(), keys)
                write_atomically(_keys_path(output, names[-1]), content.getvalue())
    return names


def gather_training_keys(output: Output, card: Card, folder: Path) -> Path | None:
    """A file of the sorted keys of the rows that a model trained on, or None if they are lost."""
    paths = [_keys_path(output, name) for name in card.trained_on]
    if not paths or not all(path.exists() for path in paths):
        return None
    np.save(folder / "keys.npy", np.sort(np.concatenate([np.load(path) for path in paths])))
    return folder / "keys.npy"


def _keys_path(output: Output, name: str) -> Path:
    return output.baselines / "keys" / f"{name}.npy"
