"""Scheduled runs, on a plain LocalDagRunner."""

import os
import runpy
import shutil
from importlib import import_module

import numpy as np
import pandas as pd
import pytest
from running import (
    EXAMPLES,
    artifact,
    cached_files,
    churn_day,
    coefficients,
    latest,
    live_path,
    run,
    statistics_figures,
    write_spec,
)

from tfx_linear.checks.evaluation.findings import Evaluation
from tfx_linear.pipeline.commands.rollback import roll_back
from tfx_linear.serving.card import StoredModel
from tfx_linear.spec import InputError, InvalidData, load_spec
from tfx_linear.store import Output


def add(project, day, rows):
    rows.to_csv(path := project.parent / f"exports/day{day}.csv", index=False)
    return path


def in_cents(rows):
    return rows.assign(**{"Monthly Charges": rows["Monthly Charges"] * 100})


def test_only_a_change_of_content_is_a_change(project):
    path = project.parent / "exports/day2.csv"
    path.touch()
    for name in (".day3.csv", "_SUCCESS", "notes.txt"):
        path.with_name(name).write_text("not data")
    assert run(project).run == 1
    before = path.stat()
    path.write_text(path.read_text().replace("1", "2", 1))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert (run(project).version, path.stat().st_size) == (2, before.st_size)


def test_a_warm_start_ends_where_a_cold_one_does_and_only_new_files_are_read(project, tmp_path):
    before = cached_files(project)
    add(project, 3, churn_day(3).assign(extra=1.5, plan=lambda rows: rows.plan.mask(rows.index < 5, "Aardvark")))
    add(project, 4, churn_day(4, 40).query("churn == 'No'"))
    add(project, 5, churn_day(5).assign(churn=lambda rows: rows.churn.mask(rows.index < 300)))
    warm = run(project)
    assert (warm.version, len(warm.files)) == (2, 5) and "extra" in " ".join(warm.notices)
    after = cached_files(project)
    kept = before.keys() & after.keys()
    assert all(before[path] == after[path] for path in kept)
    assert {path for path in before if path.suffix == ".parquet"} <= kept
    for folder in ("shards", "statistics"):
        assert sum(folder in path.parts for path in kept) >= 4, "of both splits of both files"
    cold = load_spec(project, [f"output={tmp_path / 'cold'}", "features.ignore=[extra]"])
    assert run(cold).fit["objective"] == pytest.approx(warm.fit["objective"], rel=1e-6)
    assert len(after) == len(cached_files(cold)), "no total of the earlier files stays behind"
    assert coefficients(project).coefficient.to_dict() == pytest.approx(
        coefficients(cold).coefficient.to_dict(), abs=1e-6
    )
    assert statistics_figures(load_spec(project)) == pytest.approx(statistics_figures(cold))
    np.testing.assert_allclose(coefficients(project).coefficient, coefficients(cold).coefficient, atol=1e-3)
    assert "tenure" in (artifact(project, "DataGate", "anomalies") / "drift.json").read_text()


