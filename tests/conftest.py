import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def reference_data():
    folder = os.environ.get("TFX_LINEAR_REFERENCE_DATA")
    if not folder:
        pytest.skip("TFX_LINEAR_REFERENCE_DATA is not set")
    return Path(folder).resolve()
