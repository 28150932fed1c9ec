import numpy as np
import pytest
from harness.work import Work
from speed.fits.ours import time_fit
from speed.fits.problems import PROBLEMS, objective
from speed.peers.solvers import solvers


@pytest.mark.parametrize(
    ("name", "peer", "scale"),
    [
        ("logistic", "newton-cholesky", 0.003),
        ("linear", "lsqr", 0.003),
        ("softmax-26", "newton-cg on dense64", 0.02),
    ],
)
def test_both_sides_solve_the_same_problem(name, peer, scale, tmp_path):
    problem = PROBLEMS[name]
    data = dict(np.load(problem.file(Work(tmp_path, scale))))
    (solver,) = (solver for solver in solvers(problem, data) if peer in solver.name)
    theirs = solver.make(1e-6).fit(solver.features(data), data["label"])
    reached = objective(problem, data, np.atleast_2d(theirs.coef_).T, theirs.intercept_)
    assert time_fit(problem, data, problem.l2)["objective"] == pytest.approx(reached, rel=10 * problem.tolerance)
