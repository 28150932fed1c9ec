"""The TFX components, each usable in anyone's pipeline."""

from tfx_linear.components.data_gate.component import DataGate
from tfx_linear.components.evaluator.component import LinearEvaluator
from tfx_linear.components.example_gen import TableExampleGen
from tfx_linear.components.live_model import LiveModelResolver
from tfx_linear.components.pusher import AtomicPusher
from tfx_linear.components.statistics import TableStatisticsGen
from tfx_linear.components.trainer.component import LinearTrainer
from tfx_linear.components.trainer.refit import LinearRefitter
from tfx_linear.components.transform import FeatureTransform
from tfx_linear.models.distributed.gpu import prepare_gpus

# On import, because any step before the trainer may run TensorFlow's first op, a stock one too.
prepare_gpus()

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
