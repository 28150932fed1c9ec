import numpy as np
import pandas as pd
import pytest
from running import EXAMPLES, churn_day, cli, cli_json, trips, write_spec

from tfx_linear.pipeline import compare
from tfx_linear.pipeline.commands.compare import describe_experiment
from tfx_linear.pipeline.experiments.variants import parse_varied, variants_of
from tfx_linear.spec import InputError


def spec_of(folder, table, label, model, data=(), **more):
    table.to_csv(folder / "rows.csv", index=False)
    return write_spec(folder, data={"path": "rows.csv", "label": label, **dict(data)}, model=model, **more)


def test_the_command_ranks_variants_writes_a_page_and_leaves_runs_alone(project):
    before = sorted(project.parent.rglob("*"))
    code, answer = cli_json("compare", project, "--vary", "model.l2=[10, 0.001, 0.0011]", "--folds", 3)
    variants, best = answer["variants"], answer["best"]
    assert (code, answer["metric"]) == (0, "log_loss") and best in (1, 2)
    assert [one["settings"] for one in variants] == [{"model.l2": l2} for l2 in (10, 0.001, 0.0011)]
    assert variants[best]["difference"] == {"value": 0, "low": 0, "high": 0}
    worse = variants[0]["difference"]
    assert 0 < worse["low"] < worse["value"] < worse["high"]
    assert worse["value"] == pytest.approx(variants[0]["metrics"]["log_loss"] - variants[best]["metrics"]["log_loss"])
    rows = cli_json("run", project)[1]["rows"]["train"]
    assert sum(fold["test_rows"] for fold in answer["folds"]) == rows
    assert [path.name for path in sorted({*project.parent.rglob("*")} - {*before})] == ["comparisons", "1.html"]


def test_a_backtest_matches_least_squares_on_all_earlier_rows(tmp_path):
    rows = trips(1, 500).assign(day=pd.date_range("2024-01-01", periods=500))
    data, model = {"split": {"time": "day"}}, {"type": "linear", "l2": 0}
    found = compare(spec_of(tmp_path, rows, "fuel", model, data, features={"ignore": ["day"]}), folds=3)
    design, label = np.c_[np.ones(500), rows[["distance", "load", "celsius", "slope"]]], rows.fuel.to_numpy()
    expected = [
        np.mean((design[at : at + 100] @ np.linalg.lstsq(design[:at], label[:at])[0] - label[at : at + 100]) ** 2)
        for at in (100, 200, 300)
    ]
    assert [period["mse"] for period in found.variants[0].folds] == pytest.approx(expected, rel=1e-5)
    assert found.variants[0].metrics["mse"] == pytest.approx(np.mean(expected), rel=1e-5)
    assert "2024-04-10 to 2024-07-18" in describe_experiment(found) and "2024-04-10" in found.report.read_text()


def test_neither_test_rows_nor_a_rows_own_group_reach_a_fit(tmp_path):
    """A group's label can only be learned by heart."""
    random = np.random.default_rng(0)
    shop = random.integers(0, 60, 1200)
    rows = pd.DataFrame({"shop": [f"shop {one}" for one in shop], "x": random.normal(size=1200)})
    rows = rows.assign(y=random.normal(size=60)[shop] + 0.1 * rows.x, town=rows.shop.str.replace("shop", "town"))
    data, model = {"test_path": "test.csv", "split": {"by": "shop"}}, {"type": "linear", "l2": 1e-4}
    spec, found = spec_of(tmp_path, rows, "y", model, data, features={"use": ["town", "x"]}), []
    for shift in (0, 100):
        rows.assign(y=rows.y + shift)[:200].to_csv(tmp_path / "test.csv", index=False)
        found.append(compare(spec, folds=3).variants[0].metrics)
    assert found[0] == pytest.approx(found[1]) and found[0]["r2"] < 0.1
    assert compare(spec, {"data.split.by": [None]}, folds=3).variants[0].metrics["r2"] > 0.9


def test_curves_are_found_within_the_folds(tmp_path):
    x = np.random.default_rng(0).normal(size=(1500, 2))
    rows = pd.DataFrame({"x": x[:, 0], "y": np.abs(x[:, 0]) + 0.3 * x[:, 1]})
    spec = spec_of(tmp_path, rows, "y", {"type": "linear", "interval": 0.9})
    found = compare(spec, {"features.curves": ["none", "auto"]}, folds=2)
    assert found.best == found["best"] == 1 and found.variants[0].difference.low > 0
    assert found.variants[1].metrics["rmse"] == pytest.approx(0.3, rel=0.1)


