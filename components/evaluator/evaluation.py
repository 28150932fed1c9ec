"""What an evaluation found, as the pusher and the report read it."""

from pathlib import Path

from pydantic import BaseModel, ConfigDict

EVALUATION_FILE = "evaluation.json"


class Slice(BaseModel):
    column: str
    value: str | float | None
    rows: int
    metrics: dict[str, float]


class Evaluation(BaseModel):
    model_config = ConfigDict(ser_json_inf_nan="constants")

    reasons: list[str]  # To reject the model.
    comparison: str = ""  # With the live model.
    metrics: dict[str, float]
    intervals: dict[str, tuple[float, float]]
    train_metrics: dict[str, float]  # On a sample.
    live_metrics: dict[str, float]
    constant_metrics: dict[str, float]
    slices: list[Slice]
    leak: str | None = None  # A warning that some columns give the label away.
    confusion: list[list[float]]
    ranking: dict[str, list[float]]  # Of two classes: `scores`, rising, with the `positive` and `negative` weight.
    # "train" and "test" hold `label`, `scores`, and `x` if the features are one or two numbers.
    # "mistakes" holds `image`, `label` and `prediction`.
    samples: dict[str, dict[str, list]]

    @classmethod
    def read(cls, folder: Path) -> "Evaluation":
        return cls.model_validate_json((folder / EVALUATION_FILE).read_bytes())
