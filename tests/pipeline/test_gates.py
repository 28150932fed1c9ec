"""Ways in which a wrong model could reach serving, each through the whole pipeline."""

import re
import shutil

import numpy as np
import pandas as pd
import pytest
from predicting import checked
from running import churn_day, cli, coefficients, live_path, run, trips, write_spec

from tfx_linear.pipeline.commands.history import describe_history, read_history
from tfx_linear.pipeline.commands.rollback import roll_back
from tfx_linear.serving.card import StoredModel
from tfx_linear.spec import InvalidData, load_spec
from tfx_linear.store import Output

LINEAR, LOGISTIC = {"type": "linear", "l2": 1e-5}, {"type": "logistic", "l2": 0.001}


def save(folder, name, rows):
    (folder / "exports").mkdir(exist_ok=True)
    rows.to_csv(path := folder / f"exports/{name}.csv", index=False)
    return path


def start(folder, files, model, **data):
    for number, rows in enumerate(files):
        save(folder, number, rows)
    spec = write_spec(folder, data={"path": "exports", "label": files[0].columns[-1], **data}, model=model)
    assert run(spec).status == "pushed"
    return spec


def notices_of_predict(spec, path):
    return checked(StoredModel(live_path(spec)), path, load_spec(spec))[1]


def customers(rows, first=0, count=10**6):
    rows.insert(0, "customer_id", [f"c{(first + number) % count}" for number in range(len(rows))])
    return rows


def test_run_and_predict_refuse_pounds_and_pass_longer_trips(tmp_path):
    spec = start(tmp_path, [trips(day) for day in range(4)], LINEAR)
    assert Output.of(load_spec(spec)).references.path(1).stat().st_mode & 0o077 == 0
    path = save(tmp_path, 4, trips(4).eval("load = load * 2.2046"))
    for judge in (lambda: run(spec), lambda: notices_of_predict(spec, path)):
        with pytest.raises(InvalidData, match='4.csv: column "load" no longer fits the label'):
            judge()
    for label in (0, None, trips(5).fuel):
        assert len(notices_of_predict(spec, save(tmp_path, 4, trips(4).assign(fuel=label)))) <= 4
    path = save(tmp_path, 4, trips(4, longer=12)[lambda rows: rows.distance < 800])
    assert "lie outside the training range" in notices_of_predict(spec, path)[0]
    assert run(spec).version == 2


@pytest.mark.parametrize(
    "model", [LINEAR, {"type": "svm", "l2": 0.001, "class_weight": "balanced"}], ids=["linear", "svm"]
)
def test_the_new_customers_of_a_rewritten_snapshot_are_not_diluted(tmp_path, model):
    def snapshot(old, new):
        rows = pd.concat([customers(old), customers(new, first=3000)]).sample(frac=1, random_state=0)
        return (
            rows.assign(fuel=pd.cut(rows.fuel, [-99, 12, 17, 999], labels=["low", "mid", "high"]))
            if model != LINEAR
            else rows
        )

    spec = start(tmp_path, [snapshot(trips(0, 3000), trips(1, 0))], model)
    save(tmp_path, 0, snapshot(trips(0, 3000).eval("celsius = celsius + 0.01"), trips(1, 100).eval("load = load * 10")))
    with pytest.raises(InvalidData, match='0.csv, in the rows that are new: column "load"'):
        run(spec)
    save(tmp_path, 0, snapshot(trips(0, 3000).eval("celsius = celsius + 0.01"), trips(1, 100)))
    assert run(spec).version == 2


def test_a_snapshot_whose_labels_have_matured_passes(tmp_path):
    rows = customers(churn_day(0, 3000))
    spec = start(tmp_path, [rows], LOGISTIC)
    save(tmp_path, 0, rows.assign(churn=rows.churn.mask(rows.index < 200, "Yes")))
    assert run(spec).version == 2


@pytest.mark.parametrize("split", [{"split": {"time": "day"}}, {"test_path": "test.csv"}], ids=["time", "given"])
def test_later_rows_of_known_customers_are_compared_on(tmp_path, split):
    def day(number):
        rows = customers(trips(number, 600), count=200)
        return rows.assign(day=number)[["day", *rows]]

    day(9).to_csv(tmp_path / "test.csv", index=False)
    spec = start(tmp_path, [day(number) for number in range(4)], LINEAR, **split)
    save(tmp_path, 4, day(4))
    record = run(load_spec(spec, ["features.use=[celsius]"]))
    assert record.status == "rejected" and "worse than the live one" in record.reasons[0]
    assert "on 600 test rows" in record.reasons[0] and "window" not in " ".join(record.notices)


def test_an_export_that_was_cut_short_replaces_nothing(tmp_path):
    spec = start(tmp_path, [churn_day(0, 5000)], LOGISTIC)
    save(tmp_path, 0, churn_day(0, 5000)[:60])
    record = run(spec)
    assert record.status == "rejected" and "cut short" in record.reasons[-1]


def test_a_column_that_begins_to_give_the_label_away_is_stopped_and_its_mended_file_passes(project):
    rows = churn_day(3)
    path = project.parent / "exports/day3.csv"
    rows.assign(tenure=np.where(rows.churn == "Yes", 0, rows.tenure + 1)).to_csv(path, index=False)
    with pytest.raises(InvalidData, match='day3.csv: column "tenure" has begun to give the label away'):
        run(project)
    rows.to_csv(path, index=False)
    assert run(project).version == 2


