"""What a Model artifact holds: the SavedModel, and an account of its fit."""

from pathlib import Path
from typing import Any

from tfx_linear.models import FitRecord

SERVING_FOLDER = "Format-Serving"
TRAINING_FILE = "training.json"


class Training(FitRecord):
    @classmethod
    def read(cls, model: Path) -> "Training":
        return cls.model_validate_json((model / TRAINING_FILE).read_bytes())

    def summary(self) -> dict[str, Any]:
        return self.model_dump(exclude={"solver", "class_weights", "curve", "penalty_path", "notices"})
