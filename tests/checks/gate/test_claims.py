"""The gate on counts and amounts with an exposure."""

import numpy as np
import pandas as pd
import pytest
from gate.claims import Claims, replay
from gate.faults import judge


def policies(rows, seed=0, rate=0.1, model="poisson", years=1):
    random = np.random.default_rng(seed)
    table = pd.DataFrame({"risk": random.normal(size=rows), "years": years * random.uniform(0.01, 1, rows)})
    claims = random.poisson(rate * np.exp(0.5 * table.risk) * table.years)
    return table.assign(y=1.0 * claims * (1 if model == "poisson" else random.lognormal(7, 2, rows)))


def stream_of(rows, model="poisson", **more):
    return Claims.of(policies(rows, model=model, **more), "y", "years", model, 3000)


@pytest.fixture(scope="module")
def faults():
    stream = stream_of(12_000)
    gate = stream.gate(list(stream.files.values()), [])
    return lambda rows: judge(gate, stream, rows).faults if "y" in rows else gate.judge_exposure(stream.batch(rows))


@pytest.mark.parametrize("factor", [365, 12, 4, 1 / 12])
def test_an_exposure_in_another_unit_is_named(faults, factor):
    [fault] = faults(policies(3000, 1).eval(f"years = years * {factor}"))
    assert fault.startswith('the exposure "years" is typically') and "unit" in fault


@pytest.mark.parametrize("years", [1 / 12, 1 / 52, 5])
def test_a_period_of_another_length_passes_because_its_labels_go_with_it(faults, years):
    assert faults(policies(3000, 1, years=years)) == []


def test_without_labels_only_a_large_change_of_unit_shows(faults):
    rows = policies(3000, 1).drop(columns="y")
    assert faults(rows) == faults(rows.assign(years=1 / 12)) == []
    assert "unit" in faults(rows.eval("years = years * 365"))[0]


def test_claims_that_have_all_but_gone_are_refused(faults):
    [fault] = faults(policies(3000, 1, rate=0.005))
    assert 'the label "y" no longer' in fault and "0 in 99." in fault


@pytest.mark.parametrize(("model", "rate"), [("poisson", 0.004), ("tweedie", 0.02), ("tweedie", 0.1)])
def test_rare_claims_and_heavy_tails_refuse_no_sound_file(model, rate):
    counts = replay(stream_of(63_000, model, rate=rate), window=5, verbose=True)
    assert (counts["sound"], counts["refused"], counts["exposure times 365 caught"]) == (20, 0, 5)


def test_a_claim_a_thousand_times_the_median_passes():
    stream = stream_of(6000, "tweedie")
    new = policies(3000, 1, model="tweedie")
    new.loc[0, "y"] = 1000 * new.y[new.y > 0].median()
    assert judge(stream.gate(list(stream.files.values()), []), stream, new).faults == []


def test_one_large_claim_among_the_reference_rows_sets_no_standard_for_new_files():
    table = policies(9000, model="tweedie")
    riskiest = table[::5].query("years > 0.5").risk.idxmax()
    table.loc[riskiest, "y"] = 20 * table.y.max()
    stream = Claims.of(table, "y", "years", "tweedie", 3000)
    gate = stream.gate(list(stream.files.values()), [])
    assert [judge(gate, stream, policies(3000, seed, model="tweedie")).faults for seed in range(1, 21)] == [[]] * 20


def test_scrambled_counts_are_refused_where_the_model_has_much_to_go_on():
    stream = stream_of(9000, rate=5)
    new = policies(3000, 1, rate=5).assign(risk=lambda rows: rows.risk.to_numpy()[::-1])
    [fault] = judge(stream.gate(list(stream.files.values()), []), stream, new).faults
    assert "scrambled" in fault