def test_files_that_come_to_share_a_shard_keep_their_rows_and_their_ids(project, monkeypatch):
    before = StoredModel(live_path(project)).card
    monkeypatch.setattr("tfx_linear.data.ingest.compaction.MANY_FILES", 3)
    add(project, 3, churn_day(3))
    record, card = run(project), StoredModel(live_path(project)).card
    assert (record.version, card.trained_on[:2], card.tested_on[:2]) == (2, before.trained_on, before.tested_on)
    shards = list((artifact(project, "TableExampleGen", "examples") / "Split-train").iterdir())
    assert len(shards) < 3 and sum(len(pd.read_parquet(shard)) for shard in shards) == record.rows["train"]


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda rows: rows.drop(columns="tenure"), '"tenure"'),
        (lambda rows: rows.assign(tenure=np.where(rows.tenure > 30, "long", "short")), '"tenure"'),
        (lambda rows: rows.assign(tenure=rows.tenure.mask(rows.index < 380)), '"tenure" is empty'),
        (in_cents, '"Monthly Charges" is typically'),
        (lambda rows: rows.rename(columns={"tenure": "Monthly Charges", "Monthly Charges": "tenure"}), "swapped"),
        (lambda rows: rows.assign(plan="plan " + rows.plan), '"plan" has new values'),
        (lambda rows: rows.assign(churn=rows.churn.mask(rows.index < 30, "Maybe")), "Maybe"),
        (lambda rows: rows.assign(churn=rows.churn.to_numpy()[::-1]), "scrambled"),
        (lambda rows: rows.assign(plan=[f"user{row % 40}@example.com" for row in rows.index]), '"plan" has new values'),
        (lambda rows: rows.assign(churn=None), '"churn" is empty in all 400 rows'),
    ],
    ids=["lost", "type", "empty", "cents", "swapped", "renamed", "class", "scrambled", "personal", "no label"],
)
def test_one_bad_file_among_good_ones_stops_the_run(project, damage, cause):
    add(project, 3, damage(churn_day(3)))
    add(project, 4, churn_day(4))
    with pytest.raises(InvalidData) as caught:
        run(project)
    first, *_, advice = caught.value.reasons
    assert "day3.csv" in first and cause in first and "--accept-data" in advice
    assert "day4" not in str(caught.value)
    assert (latest(project).status, live_path(project).name) == ("invalid_data", "1")


def test_a_refused_file_blocks_until_it_is_removed_or_accepted(project):
    path = add(project, 3, in_cents(churn_day(3)))
    for _ in range(2):
        with pytest.raises(InvalidData, match="day3.csv"):
            run(project)
    path.unlink()
    assert (run(project).run, live_path(project).name) == (2, "1")
    add(project, 3, in_cents(churn_day(3)))
    assert run(project, accept_data=True).accepted
    add(project, 4, in_cents(churn_day(4)))
    assert run(project).status == "pushed"


@pytest.mark.parametrize("has_identifier", [False, True])
def test_bad_rows_appended_to_one_growing_file_are_not_diluted(tmp_path, has_identifier):
    def export(*days, order=1):
        rows = pd.concat(days, ignore_index=True)[::order]
        rows.assign(**{"order_id": "o" + rows.index.astype(str)} if has_identifier else {}).to_csv(
            tmp_path / "all.csv", index=False
        )

    spec = write_spec(tmp_path, data={"path": "all.csv", "label": "churn"}, model={"type": "logistic", "l2": 0.001})
    export(churn_day(0, 3000))
    run(spec)
    export(churn_day(0, 3000), churn_day(1).assign(plan=lambda rows: "plan " + rows.plan))
    with pytest.raises(InvalidData, match='all.csv, in the rows that are new: column "plan"'):
        run(spec)
    export(churn_day(0, 3000), churn_day(1).assign(churn=churn_day(2).churn), order=-1)
    with pytest.raises(InvalidData, match="all.csv, in the rows that are new: .*scrambled"):
        run(spec)
    export(churn_day(0, 3000), churn_day(1))
    assert run(spec).version == 2


def test_a_curated_schema_names_the_file(project):
    project.with_name("schema.pbtxt").write_text('feature { name: "tenure" type: INT int_domain { max: 71 } }')
    add(project, 3, churn_day(3).assign(tenure=lambda rows: rows.tenure + 1))
    with pytest.raises(InvalidData, match='^day3.csv: column "tenure": Unexpectedly high value[^\n]*\nThe data must'):
        run(load_spec(project, ["validate.schema=schema.pbtxt"]))


