"""The Evaluator's work on Beam's workers, which need TensorFlow for it, but not TFX."""

from collections import Counter
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from tfx_linear.checks.evaluation.scoring import Scoring
from tfx_linear.checks.metrics.sums import Sums
from tfx_linear.data.schema.layout import Split
from tfx_linear.data.shards import Part
from tfx_linear.serving.model import Model
from tfx_linear.serving.predictions import Predictions
from tfx_linear.serving.saved_model.scorer import shared_scorer
from tfx_linear.spec import InputError

MAX_SLICES = 1000


@dataclass(frozen=True)
class BoundedSums:
    """Refuses a column of too many slices as soon as they show, which saves a job to count them."""

    sums: Sums

    def __add__(self, other: "BoundedSums") -> "BoundedSums":
        sums = self.sums + other.sums
        for column, count in Counter(key[0] for key in sums if isinstance(key, tuple)).items():
            _check_slices(column, count)
        return BoundedSums(sums)


def score_part(scoring: Scoring, job: tuple[Split, Part]) -> BoundedSums:
    split, part = job
    rows = part.rows()
    for column in scoring.slices if split == "test" else ():
        _check_slices(column, len(pc.unique(rows[column])))
    return BoundedSums(scoring(split, rows, part.ids()))


def served(path: Path, batch: pa.RecordBatch) -> Predictions:
    return shared_scorer(path)(batch)


def computed(path: Path, created: datetime, batch: pa.RecordBatch) -> Predictions:
    return _shared_model(path, created)(batch)


@lru_cache(maxsize=1)
def _shared_model(path: Path, _created: datetime) -> Model:
    return Model.load(path)


def _check_slices(column: str, count: int) -> None:
    if count > MAX_SLICES:
        raise InputError(f'evaluate.slices: "{column}" has more than {MAX_SLICES:,} values')
