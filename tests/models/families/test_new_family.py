"""A family that the solvers, inference and cross-validation have never heard of."""

from dataclasses import replace

import numpy as np
import pytest
import statsmodels.api as sm
from models.cases import flat, random_case
from sklearn.linear_model import PoissonRegressor
from sklearn.metrics import d2_tweedie_score, mean_poisson_deviance

from tfx_linear import models
from tfx_linear.models.arrays import math_of
from tfx_linear.models.families.losses import Loss
from tfx_linear.models.families.regression import Regression
from tfx_linear.spec.keys import ModelSpec, TrainSpec


class Poisson(Regression, name="plain counts"):
    class HalfDeviance(Loss):
        def value(self, target, score):
            math = math_of(score)
            return math.exp(score) - target + target * (math.log(math.maximum(target, 1e-300)) - score)

        def slope(self, target, score):
            return math_of(score).exp(score) - target

        def curvature(self, target, score):
            return math_of(score).exp(score)

    loss = HalfDeviance()
    has_standard_errors = True

    def link(self, mean):
        return np.log(mean)

    def mean(self, scores):
        return math_of(scores).exp(scores)


class QuasiPoisson(Poisson, name="overdispersed counts"):
    has_dispersion = True


class AnyModel(ModelSpec):
    """In place of an entry of `MODEL_TYPES`."""

    rules = staticmethod(lambda _: [])
    type: str = "plain counts"


def counts(mean=3, **shape):
    case, random = random_case("linear", **shape), np.random.default_rng(0)
    return case.with_rows(label=1.0 * random.poisson(mean * np.exp(0.3 * case.rows.label)))


def fit(case, train=None, **keys):
    train = TrainSpec(**(train or {}))
    return models.fit([case.rows], case.terms, [], AnyModel(**keys), train, inference=True, test=case.rows)


def predicted(case, found):
    return np.exp(models.row_scores(case.rows, found.weights))[:, 0]


@pytest.mark.parametrize(("name", "scale"), [("plain counts", 1.0), ("overdispersed counts", "X2")])
@pytest.mark.parametrize(("rows", "levels"), [(300, (3, 4)), (40_000, (3, 100))], ids=["small", "large"])
def test_coefficients_and_errors_match_statsmodels(name, scale, rows, levels):
    case = counts(rows=rows, levels=levels, weighted=True)
    case = case.with_rows(dense=case.rows.dense * [100, 1, 1, 1, 1] + [0, 500, 0, 0, 0])
    found = fit(case, type=name, l2=0)
    kept = np.setdiff1d(np.arange(1 + case.terms.count), 1 + np.array([5, 8, 9, case.terms.count - 1]))
    matrix = np.column_stack([np.ones(rows), case.matrix])[:, kept]
    glm = sm.GLM(case.rows.label, matrix, sm.families.Poisson(), var_weights=case.rows.weight)
    expected = glm.fit(tol=1e-9, tol_criterion="params", scale=scale)
    np.testing.assert_allclose(flat(found.weights)[kept, 0], expected.params, rtol=1e-6, atol=1e-9)
    np.testing.assert_allclose(np.sqrt(np.diag(found.inference.covariance))[kept], expected.bse, rtol=1e-6)
    assert found.inference.degrees_of_freedom == (expected.df_resid if scale == "X2" else None)
    assert found.objective == pytest.approx(expected.deviance / 2 / case.rows.weight.sum())
    d2 = d2_tweedie_score(case.rows.label, expected.mu, sample_weight=case.rows.weight, power=1)
    assert found.curve[-1]["train_score"] == pytest.approx(d2) == found.curve[-1]["test_score"]


@pytest.mark.parametrize(
    "shape",
    [{}, {"mean": 0.02, "rows": 3000}, {"mean": 1e6}, {"rows": 400, "words": 1100}, {"rows": 50_000, "signal": 2}],
    ids=["small", "rare", "huge", "words", "heavy tail"],
)
def test_a_ridge_matches_scikit_learn(shape, small_blocks):
    case = counts(**shape)
    peer = PoissonRegressor(alpha=0.01, solver="newton-cholesky", tol=1e-10).fit(case.matrix, case.rows.label)
    least = mean_poisson_deviance(case.rows.label, peer.predict(case.matrix)) / 2 + 0.005 * peer.coef_ @ peer.coef_
    found = fit(case, l2=0.01)
    assert found.converged and found.objective == pytest.approx(least, rel=1e-5)


def test_a_loss_without_a_dual_gets_l1_among_words_from_newton():
    case = counts(rows=400, words=1100)
    found = fit(case, l2=0.01, l1=0.01)
    weights, residuals = found.weights.coefficients[:, 0], predicted(case, found) - case.rows.label
    gradient = case.matrix.T @ residuals / 400 + 0.01 * weights
    shortest = np.where(weights == 0, np.maximum(np.abs(gradient) - 0.01, 0), gradient + 0.01 * np.sign(weights))
    assert found.converged and found.method == "conjugate gradients" and not weights[14:].all()
    assert (shortest @ shortest + residuals.mean() ** 2) / (2 * 0.01) <= 1e-5 * found.objective


def test_cross_validation_scores_the_deviance():
    case, held = counts(rows=1000).with_rows(time=np.arange(1000.0)), np.arange(1000) >= 800
    found = fit(case, l2="auto")
    means = predicted(case.part(held), fit(case.part(~held), l2=found.l2))
    least = min(entry["held_out_loss"] for entry in found.penalty_path)
    assert least == pytest.approx(mean_poisson_deviance(case.rows.label[held], means) / 2, rel=1e-2)


def test_the_unit_of_the_label_moves_only_the_intercept():
    case = counts()
    plain, tiny = fit(case, l2=0).weights, fit(case.with_rows(label=1e-30 * case.rows.label), l2=0).weights
    np.testing.assert_allclose(flat(replace(tiny, intercept=tiny.intercept - np.log(1e-30))), flat(plain), atol=1e-6)


def test_a_category_without_events_has_no_finite_estimate():
    case = counts()
    assert fit(case.with_rows(label=case.rows.label * (case.rows.categories[:, 0] != 1)), l2=0).inference.unbounded == [
        7
    ]


def test_sgd_reaches_the_same_optimum():
    case = counts(levels=())
    found = fit(case, {"solver": "sgd", "batch_size": "all", "learning_rate": 0.03, "steps": 300}, l2=0.01)
    assert found.converged and found.objective == pytest.approx(fit(case, l2=0.01).objective, rel=1e-5)


class Concave(Poisson, name="concave"):
    class Negated(Poisson.HalfDeviance):
        def curvature(self, target, score):
            return -super().curvature(target, score)

    loss = Negated()


def test_a_negative_curvature_is_no_sign_of_convergence():
    with pytest.raises(FloatingPointError, match="curvature is negative"):
        fit(counts(), type="concave", l2=0.01)
