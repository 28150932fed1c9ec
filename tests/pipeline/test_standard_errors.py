"""Standard errors in the file's own units, through the whole pipeline."""

import re

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from running import artifact, coefficients, run, write_spec

from tfx_linear.data.shards import parts, read_manifest
from tfx_linear.spec import load_spec


@pytest.mark.parametrize(("name", "count"), [("Norris", 1), ("Longley", 6)])
def test_nists_certified_values(reference_data, tmp_path, name, count):
    path, names = reference_data / f"nist/{name}.dat", [f"x{index}" for index in range(count)]
    certified = np.array(re.findall(r"^ +B\d +(\S+) +(\S+)", path.read_text(), re.MULTILINE), float)
    csv = {"skip_rows": 60, "delimiter": "whitespace", "columns": ["y", *names]}
    data = {"path": path, "test_path": path, "label": "y", "csv": csv}
    spec = load_spec(
        {"data": data, "features": {"use": names}, "model": {"type": "linear", "l2": 0}, "output": tmp_path}
    )
    run(spec)
    np.testing.assert_allclose(coefficients(spec)[["coefficient", "std_error"]], certified, rtol=1e-6)


def test_telco_gets_the_table_of_statsmodels(reference_data, tmp_path):
    data = {"path": reference_data / "telco/Telco-Customer-Churn.csv", "label": "Churn"}
    spec = load_spec({"data": data, "model": {"type": "logistic", "l2": 0}, "output": tmp_path})
    record = run(spec)
    assert " ".join(record.notices).count("=No internet service") == 6
    files = read_manifest(artifact(spec, "TableExampleGen", "examples")).files
    rows = pd.concat(part.rows().to_pandas() for part in parts(files, "train"))
    design = pd.get_dummies(rows.drop(columns="Churn"), prefix_sep="=").astype(float)
    design = design.assign(**{"(intercept)": 1.0, "TotalCharges=(missing)": 1.0 * design.TotalCharges.isna()}).fillna(0)
    table = coefficients(spec).dropna()
    # No customer with a blank total has left, so that term has no finite estimate and must not be given one.
    assert rows.Churn[rows.TotalCharges.isna()].eq("No").all()
    finite = table.index.drop("TotalCharges=(missing)", errors="ignore")
    present = rows.TotalCharges.notna().to_numpy()
    expected = sm.Logit((rows.Churn == "Yes")[present], design[finite][present]).fit(disp=0)
    columns = np.c_[expected.params, expected.bse, expected.pvalues, expected.conf_int()]
    np.testing.assert_allclose(table.loc[finite].drop(columns="class"), columns, rtol=1e-4, atol=1e-9)


def test_claims_with_exposure_get_factors_and_errors_clustered_by_customer(tmp_path):
    random, customer = np.random.default_rng(0), np.arange(3000) // 5
    table = pd.DataFrame({"customer": customer, "age": random.normal(45, 10, 600)[customer].round(6)})
    table["years"], table["share"] = random.uniform(0.1, 1, 3000), random.uniform(5, 15, 3000)
    table["claims"] = random.poisson(table.years * np.exp(0.03 * table.age) * random.gamma(2, 0.5, 600)[customer])
    table.to_csv(tmp_path / "rows.csv", index=False)
    data = {"path": "rows.csv", "label": "claims", "exposure": "years", "weight": "share", "split": {"by": "customer"}}
    model = {"type": "poisson", "l2": 0, "errors": "robust"}
    spec = write_spec(tmp_path, data=data, features={"use": ["age"]}, model=model)
    record = run(spec)
    files = read_manifest(artifact(spec, "TableExampleGen", "examples")).files
    rows = pd.concat((part.rows().to_pandas() for part in parts(files, "train")), ignore_index=True)
    glm = sm.GLM(
        rows.claims, sm.add_constant(rows.age), sm.families.Poisson(), exposure=rows.years, var_weights=rows.share
    )
    expected = glm.fit(cov_type="cluster", cov_kwds={"groups": rows.age.factorize()[0]}, use_t=True)
    columns = np.c_[expected.params, np.exp(expected.params), expected.bse, expected.pvalues, expected.conf_int()]
    np.testing.assert_allclose(coefficients(spec).drop(columns="class"), columns, rtol=1e-4, atol=1e-9)
    dispersion = expected.pearson_chi2 / expected.df_resid / rows.share.mean()
    assert f"overdispersion: the counts vary {dispersion:.1f} times" in " ".join(record.notices)
