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
    # What the commands import late.
    "tfx_linear.pipeline.graph",
    "tfx_linear.models.fitting",
    "tfx_linear.pipeline.commands.compare",
    "tfx_linear.pipeline.commands.export",
    "tfx_linear.pipeline.commands.predict",
]

gc.disable()
for name in MODULES:
    import_module(name)
gc.freeze()
gc.set_threshold(50_000)  # As in `conftest.py`.
gc.enable()
