import numpy as np
import pytest
from models.cases import from_arrays, random_case

from tfx_linear.components.trainer.notices import fit_notices
from tfx_linear.models import family_of


def notices(case, mean_weight=1, clustered=False, **keys):
    names = [f"x{term}" for term in range(case.terms.count)]
    fit = case.fit(inference=True, clustered=clustered, **keys)
    return " ".join(fit_notices(fit, family_of(case.model(**keys)), names, mean_weight))


def policies(seed, rows, rate, shape=None, weight=1):
    """With a `shape`, each row's rate has a gamma factor of its own, which makes the counts negative binomial."""
    random = np.random.default_rng(seed)
    dense, years = random.normal(size=(rows, 3)), random.uniform(0.003, 1, rows)
    mean = rate * years * np.exp(0.4 * dense[:, 0]) * (random.gamma(shape, 1 / shape, rows) if shape else 1)
    return from_arrays("poisson", dense, random.poisson(mean) / years, weight * years)


@pytest.mark.parametrize(("rows", "rate"), [(40, 5), (1000, 0.05), (5000, 300)])
def test_true_poisson_rows_raise_no_alarm(rows, rate):
    for seed in range(10):
        assert not notices(policies(seed, rows, rate), l2=0)
    assert not notices(policies(0, rows, rate, weight=50), mean_weight=50, l2=1e-4)


@pytest.mark.parametrize(
    ("keys", "advice"),
    [
        ({"l2": 0}, "too small: set model.errors to robust"),
        ({"l2": 0, "errors": "robust"}, "The robust standard errors allow for it"),
        ({"l2": "auto"}, "model.errors: robust, and a fit with no penalty, curves or pairs"),
    ],
)
def test_overdispersion_is_named_with_the_way_out(keys, advice):
    found = notices(policies(0, 1000, 5, shape=2), **keys)
    assert found.startswith("overdispersion") and advice in found


def test_a_category_without_claims_is_named_in_words_for_counts():
    case = random_case("poisson")
    found = notices(case.with_rows(label=case.rows.label * (case.rows.categories[:, 0] != 1)), l2=0)
    assert "the label is 0 in all rows" in found and found.endswith('"x6"') and "class" not in found


def test_robust_errors_that_are_missing_or_rest_on_few_groups_are_named():
    case = random_case("linear", groups=8)
    assert "set model.l2 and model.l1 to 0" in notices(case, l2=0.1, errors="robust")
    assert "only 8 groups" in notices(case, clustered=True, l2=0, errors="robust")
