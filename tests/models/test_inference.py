import numpy as np
import pytest
import statsmodels.api as sm
from models.cases import flat, from_arrays, random_case


def errors(fit):
    return np.sqrt(np.diag(fit.inference.covariance))


@pytest.mark.parametrize(("rows", "levels"), [(300, (3, 4)), (40_000, (3, 100))], ids=["small", "large"])
@pytest.mark.parametrize("kind", ["linear", "logistic"])
def test_matches_statsmodels_with_the_terms_that_r_keeps(kind, rows, levels):
    case = random_case(kind, rows=rows, levels=levels, weighted=True, signal=0.3)
    dense = case.rows.dense * [100, 1, 0, 0, 0] + [0, 500, 0, 2, 0]
    dense[:, 2] = case.rows.categories[:, 0] == 2  # It makes term 7 redundant. Term 3 is constant, and 4 never active.
    case = case.with_rows(dense=dense)
    fit = case.fit(l2=0, inference=True)
    assert (fit.inference.dropped, fit.inference.references) == ([3, 7], [5, 9])

    kept = np.setdiff1d(np.arange(1 + case.terms.count), 1 + np.array([3, 4, 5, 7, 8, 9, case.terms.count - 1]))
    matrix = np.column_stack([np.ones(rows), case.matrix])[:, kept]
    if kind == "linear":
        expected = sm.WLS(case.rows.label, matrix, case.rows.weight).fit()
    else:
        expected = sm.GLM(case.rows.label, matrix, sm.families.Binomial(), var_weights=case.rows.weight).fit(tol=1e-12)
    assert fit.inference.degrees_of_freedom == (expected.df_resid if kind == "linear" else None)
    np.testing.assert_allclose(flat(fit.weights)[kept, 0], expected.params, rtol=1e-6, atol=1e-9)
    np.testing.assert_allclose(errors(fit)[kept], expected.bse, rtol=1e-6)
    assert not np.delete(flat(fit.weights), kept).any() and not np.delete(errors(fit), kept).any()


@pytest.mark.parametrize("name", ["Norris", "Longley"])
def test_matches_nist(name, reference_data):
    lines = (reference_data / "nist" / f"{name}.dat").read_text().splitlines()
    table = np.loadtxt(lines[60:])
    certified = np.array([line.split()[1:] for line in lines[30 : 30 + table.shape[1]]], float)
    fit = from_arrays("linear", table[:, 1:], table[:, 0]).fit(l2=0, inference=True)
    np.testing.assert_allclose(np.column_stack([flat(fit.weights), errors(fit)]), certified, rtol=1e-8)


@pytest.mark.parametrize(
    ("case", "options", "reason"),
    [
        ({"kind": "linear"}, {"l2": 0.01}, "penalty"),
        ({"kind": "linear"}, {"l1": 0.01}, "penalty"),
        ({"kind": "softmax"}, {}, "linear and logistic"),
        ({"kind": "logistic"}, {"class_weight": "balanced"}, "class weights"),
        ({"kind": "linear"}, {"train": {"solver": "sgd", "steps": 3}}, "not converged"),
        ({"kind": "linear", "rows": 8}, {}, "no more rows than terms"),
        ({"kind": "linear", "rows": 9000, "levels": (3000,)}, {}, "too many"),
    ],
)
def test_invalid_figures_are_left_out_with_the_reason(case, options, reason):
    fit = random_case(**case, signal=0.3).fit(**{"l2": 0, **options}, inference=True)
    assert fit.inference is None and reason in fit.no_inference_reason


def test_a_category_with_one_class_has_no_finite_estimate():
    case = random_case("logistic", signal=0.3)
    fit = case.with_rows(label=case.rows.label * (case.rows.categories[:, 0] != 1)).fit(l2=0, inference=True)
    assert fit.converged and fit.inference.unbounded == [1 + case.rows.dense.shape[1] + 1]
    assert case.fit(l2=0, inference=True).inference.unbounded == []
