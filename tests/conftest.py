import gc
import os
from pathlib import Path

import pytest

# Before NumPy loads. BLAS's threads spin while they wait, and xdist has a process for each core already.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


@pytest.fixture(scope="session")
def reference_data():
    folder = os.environ.get("TFX_LINEAR_REFERENCE_DATA")
    if not folder:
        pytest.skip("TFX_LINEAR_REFERENCE_DATA is not set")
    return Path(folder).resolve()


def pytest_collection():
    """The tests import millions of objects that live to the end, and each search for garbage would visit them all."""
    gc.disable()


def pytest_collection_finish():
    gc.freeze()
    gc.enable()
