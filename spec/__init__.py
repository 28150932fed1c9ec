"""The YAML's keys, defaults and error messages."""

from tfx_linear.spec.errors import FitFailed, InputError, InvalidData, OutputBusy, UserError, WorkerLost, did_you_mean
from tfx_linear.spec.keys import (
    CsvSpec,
    DataSpec,
    EvaluateSpec,
    FeaturesSpec,
    KernelSpec,
    ModelSpec,
    PushSpec,
    Spec,
    SplitSpec,
    TrainSpec,
    ValidateSpec,
)
from tfx_linear.spec.load import SpecSource, load_document, load_spec

__all__ = [
    "CsvSpec",
    "DataSpec",
    "EvaluateSpec",
    "FeaturesSpec",
    "FitFailed",
    "InputError",
    "InvalidData",
    "KernelSpec",
    "ModelSpec",
    "OutputBusy",
    "PushSpec",
    "Spec",
    "SpecSource",
    "SplitSpec",
    "TrainSpec",
    "UserError",
    "ValidateSpec",
    "WorkerLost",
    "did_you_mean",
    "load_document",
    "load_spec",
]
