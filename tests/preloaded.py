"""What the fork server of `forking.py` imports: what every command starts with, and then the slow libraries.

No import here may run an op, because TensorFlow's threads do not survive a fork.
"""

import gc
from importlib import import_module

MODULES = [
    "tfx_linear.pipeline.cli",
    "tfx.orchestration.local.local_dag_runner",
    "tfx.orchestration.beam.beam_dag_runner",
    "tensorflow_data_validation",
    "tensorflow_model_analysis",
    "tensorflow_transform",
    "setuptools",
]

gc.disable()
for name in MODULES:
    import_module(name)
gc.freeze()
gc.enable()
