import numpy as np
import pytest
from made_up_models import MadeUpModel
from scipy import stats

from tfx_linear.checks.evaluation.findings import Evaluation
from tfx_linear.checks.metrics.mean import Mean
from tfx_linear.checks.verdict.comparison import Comparison
from tfx_linear.features.encoding import Encoding
from tfx_linear.serving.card import Card


def compare(excess, baseline=0.5):
    ones = np.ones(len(excess))
    return Comparison("loss", Mean.of(baseline * ones, ones), Mean.of(excess, ones), least_tolerance=0.00138)


@pytest.mark.parametrize("seed", range(20))
def test_the_comparison_is_a_one_sided_paired_t_test(seed):
    excess = np.random.default_rng(seed).normal(0.08, 0.3, 40)
    assert compare(excess).is_worse == (stats.ttest_1samp(excess, 0, alternative="greater").pvalue < 0.05)


def test_a_difference_within_the_tolerance_is_a_tie_and_few_rows_are_said_to_be_few():
    noise = np.random.default_rng(0).normal(0, 0.01, 100_000)
    assert "ties" in str(compare(noise + 0.004))
    assert "worse" in str(compare(noise + 0.006))
    assert "better" in str(compare(noise - 0.006))
    assert "too few" in str(compare(noise[:10]))
    assert not compare(np.array([5.0])).is_worse


def objection(excess, rows, score, width=0.05):
    candidate = Evaluation.model_construct(metrics={"auc": score}, intervals={"auc": (score - width, score + width)})
    live = MadeUpModel(None, Card.model_construct(metrics={"auc": 0.85}), Encoding.model_construct(rows=4000))
    return compare(excess).objection(candidate, rows, live, on_reference=lambda: None)


def test_without_evidence_the_live_model_stays_unless_data_and_score_are_as_they_were():
    few = np.random.default_rng(0).normal(0, 0.2, 12)
    assert objection(few, 4000, 0.84) is None
    assert "learned from 48 rows, where the live one had 4,000" in objection(few, 48, 0.9)
    assert "learned from 48 rows" in objection(few - 0.3, 48, 0.9)
    assert "auc is 0.600, and the live one had 0.850" in objection(few, 4000, 0.6)
    assert "trained on all the test rows" in objection(few[:0], 4000, 0.6)


def test_a_model_of_fewer_rows_passes_once_it_is_shown_to_be_as_good():
    noise = np.random.default_rng(0).normal(0, 0.1, 5000)
    assert objection(noise, 1000, 0.85) is None
    assert "does not show" in objection(noise[:60], 1000, 0.85)
