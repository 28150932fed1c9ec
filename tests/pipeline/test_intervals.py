"""`model.interval`, from files to both signatures and `predict`."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import tensorflow as tf
from running import EXAMPLES, cli, cli_table, live_path, run, write_spec
from serving.client import as_example

from tfx_linear.serving.saved_model.agreement import check_agreement
from tfx_linear.serving.saved_model.scorer import Scorer


def covered(label, ends):
    return (ends.low <= label) & (label <= ends.high)


def test_skewed_noise_is_covered_alike_by_predict_and_both_signatures(tmp_path):
    random = np.random.default_rng(0)
    table = pd.DataFrame({"x": random.integers(0, 100, 20_000) * 1.0, "side": random.choice(["a", "b"], 20_000)})
    table["y"] = table.x + (5 + table.x / 10) * random.exponential(size=len(table))
    table[:16_000].to_csv(tmp_path / "train.csv", index=False)
    (test := table[16_000:].reset_index(drop=True)).to_csv(tmp_path / "test.csv", index=False)
    data, model = {"path": "train.csv", "test_path": "test.csv", "label": "y"}, {"type": "linear", "interval": 0.9}
    record = run(spec := write_spec(tmp_path, data=data, model=model, evaluate={"slices": ["side"]}))
    ends = cli_table("predict", spec, tmp_path / "test.csv")
    assert list(ends) == ["prediction", "low", "high"]
    assert record.metrics["coverage"] == pytest.approx(covered(test.y, ends).mean()) == pytest.approx(0.9, abs=0.015)
    assert record.metrics["width"] == pytest.approx((ends.high - ends.low).mean())
    assert (ends.high - ends.prediction > 1.5 * (ends.prediction - ends.low)).all()
    assert f"coverage {record.metrics['coverage']:.4g}" in cli("history", spec).stdout
    assert next(tmp_path.rglob("reports/1.html")).read_text().count("Coverage") >= 2

    scorer, rows = Scorer(live_path(spec)), test[:50][["x", "side"]]
    signatures = scorer.saved_model.signatures
    examples = tf.constant([as_example(row, False) for row in rows.to_dict("records")])
    by_columns = signatures["serving_default"](x=tf.constant(rows.x), side=tf.constant(rows.side))
    for served in by_columns, signatures["examples"](examples=examples):
        np.testing.assert_allclose(np.c_[served["low"], served["high"]], ends[:50][["low", "high"]])

    check_agreement(scorer, batch := pa.RecordBatch.from_pandas(rows))
    scorer.stored.interval.rule.offsets = [(low, high + 0.01) for low, high in scorer.stored.interval.rule.offsets]
    with pytest.raises(RuntimeError, match="disagree on `high`"):
        check_agreement(scorer, batch)

    (live_path(spec) / "assets.extra/interval.json").unlink()
    refused = cli("predict", spec, tmp_path / "test.csv")
    assert refused.returncode == 2 and "interval.json is missing or damaged" in refused.stderr


def test_counts_get_whole_numbers_at_the_files_exposure_or_else_at_one(tmp_path):
    table = pd.read_csv(EXAMPLES / "data/policies.csv")
    table["claims"] = np.random.default_rng(0).poisson(table.years * np.exp(table.driver_age / 20))
    table[:6000].to_csv(tmp_path / "train.csv", index=False)
    (test := table[6000:].reset_index(drop=True)).to_csv(tmp_path / "test.csv", index=False)
    data = {"path": "train.csv", "test_path": "test.csv", "label": "claims", "exposure": "years"}
    record = run(spec := write_spec(tmp_path, data=data, model={"type": "poisson", "interval": 0.9}))
    ends = cli_table("predict", spec, tmp_path / "test.csv")
    assert list(ends) == ["prediction", "expected", "low", "high"] and ends.low.dtype == ends.high.dtype == int
    assert 0.9 < record.metrics["coverage"] == pytest.approx(covered(test.claims, ends).mean())
    assert record.metrics["coverage"] < 0.97

    test.drop(columns="years").to_csv(tmp_path / "quotes.csv", index=False)
    test.assign(years=[None, *[1] * (len(test) - 1)]).to_csv(tmp_path / "years.csv", index=False)
    quotes, years = (
        cli_table("predict", spec, tmp_path / name, "--accept-data")[["low", "high"]]
        for name in ("quotes.csv", "years.csv")
    )
    assert years.iloc[0].isna().all() and (years[1:] == quotes[1:]).all(axis=None)


def test_a_level_that_the_rows_cannot_give_is_refused(tmp_path):
    pd.DataFrame({"x": np.arange(60) % 31, "y": np.arange(60) % 31 + np.arange(60) % 7}).to_csv(
        tmp_path / "rows.csv", index=False
    )
    spec = write_spec(tmp_path, data={"path": "rows.csv", "label": "y"}, model={"type": "linear", "interval": 0.99})
    refused = cli("run", spec)
    assert refused.returncode == 2 and "a level of 0.99 needs 199 held-out training rows" in refused.stderr


def test_house_prices_under_gamma_are_covered_in_each_fifth(reference_data, tmp_path):
    table = pd.read_csv(reference_data / "tables/king_county.csv.gz")
    test = table.sample(frac=0.2, random_state=0)
    table.drop(test.index).to_csv(tmp_path / "train.csv", index=False)
    test.to_csv(tmp_path / "test.csv", index=False)
    data = {"path": "train.csv", "test_path": "test.csv", "label": "price"}
    record = run(spec := write_spec(tmp_path, data=data, model={"type": "gamma", "interval": 0.9}))
    ends = cli_table("predict", spec, tmp_path / "test.csv")
    assert record.metrics["coverage"] == pytest.approx(0.9, abs=0.015) and ends.low.min() > 0
    fifths = covered(test.price.to_numpy(), ends).groupby(pd.qcut(ends.prediction, 5), observed=True).mean()
    np.testing.assert_allclose(fifths, 0.9, atol=0.05)
