"""Counts, rates and amounts, from files to a verdict."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from running import EXAMPLES, artifact, cli, cli_table, coefficients, example, run, write_spec

from tfx_linear.spec import InvalidData


def test_the_example_finds_the_factors_that_made_its_policies(tmp_path):
    import tensorflow_model_analysis as tfma

    record = run(spec := example("policies", tmp_path))
    assert (record.status, set(record.metrics)) == ("pushed", {"deviance", "d2", "gini", "mae", "rmse"})
    weights = coefficients(spec).coefficient
    assert np.exp(weights["area=city"] - weights["area=rural"]) == pytest.approx(1.5 / 0.7, rel=0.2)
    assert not weights.index.str.contains("years").any()
    slices = dict(tfma.load_eval_result(str(artifact(spec, "LinearEvaluator", "evaluation"))).slicing_metrics)
    assert len(slices) == 4 and slices[()][""][""]["gini"]["doubleValue"] == record.metrics["gini"]


def test_nights_of_policies_with_an_exposure(tmp_path):
    table = pd.read_csv(EXAMPLES / "data/policies.csv").drop(columns="area")
    first, second, test = table[:3000], table[3000:6000], table[6000:]
    (tmp_path / "rows").mkdir()
    first.to_csv(tmp_path / "rows/1.csv", index=False)
    test.to_csv(tmp_path / "test.csv", index=False)
    data = {"path": "rows", "test_path": "test.csv", "label": "claims", "exposure": "years"}
    record = run(spec := write_spec(tmp_path, data=data, model={"type": "poisson", "l2": 0}))
    terms, tested = (sm.add_constant(rows[["driver_age", "power_kw"]]) for rows in (first, test))
    peer = sm.GLM(first.claims, terms, sm.families.Poisson(), exposure=first.years).fit()
    np.testing.assert_allclose(coefficients(spec).coefficient, peer.params, rtol=1e-4)
    expected = peer.family.deviance(test.claims, peer.predict(tested, exposure=test.years)) / len(test)
    assert (record.status, record.metrics["deviance"]) == ("pushed", pytest.approx(expected, rel=1e-6))

    test.drop(columns="years").to_csv(tmp_path / "quotes.csv", index=False)
    np.testing.assert_allclose(
        cli_table("predict", spec, tmp_path / "quotes.csv").prediction, peer.predict(tested), 1e-4
    )
    second.drop(columns="claims").eval("years = years * 365").to_csv(tmp_path / "days.csv", index=False)
    refused = cli("predict", spec, tmp_path / "days.csv")
    assert refused.returncode == 3 and 'the exposure "years"' in refused.stderr

    second.eval("years = years * 365").to_csv(tmp_path / "rows/2.csv", index=False)
    with pytest.raises(InvalidData, match='2.csv: the exposure "years" .* unit'):
        run(spec)
    second.to_csv(tmp_path / "rows/2.csv", index=False)
    assert run(spec).version == 2
    assert ", d2 0.0" in cli("history", spec).stdout


def test_house_prices_under_gamma_are_all_positive(reference_data, tmp_path):
    path = reference_data / "tables/king_county.csv.gz"
    record = run(spec := write_spec(tmp_path, data={"path": path, "label": "price"}, model={"type": "gamma"}))
    assert record.status == "pushed" and record.metrics["d2"] > 0.7
    assert cli_table("predict", spec, path).prediction.min() > 0


@pytest.mark.long
def test_french_claim_counts_reach_glums_deviance_on_the_published_split(reference_data, tmp_path):
    """glum's GeneralizedLinearRegressor(family="poisson", alpha=0, drop_first=True), with log(Exposure) as offset."""
    table = pd.read_csv(reference_data / "tables/fremtpl2_freq.csv.gz")
    for side, rows in table.drop(columns=["IDpol", "ClaimTotal", "ClaimNbRaw"]).groupby("set"):
        rows.drop(columns="set").to_parquet(tmp_path / f"{side}.parquet", index=False)
    data = {"path": "train.parquet", "test_path": "test.parquet", "label": "ClaimNb", "exposure": "Exposure"}
    record = run(write_spec(tmp_path, data=data, model={"type": "poisson", "l2": 0}))
    assert (record.status, record.metrics["deviance"]) == ("pushed", pytest.approx(0.24217757, rel=1e-6))
