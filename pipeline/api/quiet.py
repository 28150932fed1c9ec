"""TensorFlow in the caller's own process."""

import os
import sys
from importlib import import_module

LOG_LEVEL = "TF_CPP_MIN_LOG_LEVEL"


def load_tensorflow() -> None:
    """Without its warning at each fit that oneDNN has no float64. It reads the level once, as it loads."""
    if "tensorflow" not in sys.modules and LOG_LEVEL not in os.environ:
        os.environ[LOG_LEVEL] = "2"
        try:
            import_module("tensorflow")
        finally:
            os.environ.pop(LOG_LEVEL, None)
