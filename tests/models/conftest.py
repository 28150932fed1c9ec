import pytest
from threadpoolctl import threadpool_limits

from tfx_linear.models.design import blocks
from tfx_linear.models.solvers import plan


@pytest.fixture(scope="module", autouse=True)
def references_in_one_thread():
    """Idle BLAS threads spin, on the cores that other tests need."""
    with threadpool_limits(1):
        yield


@pytest.fixture
def small_blocks(monkeypatch):
    """So that a test has many."""
    monkeypatch.setattr(blocks, "BLOCK_BYTES", 2**19)


@pytest.fixture
def methods_for_many_words(monkeypatch):
    """On any size, since the references are too slow for the sizes at which they are chosen."""
    monkeypatch.setattr(plan, "uses_primal_dual", lambda objective: objective.loss.has_margin)
    monkeypatch.setattr(plan, "uses_quasi_newton", lambda _, is_rough: True)
    monkeypatch.setattr(plan, "ends_by_duality_gap", plan.has_duality_gap)
