import gc
import os
from pathlib import Path

import pytest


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
