"""Scoring Arrow rows with a SavedModel, through the signature that clients use."""

import hashlib
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import tensorflow as tf

from tfx_linear.data.matrices import pixel_matrix
from tfx_linear.models import family_of
from tfx_linear.serving.card import ENCODING, Input, StoredModel
from tfx_linear.serving.model import Model, column_as
from tfx_linear.serving.predictions import Predictions
from tfx_linear.spec import InputError
from tfx_linear.store import CARD

DEVICE = "CPU"  # Also in a process that trains on a GPU: scoring is one small product, among ops on strings.
_LOADING = threading.Lock()


class Scorer:
    def __init__(self, path: Path) -> None:
        self.stored = StoredModel(path)
        self.card = self.stored.card
        try:
            self.saved_model = _load(_Content.of(path))
            self._signature = self.saved_model.signatures["serving_default"]
            # Only a model whose signature would read these rows a second time into something else has it.
            self._score = getattr(self.saved_model, "score_read_rows", self._signature)
        except Exception as error:  # Damage surfaces as any of a dozen types, from protobuf, TensorFlow or the OS.
            raise InputError(f"{path} cannot be loaded: {str(error).splitlines()[0][:200]}") from error

    def __call__(self, batch: pa.RecordBatch) -> Predictions:
        with tf.device(DEVICE):
            outputs = self._score(**{item.name: _tensor(batch, item) for item in self.card.inputs})
            answers = {name: tensor for name, tensor in outputs.items() if name != "all_classes"}
            if self.card.classes:
                answers["prediction"] = tf.argmax(outputs["all_classes"] == outputs["prediction"][:, None], axis=1)
        family, answers = family_of(self.card.model), {name: tensor.numpy() for name, tensor in answers.items()}
        return Predictions(family, answers["scores"][:, -family.outputs(len(self.card.classes)) :], answers)

    @property
    def is_ours(self) -> bool:
        """Our own preprocessing takes any row. A user's Transform may rightly refuse one, as a logarithm does."""
        return (self.stored.path / ENCODING).exists()

    def sample_row(self) -> dict[str, tf.Tensor]:
        """Of zeros and empty strings."""
        zeros, specs = cache(tf.zeros), self._signature.structured_input_signature[1]
        with tf.device(DEVICE):
            return {name: zeros((1, *spec.shape[1:]), spec.dtype) for name, spec in specs.items()}

    def takes(self, signature: str, inputs: dict[str, tf.Tensor]) -> bool:
        with suppress(tf.errors.InvalidArgumentError), tf.device(DEVICE):
            return bool(self.saved_model.signatures[signature](**inputs))
        return False

    def answer_sample_row(self) -> None:
        """Raises unless the files are whole, the weights finite, and the scores of the sample row too."""
        if not all(np.isfinite(variable.numpy()).all() for variable in self._signature.variables):
            raise InputError(f"{self.stored.path} has weights that are not finite.")
        _ = self.stored.verified().interval  # `predict` reads that file.
        if self.is_ours:
            Model.of(self.stored)  # `predict` and the next run read these files.
            self.stored.coefficients()
        try:
            with tf.device(DEVICE):
                scores = self._signature(**self.sample_row())["scores"].numpy()
        except tf.errors.OpError as error:
            if isinstance(error, tf.errors.InvalidArgumentError) and not self.is_ours:
                return
            raise InputError(f"{self.stored.path} failed on a sample row with {type(error).__name__}.") from error
        if scores.shape != (1, max(len(self.card.classes), 1)) or not np.isfinite(scores).all():
            raise InputError(f"{self.stored.path} answered a sample row with the scores {scores.tolist()}.")


def shared_scorer(path: Path) -> Scorer:
    """One load per process, for the steps and Beam bundles that score the same model."""
    model_file = path / "saved_model.pb"
    with _LOADING:
        return _scorer(path, model_file.stat().st_ctime_ns if model_file.exists() else 0)


@lru_cache(maxsize=2)
def _scorer(path: Path, _changed: int) -> Scorer:
    return Scorer(path)


@dataclass(frozen=True)
class _Content:
    """Equal for two folders in which TensorFlow would read the same bytes, such as a model and its whole copy."""

    path: Path = field(compare=False)
    digests: tuple[tuple[Path, bytes], ...]

    @classmethod
    def of(cls, path: Path) -> "_Content":
        names = sorted(file.relative_to(path) for file in path.rglob("*") if file.is_file())
        read = [name for name in names if name.parent != CARD.parent]
        return cls(path, tuple((name, hashlib.sha256((path / name).read_bytes()).digest()) for name in read))


@lru_cache(maxsize=2)
def _load(content: _Content) -> Any:
    with tf.device(DEVICE):
        return tf.saved_model.load(str(content.path))


def _tensor(batch: pa.RecordBatch, item: Input) -> tf.Tensor:
    if item.type == "image":
        return tf.constant(pixel_matrix(batch, item.column).astype(np.float64))
    column = column_as(batch, item.column, item.type)
    if item.type == "number":
        return tf.constant(column.to_numpy(zero_copy_only=False))
    coded = column.dictionary_encode()  # One Python object is made per distinct value, and none per row.
    distinct = np.append(coded.dictionary.cast(pa.large_binary()).to_numpy(zero_copy_only=False), np.array(b"", object))
    positions = coded.indices.cast(pa.int32()).fill_null(len(distinct) - 1).to_numpy()
    return tf.gather(tf.constant(distinct, tf.string), positions)