def test_a_leak_is_a_warning_on_a_first_run_and_stops_a_later_one(tmp_path):
    rows = churn_day(0, 1500).pipe(lambda rows: rows.assign(closed=rows.churn == "Yes")[["closed", *rows]])
    save(tmp_path, 0, rows)
    spec = write_spec(tmp_path, data={"path": "exports", "label": "churn"}, model=LOGISTIC)
    first = cli("run", spec, "--json", "--set", "output=first")
    assert first.returncode == 0
    assert all('"closed" alone tells the class' in text.replace("\\", "") for text in (first.stderr, first.stdout))
    assert run(load_spec(spec, ["features.ignore=[closed]"])).status == "pushed"
    record = run(spec)
    assert record.status == "rejected" and 'too good to be true. "closed" alone' in record.reasons[0]


def test_a_rejection_does_not_outlive_the_model_that_it_was_against(project):
    weak = load_spec(project, ["features.use=[plan]"])
    middling = load_spec(project, ["features.use=[plan, tenure]"])
    run(weak, force=True), run(project)
    assert run(middling).status == "rejected"
    roll_back(load_spec(project), 2)
    assert run(middling).status == "pushed"


def test_a_sinking_score_is_in_the_notices_and_the_history(tmp_path):
    def night(noise):
        rows = trips(noise, 2000)
        return rows.assign(fuel=rows.fuel + np.random.default_rng(99 + noise).normal(0, noise, 2000))

    spec = start(tmp_path, [night(2)], LINEAR, window=1)
    save(tmp_path, 1, night(3))
    save(tmp_path, 2, night(4)[:0])
    record = run(spec)
    assert record.files == ["1.csv", "2.csv"], "a file without rows takes no place in the window"
    assert record.status == "pushed" and "r2 has fallen from 0.8" in record.notices[-1]
    assert record.notices[-1] in describe_history(read_history(load_spec(spec)))


def test_sites_that_differ_are_sampled_by_rows_and_pass(tmp_path):
    def day(number):
        random = np.random.default_rng(number)
        site = random.integers(0, 8, 64_000)
        x = random.lognormal(np.where(site == 2, 3, 0), 0.3)
        return pd.DataFrame({"site": site, "x": x, "y": x + site % 3 + random.normal(0, 1 + site % 4)}).round(3)

    rows = day(0)
    save(tmp_path, 0, rows)
    data = {"path": "exports", "label": "y", "split": {"by": "site", "test": 0.35}}
    spec = write_spec(tmp_path, data=data, features={"buckets": {"x": 4}}, model=LINEAR)
    save(tmp_path, 1, day(1))
    run(spec, force=True)
    edges = {float(edge) for term in coefficients(spec).index for edge in re.findall(r"\d[\d.]*", term)}
    assert len(edges) == 3 and all(0.7 < edge < 1.5 for edge in edges)
    save(tmp_path, 2, day(2))
    assert run(spec, force=True).version == 2


def test_the_baselines_of_the_live_model_may_be_lost(project):
    shutil.rmtree(Output.of(load_spec(project)).baselines)
    path = project.parent / "exports/day3.csv"
    churn_day(3).assign(churn=churn_day(4).churn).to_csv(path, index=False)
    with pytest.raises(InvalidData, match="scrambled"):
        run(project)
    churn_day(3).to_csv(path, index=False)
    assert "worse than the live one" in run(load_spec(project, ["features.ignore=[plan]"])).reasons[0]
    assert run(project).version == 2


def test_the_months_of_bank_marketing_are_scored(reference_data, tmp_path):
    table = pd.read_csv(reference_data / "tables/bank_marketing.csv.gz").drop(columns="duration")
    months = [rows for _, rows in table.groupby((table.month != table.month.shift()).cumsum())]
    spec = start(tmp_path, months[:4], LOGISTIC)
    for month in months[4:9]:
        month.drop(columns="y").to_csv(tmp_path / "new.csv", index=False)
        assert any("outside the training range" in notice for notice in notices_of_predict(spec, tmp_path / "new.csv"))


def test_a_sorted_export_that_was_cut_is_tested_on_the_rows_that_it_lost(tmp_path):
    rows = pd.concat(trips(day, 1700).eval(f"fuel = fuel + {3 * day}") for day in range(3))
    rows.insert(0, "truck", np.repeat(["a", "b", "c"], 1700))
    spec = start(tmp_path, [rows], LINEAR)
    save(tmp_path, 0, rows[:1750])
    record = run(spec)
    assert record.status == "rejected" and "worse on that model's own test rows" in record.reasons[0]


def test_an_empty_column_that_begins_to_give_the_label_away_is_refused(tmp_path):
    def day(number, dates):
        rows = churn_day(number)
        return rows.assign(cancelled=np.where(rows.churn == "Yes", dates, None))[["cancelled", *rows]]

    spec = start(tmp_path, [day(0, None), day(1, None)], LOGISTIC)
    save(tmp_path, 2, day(2, pd.date_range("2024-01-01", periods=400).strftime("%F")))
    with pytest.raises(InvalidData, match='2.csv: column "cancelled" has begun to give the label away'):
        run(spec)


def test_a_leap_of_the_auc_under_the_same_spec_is_stopped(tmp_path):
    rows = customers(churn_day(0, 3000))
    rows.insert(1, "calls", np.random.default_rng(1).poisson(1.6, 3000))
    spec = start(tmp_path, [rows], LOGISTIC)
    save(tmp_path, 0, rows.assign(calls=rows.calls.mask(rows.churn == "Yes", 0)))
    record = run(spec)
    assert record.status == "rejected" and 'Has "calls" begun to give the label away?' in record.reasons[0]


def test_the_newest_customers_of_telco_pass(reference_data, tmp_path):
    rows = pd.read_csv(reference_data / "telco/Telco-Customer-Churn.csv")
    spec = start(tmp_path, [rows.drop(rows.query("tenure == 1").index[:300])], LOGISTIC)
    save(tmp_path, 0, rows)
    assert run(spec).version == 2
