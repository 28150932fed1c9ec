"""The verdict on models of counts and amounts."""

import numpy as np
import pytest
from made_up_models import candidate, layout_of, stored

from tfx_linear.checks.verdict.decision import BaselineHistory


def policies(rows=6000):
    """The log of the yearly rate is a - 1."""
    random = np.random.default_rng(0)
    a, years = random.normal(size=rows), random.uniform(0.05, 1, rows)
    return {"a": a, "years": years, "y": 1.0 * random.poisson(years * np.exp(a - 1))}


def exposed(folder, rows, model, weights, intercept=-1, exposure="years", features=("a",)):
    layout = layout_of(rows, features=features, exposure=exposure)
    return stored(folder, rows, model, weights, intercept, layout, metrics={}, spec={})


def judged(model, rows, live=None, require=None):
    history = live and BaselineHistory(live, live.path / "none", [], {})
    return candidate(model, rows, live).judged(require or {}, history)


def test_the_headline_and_the_requirements(tmp_path):
    rows = policies()
    evaluation = judged(exposed(tmp_path, rows, "poisson", [1]), rows, require={"gini": 0.9, "deviance": 5, "d2": 0.1})
    [reason] = evaluation.reasons
    assert reason.startswith("evaluate.require.gini: must be at least 0.9")
    assert evaluation.headline().startswith("d2 0.") and ", deviance 0." in evaluation.headline()
    assert sum(one.exposure for one in evaluation.deciles) == pytest.approx(rows["years"].sum())


@pytest.mark.parametrize(
    ("live", "verdict"),
    [
        (("poisson", [1]), "ties"),
        (("poisson", [0.3]), "is better"),
        (("poisson", [1], -1.65, None), "is better"),  # It knew no exposure, and predicts the mean total.
        (("tweedie", [0.3]), "is better"),
    ],
)
def test_the_live_model_is_compared_on_the_same_rates(tmp_path, live, verdict):
    rows = policies()
    evaluation = judged(exposed(tmp_path / "new", rows, "poisson", [1]), rows, exposed(tmp_path / "old", rows, *live))
    assert evaluation.reasons == [] and verdict in evaluation.comparison
    assert ("deviance" in evaluation.live_metrics) == (live[0] == "poisson")


def test_a_model_that_forgets_the_exposure_is_not_pushed_over_one_that_has_it(tmp_path):
    rows = policies()
    model, live = exposed(tmp_path / "new", rows, "poisson", [1], -1.65, None), exposed(tmp_path, rows, "poisson", [1])
    assert 'per unit of "years"' in judged(model, rows, live).reasons[0]


def test_noisy_claim_sizes_get_plain_words_and_the_rule(tmp_path):
    random = np.random.default_rng(0)
    rows = {"a": random.normal(size=3000), "y": random.lognormal(7, 1.5, 3000)}
    [noisy] = judged(stored(tmp_path / "a", rows, "gamma", [0.01], 8.1), rows).reasons
    assert all(words in noisy for words in ("no better than a constant", "too noisy", "at least 0.1% lower"))
    observed, predicted = rows["y"].mean(), np.exp(8.1 + 0.01 * rows["a"]).mean()
    assert f"That mean is {observed:,.5g}, and the model's is {predicted:,.5g}." in noisy
    [wrong] = judged(stored(tmp_path / "b", rows, "gamma", [2], 8.1), rows).reasons
    assert "noisy" not in wrong


def test_the_paid_amount_gives_away_whether_there_was_a_claim(tmp_path):
    rows = policies()
    rows = {"paid": rows["y"] * np.random.default_rng(1).gamma(1, 1, 6000), **rows}
    leaking = judged(exposed(tmp_path / "a", rows, "poisson", [0.1, 1], features=["paid", "a"]), rows)
    assert leaking.leak.startswith('"paid" alone tells whether "y" is 0')
    assert judged(exposed(tmp_path / "b", rows, "poisson", [1]), rows).leak is None