@pytest.mark.parametrize(
    "change",
    [["model.l2=3"], ["features.ignore=[tenure]"], ["model.type=svm", "features.use=[plan, tenure]", "model.l2=1"]],
)
def test_a_worse_model_is_rejected_again_and_again_unless_forced(project, change):
    spec = load_spec(project, change)
    first = run(spec)
    assert first.status == "rejected" and any("worse than the live one" in reason for reason in first.reasons)
    evaluation = Evaluation.read(artifact(spec, "LinearEvaluator", "evaluation"))
    assert evaluation.live_metrics == pytest.approx(Output.of(spec).history.read(1).metrics)
    assert (artifact(spec, "LinearEvaluator", "blessing") / "NOT_BLESSED").exists()
    assert (run(spec), live_path(spec).name) == (first, "1")
    forced = run(spec, force=True)
    assert (forced.version, forced.forced) == (2, True) and "--force" in forced.reasons[0]


def test_a_tie_passes_across_model_types_and_the_order_of_classes(project):
    spec = load_spec(project, ["model.type=softmax", "data.positive=No"])
    record = run(spec)
    assert record.status == "pushed" and "weighted error" in record.reasons[0]
    assert Evaluation.read(artifact(spec, "LinearEvaluator", "evaluation")).live_metrics["accuracy"] > 0.75


def test_the_live_model_is_not_tested_on_its_training_rows(project):
    record = run(load_spec(project, ["data.split.test=0.5"]))
    held_out = Output.of(load_spec(project)).history.read(1).rows["test"]
    assert record.rows["test"] > 2 * held_out and f"on {held_out} test rows" in record.reasons[0]


def test_another_label_needs_force(project):
    spec = load_spec(project, ["data.label=tenure", "model.type=linear"])
    [reason] = run(spec).reasons
    assert 'that predicts "churn"' in reason and "--force" in reason


def test_a_live_model_that_does_not_load_is_no_missing_baseline(project):
    (live_path(project) / "saved_model.pb").write_bytes(b"torn")
    add(project, 3, churn_day(3))
    with pytest.raises(InputError, match="(?s)cannot be loaded.*--force"):
        run(project)
    assert run(project, force=True).version == 2


def test_a_rollback_lasts_until_the_inputs_change(project, monkeypatch):
    first = coefficients(project)
    add(project, 3, churn_day(3))
    run(project)
    assert roll_back(load_spec(project), None) == (1, 3)
    assert (run(project).status, live_path(project).name) == ("rolled_back", "3")
    monkeypatch.setattr(import_module("tfx_linear.store.fingerprint"), "product_digest", lambda: "an upgrade")
    assert (run(project).status, live_path(project).name) == ("rolled_back", "3")
    assert coefficients(project).equals(first)
    with pytest.raises(InputError, match="no model from before"):
        roll_back(load_spec(project), None)
    shutil.rmtree(live_path(project))
    add(project, 4, churn_day(4))
    assert run(project).version == 4


def test_disk_use_follows_the_window(project):
    spec = load_spec(project, ["data.window=2"])
    work = Output.of(spec).work
    (work / "mine.txt").write_text("keep")
    counts = []
    for day in (3, 4, 5):
        add(project, day, churn_day(day, 1000))
        assert run(spec).files == [f"day{day - 1}.csv", f"day{day}.csv"]
        counts.append(len(list(work.rglob("*"))))
    assert counts[0] == counts[2] and (work / "mine.txt").exists()
    assert all(Output.of(spec).report(number).exists() for number in (1, 2, 3, 4))


def test_the_example_month_refuses_its_two_bad_days(tmp_path):
    runpy.run_path(str(EXAMPLES / "churn_month.py"))["play"](tmp_path, 6)
    records = list(Output.of(load_spec(tmp_path / "churn.yaml")).history.newest_first())[::-1]
    assert [record.status for record in records] == ["pushed", "pushed", *["invalid_data", "pushed"] * 2]


def test_a_column_that_went_bad_can_be_ignored(project):
    add(project, 3, churn_day(3).assign(tenure=lambda rows: rows.tenure.astype(str).mask(rows.index == 7, "about 3")))
    with pytest.raises(InputError, match='day3.csv:9 column "tenure"'):
        run(project)
    assert run(load_spec(project, ["features.ignore=[Tenure]", "features.buckets={monthly charges: 4}"])).version == 2
