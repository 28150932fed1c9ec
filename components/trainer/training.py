"""What a Model artifact holds: the SavedModel, and an account of its fit."""

from pathlib import Path
from typing import Any

from pydantic import BaseModel

SERVING_FOLDER = "Format-Serving"
TRAINING_FILE = "training.json"


class Training(BaseModel):
    solver: str
    objective: float
    converged: bool
    iterations: int
    l2: float
    seconds: float
    device: str
    workers: int
    resumed_from: int
    stopped_early: bool
    class_weights: list[float]
    curve: list[dict[str, Any]]  # step, objective, train_score, test_score
    penalty_path: list[dict[str, Any]]  # l2, held_out_loss
    notices: list[str]

    @classmethod
    def read(cls, model: Path) -> "Training":
        return cls.model_validate_json((model / TRAINING_FILE).read_bytes())

    def summary(self) -> dict[str, Any]:
        return self.model_dump(exclude={"solver", "class_weights", "curve", "penalty_path", "notices"})
