import numpy as np
import pytest
from models.cases import flat, random_case

from tfx_linear.models.design import dataset, working_set

each_hinge = pytest.mark.parametrize("kind", ["hinge", "squared_hinge", "hinge_of_three"])


@each_hinge
@pytest.mark.parametrize("least_cells", [1, 10_000, 10**9], ids=["apart", "some joined", "all joined"])
def test_a_step_on_the_unsettled_rows_is_the_step_on_all(kind, least_cells, small_blocks, monkeypatch):
    monkeypatch.setattr(working_set, "_LEAST_CELLS", least_cells)
    monkeypatch.setattr(dataset, "_MOST_IN_WORKING_SET", 1)
    case, random = random_case(kind, rows=12_000, words=50, weighted=True, signal=3), np.random.default_rng(0)
    fitted = case.fit(l2=1e-3).weights
    with case.as_the_solvers_see_it(1e-3, 0) as objective:
        data, ones, weights = objective.data, np.ones(objective.outputs), objective.data.scaling.to_centred(fitted)
        moved = weights + random.uniform(-0.002, 0.002, weights.shape)

        def step(shrinks):
            objective.total("anchor_duals", weights, True, ones, np.zeros((5, 1)))
            if shrinks:
                data.shrink("unsettled_rows", weights, 0.1 * ones, objective.settings)
            (share,) = data.total("moments", objective.settings)[0][0]
            (change,) = objective.total("move_duals", moved, ones, (1, 0, 0))
            data.unshrink()
            return share, change, np.concatenate(data.copy_duals()[0])

        (share, change, duals), (whole, expected_change, expected_duals) = step(True), step(False)
    assert len(data.store.lengths) > 3 and share < 0.9 * whole and np.count_nonzero(duals) > 500
    np.testing.assert_allclose(duals, expected_duals, rtol=0, atol=1e-12)
    np.testing.assert_allclose(change, expected_change, rtol=0, atol=1e-12)


@each_hinge
def test_a_fit_ends_where_it_would_on_all_rows(kind, monkeypatch):
    case = random_case(kind, rows=2000, words=1100, signal=3)
    monkeypatch.setattr(dataset, "_MOST_IN_WORKING_SET", 1)
    shrunk = case.fit(l2=1e-3)
    monkeypatch.setattr(dataset, "_MOST_IN_WORKING_SET", -1)
    whole = case.fit(l2=1e-3)
    assert shrunk.converged and shrunk.method == "primal-dual"
    assert not np.array_equal(flat(shrunk.weights), flat(whole.weights)), "no round had a working set"
    assert shrunk.objective == pytest.approx(whole.objective, rel=1e-4)
