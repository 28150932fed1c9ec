"""The TFX components, each usable in anyone's pipeline."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from tfx_linear.models.distributed.gpu import prepare_gpus

if TYPE_CHECKING:
    from tfx_linear.components.data_gate.component import DataGate
    from tfx_linear.components.evaluator.component import LinearEvaluator
    from tfx_linear.components.example_gen import TableExampleGen
    from tfx_linear.components.live_model import LiveModelResolver
    from tfx_linear.components.pusher import AtomicPusher
    from tfx_linear.components.statistics import TableStatisticsGen
    from tfx_linear.components.trainer.component import LinearTrainer
    from tfx_linear.components.trainer.refit import LinearRefitter
    from tfx_linear.components.transform import FeatureTransform

# On import, because any step before the trainer may run TensorFlow's first op, a stock one too.
prepare_gpus()

# These load TFX when they are first used, since Beam's workers import this package too.
_LATE = {
    "DataGate": "data_gate.component",
    "LinearEvaluator": "evaluator.component",
    "TableExampleGen": "example_gen",
    "LiveModelResolver": "live_model",
    "AtomicPusher": "pusher",
    "TableStatisticsGen": "statistics",
    "LinearTrainer": "trainer.component",
    "LinearRefitter": "trainer.refit",
    "FeatureTransform": "transform",
}
__all__ = [
    "AtomicPusher",
    "DataGate",
    "FeatureTransform",
    "LinearEvaluator",
    "LinearRefitter",
    "LinearTrainer",
    "LiveModelResolver",
    "TableExampleGen",
    "TableStatisticsGen",
]


def __getattr__(name: str) -> Any:
    if name not in _LATE:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_LATE[name]}"), name)
