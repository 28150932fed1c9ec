import subprocess
import sys

import numpy as np
import pytest
from models.cases import KINDS, from_arrays, random_case

from tfx_linear.spec.errors import InputError


@pytest.mark.parametrize("kind", KINDS)
def test_a_weight_is_a_repeated_row(kind):
    case = random_case(kind, levels=())
    counts = np.random.default_rng(0).integers(0, 3, 200)
    repeated = from_arrays(kind, np.repeat(case.rows.dense, counts, axis=0), np.repeat(case.rows.label, counts))
    assert case.with_rows(weight=counts * 1.0).fit().objective == pytest.approx(repeated.fit().objective, rel=1e-6)


def test_class_weights_multiply_row_weights():
    case = random_case("softmax", weighted=True)
    label = case.rows.label.astype(int)
    totals = np.bincount(label, case.rows.weight)
    for asked, factors in (("balanced", totals.sum() / 3 / totals), ({"bee": 5}, np.array([1, 5, 1]))):
        fit = case.fit(class_weight=asked)
        assert fit.class_weights == pytest.approx(factors)
        assert fit.objective == pytest.approx(case.with_rows(weight=case.rows.weight * factors[label]).fit().objective)
    with pytest.raises(InputError, match='^model.class_weight: .* Did you mean "bee"'):
        case.fit(class_weight={"bees": 2})


@pytest.mark.parametrize("kind", ["linear", "logistic", "softmax"])
def test_what_a_fit_reports(kind):
    case, seen = random_case(kind, weighted=True), []
    fit = case.fit(test=case.rows, on_progress=seen.append)
    np.testing.assert_allclose(fit.term_means, np.average(case.matrix, axis=0, weights=case.rows.weight), atol=1e-12)
    assert [progress.step for progress in seen] == list(range(1, fit.iterations + 1))
    assert seen[-1].objective == fit.curve[-1]["objective"] == fit.objective
    assert fit.curve[-1]["train_score"] == pytest.approx(fit.curve[-1]["test_score"])


def test_rows_without_weight_are_no_rows():
    with pytest.raises(InputError, match="no training row"):
        random_case("linear").with_rows(weight=np.zeros(200)).fit()


def test_the_package_loads_no_tensorflow():
    code = "import sys; import tfx_linear.models.distributed.gpu; print('tensorflow' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"
