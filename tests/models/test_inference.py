import numpy as np
import pytest
import statsmodels.api as sm
from models.cases import LOG_LINKS, flat, from_arrays, random_case

from tfx_linear.models import sandwich
from tfx_linear.models.solvers import plan

PEERS = {
    "logistic": sm.families.Binomial(),
    "poisson": sm.families.Poisson(),
    "gamma": sm.families.Gamma(sm.families.links.Log()),
    "tweedie": sm.families.Tweedie(var_power=1.5),
}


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
        ({"kind": "softmax"}, {}, "tweedie and logistic"),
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


def by_statsmodels(case, fit, **options):
    """Of the terms that the fit has kept."""
    kept = np.flatnonzero(errors(fit))
    matrix, rows = np.column_stack([np.ones(len(case.rows)), case.matrix])[:, kept], case.rows
    if case.kind == "linear":
        return kept, sm.WLS(rows.label, matrix, rows.weight).fit(**options)
    glm = sm.GLM(rows.label, matrix, PEERS[case.kind], var_weights=rows.weight)
    return kept, glm.fit(tol=1e-9, tol_criterion="params", **options)


SHAPES = {
    "small": {"rows": 300},
    "dense": {"levels": ()},
    "words": {"rows": 400, "words": 12},
    "large": {"rows": 12_000, "levels": (3, 20), "dense": 2},
}


@pytest.mark.filterwarnings("ignore:cov_type not fully supported")
@pytest.mark.parametrize("shape", SHAPES.values(), ids=SHAPES)
@pytest.mark.parametrize("kind", ["linear", *PEERS])
def test_each_kind_of_error_matches_statsmodels(kind, shape, small_blocks, monkeypatch):
    monkeypatch.setattr(sandwich, "MOST_CELLS", 30_000)
    monkeypatch.setattr(plan, "SMALL_CELLS", 100_000)
    case = random_case(kind, **shape, weighted=True, signal=0.3)
    group = np.random.default_rng(0).integers(0, len(case.rows) // 5, len(case.rows))
    case = case.with_rows(dense=case.rows.dense + 500, group=group, time=np.zeros(len(group)))
    for ours, theirs in [
        ({"clustered": True}, {}),
        ({"errors": "robust"}, {"cov_type": "HC0"}),
        ({"errors": "robust", "clustered": True}, {"cov_type": "cluster", "cov_kwds": {"groups": group}}),
    ]:
        fit = case.fit(l2=0, inference=True, **ours)
        kept, expected = by_statsmodels(case, fit, **theirs)
        assert len(kept) == 1 + np.count_nonzero(case.matrix.any(axis=0)) - case.rows.categories.shape[1]
        np.testing.assert_allclose(flat(fit.weights)[kept, 0], expected.params, rtol=1e-5, atol=1e-6)
        np.testing.assert_allclose(errors(fit)[kept], expected.bse, rtol=1e-5)
    assert fit.inference.clusters == len(set(group)) == fit.inference.degrees_of_freedom + 1


def test_one_group_gives_no_clustered_errors():
    case = random_case("linear").with_rows(group=np.zeros(200, np.uint64))
    assert "two groups" in case.fit(l2=0, errors="robust", inference=True, clustered=True).no_inference_reason


@pytest.mark.parametrize("kind", LOG_LINKS)
def test_only_counts_have_their_dispersion_measured(kind):
    case = random_case(kind, weighted=True)
    fit = case.fit(l2=0, inference=True)
    if kind != "poisson":
        assert fit.dispersion is None
        return
    expected = by_statsmodels(case, fit)[1]
    assert fit.dispersion.estimate == pytest.approx(expected.pearson_chi2 / expected.df_resid)
