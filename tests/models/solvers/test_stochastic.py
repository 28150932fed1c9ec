import numpy as np
import pytest
from models.cases import flat, from_arrays, random_case
from sklearn.datasets import load_iris

from tfx_linear.spec.errors import FitFailed


@pytest.fixture(scope="module")
def setosa():
    features, species = load_iris(return_X_y=True)
    return from_arrays("hinge", features[:, [0, 3]], species == 0)


def test_sgd_one_row_at_a_time_is_the_textbook_loop():
    case, seen = random_case("linear", rows=17, dense=1, levels=(2,), words=4, weighted=True), []
    case = case.with_rows(dense=case.rows.dense + 3)
    matrix, expected = np.column_stack([np.ones(17), case.matrix]), np.zeros(9)
    for row in list(range(17)) * 3:
        error = (matrix[row] @ expected - case.rows.label[row]) * case.rows.weight[row] / case.rows.weight.mean()
        expected -= 0.01 * (error * matrix[row] + 0.1 * np.r_[0, expected[1:]])
    train = {"solver": "sgd", "batch_size": 1, "epochs": 3, "shuffle": False, "log_every": 20}
    fit = case.fit(train, l2=0.1, on_progress=seen.append)
    np.testing.assert_allclose(flat(fit.weights)[:, 0], expected, atol=1e-12)
    assert [(progress.step, progress.total) for progress in seen] == [(20, 51), (40, 51), (51, 51)]
    assert not fit.converged and not fit.stopped_early


@pytest.mark.parametrize("dense", [2, 300, 900], ids=["all batches at once", "a few at once", "a pass for each"])
def test_batches_of_any_width_follow_the_textbook_loop_and_end_short(dense):
    case = random_case("linear", rows=530, dense=dense, levels=(3,), weighted=True)
    case = case.with_rows(dense=case.rows.dense + 9, label=case.rows.label + 50)
    matrix, shares = np.column_stack([np.ones(530), case.matrix]), case.rows.weight / case.rows.weight.mean()
    expected = np.zeros(matrix.shape[1])
    for rows in np.split(np.arange(530), range(50, 530, 50)) * 2:
        errors = (matrix[rows] @ expected - case.rows.label[rows]) * shares[rows]
        expected -= 1e-6 * (errors @ matrix[rows] / len(rows) + 0.1 * np.r_[0, expected[1:]])
    fit = case.fit({"solver": "sgd", "batch_size": 50, "epochs": 2, "shuffle": False, "learning_rate": 1e-6}, l2=0.1)
    np.testing.assert_allclose(flat(fit.weights)[:, 0], expected, rtol=1e-9)


def test_adam_is_the_published_rule():
    case = random_case("linear")
    matrix = np.column_stack([np.ones(200), case.matrix])
    weights, mean, square = np.zeros((3, 15))
    for step in range(1, 31):
        gradient = matrix.T @ (matrix @ weights - case.rows.label) / 200
        mean, square = 0.9 * mean + 0.1 * gradient, 0.999 * square + 0.001 * gradient**2
        weights = weights - 0.001 * mean / (1 - 0.9**step) / (np.sqrt(square / (1 - 0.999**step)) + 1e-8)
    fit = case.fit({"solver": "adam", "batch_size": "all", "steps": 30}, l2=0)
    np.testing.assert_allclose(flat(fit.weights)[:, 0], weights, atol=1e-12)


def test_the_iris_svm(setosa):
    assert setosa.fit(l2=0.02).objective == pytest.approx(0.090458, abs=5e-7)
    seen = []
    fit = setosa.fit(
        {"solver": "sgd", "batch_size": 50, "steps": 2000, "init": "normal"}, l2=0.02, on_progress=seen.append
    )
    assert fit.curve[-1]["train_score"] == pytest.approx(1)
    assert seen[-1].weights == pytest.approx([*fit.weights.coefficients[:, 0], *fit.weights.intercept])


def test_stop_below_stops_at_the_first_such_step(setosa):
    train = {"solver": "adam", "batch_size": "all", "learning_rate": 0.01}
    fit = setosa.fit({**train, "stop_below": 0.3})
    assert fit.stopped_early and fit.objective < 0.3 <= setosa.fit({**train, "steps": fit.iterations - 1}).objective


def test_sgd_that_reaches_the_optimum_says_so_and_has_the_zeros_of_l1():
    case = random_case("linear", levels=())
    fit, exact = (
        case.fit({"solver": "sgd", "batch_size": "all", "learning_rate": 0.5, "steps": 60}, l1=0.3),
        case.fit(l1=0.3),
    )
    assert fit.converged and not exact.weights.coefficients.all()
    assert np.array_equal(fit.weights.coefficients == 0, exact.weights.coefficients == 0)


@pytest.mark.parametrize("kind", ["linear", "logistic"])
def test_divergence_blames_the_learning_rate(kind):
    with pytest.raises(FitFailed, match="^train.learning_rate: the fit diverged"):
        random_case(kind).fit({"solver": "sgd", "learning_rate": 1000, "steps": 100})


@pytest.mark.parametrize(("init", "spread"), [("normal", 1), ("truncated_normal", 0.088)])
def test_random_starts_leave_unused_terms_at_zero(init, spread):
    case = random_case("softmax", dense=100)
    weights = case.fit({"solver": "sgd", "init": init, "steps": 1, "learning_rate": 1e-9}).weights.coefficients
    assert weights[:100].std() == pytest.approx(spread, rel=0.15)
    assert not weights[[103, 108]].any()


def test_the_curve_stays_short_and_ends_at_the_last_step():
    steps = [point["step"] for point in random_case("linear").fit({"solver": "sgd", "log_every": 1}).curve]
    assert len(steps) <= 400 and steps == sorted(set(steps)) and (steps[0], steps[-1]) == (0, 1000)
    assert np.diff(steps).max() <= 8


@pytest.mark.parametrize(("more", "every"), [({}, 100), ({"stop_below": 1e-9}, 50), ({"batch_size": 20}, 50)])
def test_by_default_a_fit_of_many_batches_looks_at_all_rows_less_often(more, every):
    curve = random_case("linear").fit({"solver": "sgd", "batch_size": 1, "steps": 2000, **more}).curve
    assert [point["step"] for point in curve] == list(range(0, 2001, every))
