from collections import Counter

import pytest

from tfx_linear.models import intake
from tfx_linear.models.data import Data


@pytest.fixture
def passes(monkeypatch):
    """Counts them by name and stride, with blocks small enough for a test to have many."""
    counts, total = Counter(), Data.total

    def counting(data, name, *arguments, **options):
        counts[name, data.stride] += 1
        return total(data, name, *arguments, **options)

    monkeypatch.setattr(Data, "total", counting)
    monkeypatch.setattr(intake, "BLOCK_BYTES", 2**19)
    return counts