def test_families_are_compared_by_a_metric_that_they_share(tmp_path):
    spec = spec_of(tmp_path, churn_day(1), "churn", {"type": "logistic", "l2": 0.01})
    found = compare(spec, {"model.type": ["logistic", "svm"]}, folds=2)
    assert found.metric == "auc" and all(one.difference.value <= 0 for one in found.variants)
    with pytest.raises(InputError, match='"log_loss" is not one that all variants share'):
        compare(spec, {"model.type": ["logistic", "svm"]}, metric="log_loss")


def test_deviances_are_compared_only_under_one_loss_and_totals_where_exposures_differ(tmp_path):
    random = np.random.default_rng(0)
    x, years = random.normal(size=800), random.uniform(0.1, 3, 800)
    rows = pd.DataFrame({"x": x, "years": years, "claims": random.poisson(3 * years * np.exp(x / 2))})
    model, features = {"type": "poisson", "l2": 1e-4}, {"use": ["x"]}
    spec = spec_of(tmp_path, rows, "claims", model, {"exposure": "years"}, features=features)
    assert compare(spec, folds=2).metric == "deviance"
    assert compare(spec, {"model.type": ["poisson", "tweedie"]}, folds=2).metric == "rmse"
    found = compare(spec, {"data.exposure": ["years", None]}, folds=2)
    assert found.best == 0 and found.variants[1].difference.low > 0
    assert found.variants[0].metrics["mse"] == pytest.approx(rows.claims.mean(), rel=0.25)  # Poisson's variance.


def test_a_tie_goes_to_the_first_variant_and_notices_say_what_the_figures_hide(tmp_path):
    rows = churn_day(1).assign(day=np.arange(400))
    rows.loc[:120, "churn"] = "No"
    spec = spec_of(tmp_path, rows, "churn", {"type": "logistic", "l2": 0.01}, {"split": {"time": "day"}})
    found = compare(spec, {"model.threshold": [0.5, {"false_positive": 1, "false_negative": 5}]}, folds=2)
    assert (found.best, found["variants"][1]["difference"]) == (0, {"value": 0, "low": 0, "high": 0})
    assert found.variants[1].metrics["recall"] > found.variants[0].metrics["recall"]
    assert 'period 1 of 2 has the class "Yes"' in found.notices[-2] and "--metric f1" in found.notices[-1]


def test_names_stay_text_on_the_page(tmp_path):
    rows = churn_day(1).rename(columns={"plan": "<script>plan"})
    spec = spec_of(tmp_path, rows, "churn", {"type": "logistic", "l2": 0.01})
    found = compare(spec, {"features.ignore": [[], ["<script>plan"]]}, folds=2)
    page = found.report.read_text()
    assert "<script" not in page and "&lt;script&gt;plan" in page and "<iframe" in found._repr_html_()


def test_each_spec_gets_each_combination():
    specs, varied = [EXAMPLES / "iris.yaml", EXAMPLES / "penguins.yaml"], ["model.l2=[auto, 1e-3]", "seed=[1]"]
    assert [(one.name, one.spec.model.l2) for one in variants_of(specs, parse_varied(varied))] == [
        ("iris, model.l2=auto, seed=1", "auto"),
        ("iris, model.l2=1e-3, seed=1", 0.001),
        ("penguins, model.l2=auto, seed=1", "auto"),
        ("penguins, model.l2=1e-3, seed=1", 0.001),
    ]


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        (["--vary", "model.l2=0.1"], "needs a list of values"),
        (["--vary", "model.l2=[]"], "one value or more"),
        (["--vary", "model.l2=[1,"], "--vary model.l2 is not valid YAML"),
        (["--vary", "model.l3=[1, 2]"], "--vary model.l3: is not a key"),
        (["--vary", "model.l2=[1, -1]"], "--vary model.l2: needs auto or a number"),
        (["--vary", "features.ignore=[[], [petal]]"], 'That was the variant "features.ignore=[petal]"'),
        (["--vary", "seed=[0, 1]"], "their training rows differ"),
        (["--vary", "data.positive=[setosa, virginica]"], "one predicts"),
        (["--folds", 1], "needs 2 or more"),
        (["--folds", 1000], "Ask for fewer folds"),
    ],
)
def test_bad_input_is_explained(tmp_path, options, reason):
    result = cli("compare", EXAMPLES / "iris.yaml", "--set", f"output={tmp_path}", *options)
    assert result.returncode == 2 and reason in result.stderr and not [*tmp_path.iterdir()]
