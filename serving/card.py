"""The files under a model's assets.extra, which describe it without TensorFlow."""

import keyword
import re
import unicodedata
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import pyarrow as pa
import pyarrow.parquet as pq
from pydantic import BaseModel, Field, ValidationError

from tfx_linear.spec import InputError, ModelSpec, Spec
from tfx_linear.store import CARD, Output
from tfx_linear.store.bucket import is_finished
from tfx_linear.store.checksums import GRAPH, damaged_file
from tfx_linear.store.remote import AnyPath, RemotePath

if TYPE_CHECKING:
    from tfx_linear.features.encoding import Encoding
    from tfx_linear.models.intervals.interval import PredictionInterval

FORMAT = 1
ENCODING = CARD.with_name("encoding.json")
COEFFICIENTS = CARD.with_name("coefficients.parquet")
INTERVAL = CARD.with_name("interval.json")
WEIGHTS = CARD.with_name("weights.npz")
EVALUATED = CARD.with_name("evaluated")  # Under `push.refit`: these same files, from before the refit.


class Input(BaseModel):
    name: str  # In serving_default.
    column: str
    type: str


class Card(BaseModel):
    format: int = FORMAT
    created: datetime = Field(default_factory=lambda: datetime.now(UTC))
    version: int | None = None  # As first pushed. A rollback serves the same card under a higher number.
    run: int | None = None
    fingerprint: str = ""
    inputs: list[Input]
    label: str
    classes: list[str]
    model: ModelSpec
    spec: dict[str, Any] = {}
    metrics: dict[str, float] = {}
    notes: list[str] = []  # On the coefficients.
    files: dict[str, int] = {}  # The digest and size of each file of the data.
    refitted: bool = False  # To the test rows too. `metrics` and the ids below are then those of the evaluated model.
    # Names of arrays of row and group ids, in the output folder's baselines.
    trained_on: list[str] = []
    tested_on: list[str] = []


@dataclass(frozen=True)
class StoredModel[P: AnyPath]:
    path: P

    @cached_property
    def card(self) -> Card:
        card = self._read(Card, CARD)
        if card.format > FORMAT:
            raise InputError(f"{self.path} has format {card.format}, which needs a newer tfx-linear.")
        return card

    @cached_property
    def encoding(self) -> "Encoding":
        from tfx_linear.features.encoding import Encoding  # Late, because the terms load the parsers.

        return self._read(Encoding, ENCODING)

    @cached_property
    def interval(self) -> "PredictionInterval | None":
        if not self.card.model.interval:
            return None
        from tfx_linear.models.intervals.interval import PredictionInterval  # Late, because it loads SciPy.

        return self._read(PredictionInterval, INTERVAL)

    @property
    def evaluated(self) -> "StoredModel":
        """The model that has not seen its test rows, and so can be judged on them. Only NumPy scores it."""
        return StoredModel(self.path / EVALUATED) if self.card.refitted else self

    def verified(self) -> Self:
        """Once all its files are known to be those that were stored."""
        _ = self.card  # A newer format is named as such.
        if isinstance(self.path, RemotePath) and not is_finished(self.path):  # Its list may be deleted already.
            raise self.damaged(GRAPH)
        if name := damaged_file(self.path):
            raise self.damaged(name)
        return self

    def coefficients(self) -> pa.Table:
        try:
            content = (self.path / COEFFICIENTS).read_bytes()
            return pq.ParquetFile(pa.BufferReader(content), page_checksum_verification=True).read()
        except (OSError, ValueError):
            raise self.damaged(COEFFICIENTS) from None

    def _read[T: BaseModel](self, kind: type[T], name: Path) -> T:
        try:
            return kind.model_validate_json((self.path / name).read_bytes())
        except (OSError, ValidationError):
            raise self.damaged(name) from None

    def damaged(self, name: Path) -> InputError:
        return InputError(f"{self.path} is not a whole tfx-linear model: {name} is missing or damaged.")


def live_model(spec: Spec) -> StoredModel | None:
    known = _versions(spec)
    return StoredModel(known[max(known)]).verified() if known else None


def pushed_model(spec: Spec, version: int | None = None) -> StoredModel:
    """That version, or else the live one."""
    if not (known := _versions(spec)):
        raise InputError(f"No model has been pushed to {Output.of(spec).push_path} yet. `tfx-linear run` pushes one.")
    return chosen_version(known, version)


def chosen_version(known: Mapping[int, AnyPath], version: int | None) -> StoredModel:
    version = max(known) if version is None else version
    require_version(known, version)
    return StoredModel(known[version]).verified()


def _versions(spec: Spec) -> dict[int, AnyPath]:
    output = Output.of(spec)
    output.check_ownership()
    return output.versions.all()


def model_of_run(spec: Spec, run: int) -> StoredModel:
    """Pushed or not."""
    output = Output.of(spec)
    output.check_ownership()
    record = next((record for record in output.records() if record.run == run), None)
    if record is None:
        raise InputError(f"There is no run {run}. `tfx-linear history` lists the runs.")
    if path := output.model(record):
        return StoredModel(path).verified()
    if not record.metrics:
        raise InputError(f"Run {run} ended before it had a model.")
    raise InputError(f"The model of run {run} is no longer kept. `tfx-linear run --no-push` makes one again.")


def require_version(known: Collection[int], version: int) -> None:
    if version not in known:
        raise InputError(f"There is no version {version}. The latest are {', '.join(map(str, list(known)[-10:]))}.")


def input_names(columns: Iterable[str]) -> list[str]:
    """Lower snake case, legal and unique. A column that is already named so keeps its name."""
    columns = list(columns)
    taken = {column for column in columns if _snake_case(column) == column}
    names = []
    for column in columns:
        name = stem = _snake_case(column)
        copy = 1
        while name != column and name in taken:
            copy += 1
            name = f"{stem}_{copy}"
        taken.add(name)
        names.append(name)
    return names


def _snake_case(header: str) -> str:
    plain = "".join(letter for letter in unicodedata.normalize("NFKD", header) if not unicodedata.combining(letter))
    parted = re.sub(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", "_", plain).lower()
    # TensorFlow's names are ASCII, so any other letter becomes its code point.
    spelled = re.sub(r"[^\W\x00-\x7f]", lambda letter: f"_u{ord(letter[0]):04x}_", parted)
    name = "_".join(re.findall("[a-z0-9]+", spelled)) or "column"
    return f"x_{name}" if name[0].isdigit() or keyword.iskeyword(name) or name == "self" else name
