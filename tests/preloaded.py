"""What the fork server of `forking.py` imports: the slow libraries, and nothing of the product.

No import here may run an op, because TensorFlow's threads do not survive a fork.
"""

import gc
from importlib import import_module

LIBRARIES = [
    "tfx.orchestration.local.local_dag_runner",
    "tfx.orchestration.beam.beam_dag_runner",
    "tensorflow_data_validation",
    "tensorflow_model_analysis",
    "tensorflow_transform",
    "pydantic.main",
    "ruamel.yaml",
    "setuptools",
    "typer",
]

gc.disable()
for name in LIBRARIES:
    import_module(name)
gc.freeze()
gc.enable()
