"""What the person who signs off reads: the verdict's loss, the threshold, deciles, slices and stability."""

import re
import shutil
from dataclasses import replace

import numpy as np
import pytest
from made_up_models import candidate
from pipeline.report.made_up_runs import MadeUpRun, drawn
from scipy import special

from tfx_linear.checks.evaluation.findings import Slice, findings
from tfx_linear.data.shards import parts
from tfx_linear.pipeline.report.headline import headline
from tfx_linear.pipeline.report.sections import columns, history, lift, settings, slices
from tfx_linear.serving.card import CARD, ENCODING, EVALUATED
from tfx_linear.spec import ModelSpec
from tfx_linear.store import Record


def evaluate(run, class_weights=(), sliced=()):
    [run.test] = [part.rows().to_pandas() for part in parts(run.ingested.files, "test")]
    rows = run.test.astype(dict.fromkeys(run.test.select_dtypes("category"), str))
    run.training.class_weights = list(class_weights)
    run.evaluation = findings(candidate(run.facts().model, rows, slices=sliced, class_weights=class_weights).sums)
    run.record.metrics = run.evaluation.metrics
    return run


def loans(folder, model="logistic", slope=1.5, intercept=-3, **data):
    """The log-odds of "yes" are 1.5 * debt - 3."""
    random = np.random.default_rng(0)
    debt, branch = random.normal(size=5000), random.choice(["north", "south"], 5000)
    default = np.where(random.random(5000) < special.expit(1.5 * debt - 3), "yes", "no")
    run = MadeUpRun(folder, {"debt": debt, "branch": branch, "default": default}, model, {"scale": "none"}, **data)
    run.weights[:, 0], run.intercept[0] = [slope, 0, 0, 0], intercept
    return run


def table(section, title):
    [found] = [panel for panel in section.panels if panel.title == title]
    return [{head.text: cell.text for head, cell in zip(found.header, row, strict=True)} for row in found.rows]


def test_the_page_leads_with_the_loss_that_beat_the_constant_and_explains_a_lower_accuracy(tmp_path):
    run = evaluate(loans(tmp_path, intercept=-0.7), class_weights=[1, 10])
    found, page = run.evaluation, run.page()
    [loss], accuracy, constant = found.losses, found.metrics["accuracy"], found.constant_metrics["accuracy"]
    assert loss.model < loss.other and accuracy < constant
    assert f"beats a constant prediction: weighted log loss {loss.model:.4g} against {loss.other:.4g}." in page.text
    assert page.texts("dt") == ["Weighted log loss", "AUC", "Gini", "KS", "Threshold", "Test rows"]
    assert page.texts("dd")[2:4] == [f"{2 * found.metrics['auc'] - 1:.3f}", f"{found.ks['test']:.3f}"]
    assert f'accuracy of {accuracy:.3f} is below the {constant:.3f} of always answering "no".' in page.text
    assert "under model.class_weight some cost more" in page.text


def test_an_svm_that_passed_by_its_error_does_not_claim_its_loss(tmp_path):
    run = evaluate(loans(tmp_path, "svm", slope=150, intercept=-70), class_weights=[1, 10])
    hinge, _ = run.evaluation.losses
    assert hinge.model > hinge.other
    text = run.page().text
    assert "beats a constant prediction: weighted error" in text and 'predicted "yes" from a score of 0.' in text


def test_the_threshold_is_stated_with_what_it_does(tmp_path):
    run = loans(tmp_path)
    run.model = ModelSpec(type="logistic", threshold=0.2)
    text = evaluate(run).page().text
    flagged, is_yes = special.expit(1.5 * run.test.debt - 3) >= 0.2, run.test.default == "yes"
    said = re.search(r"probability of 0.2\. .*? by (\S+)% of the test .*? (\S+)% are .*? include (\S+)%", text)
    expected = flagged.mean(), is_yes[flagged].mean(), flagged[is_yes].mean()
    assert [float(share) / 100 for share in said.groups()] == pytest.approx(expected, abs=0.001)


def test_deciles_of_a_classifier_are_tenths_of_its_test_rows(tmp_path):
    run = evaluate(loans(tmp_path))
    section, ranked = lift.section(run.facts()), run.test.sort_values("debt", ascending=False)
    tenths = np.array_split(np.c_[ranked.default == "yes", special.expit(1.5 * ranked.debt - 3)], 10)
    rows = table(section, "The deciles in figures")
    expected = np.array([tenth.mean(axis=0) for tenth in tenths])
    assert np.array([[row["Observed"], row["Predicted"]] for row in rows], float) == pytest.approx(expected, abs=0.011)
    assert drawn(section.panels[0], "observed")[1] == pytest.approx(expected[::-1, 0], abs=0.011)
    assert int(rows[0]["Captured"][:-1]) == pytest.approx(100 * expected[0, 0] / expected[:, 0].sum(), abs=2)


def test_deciles_of_numbers_of_both_signs_have_no_ratio(tmp_path):
    a, noise = np.random.default_rng(0).normal(size=(2, 2000))
    run = MadeUpRun(tmp_path, {"a": a, "y": 3 * a + noise}, "linear", {"scale": "none"})
    run.weights[0] = 3
    rows = table(lift.section(evaluate(run).facts()), "The deciles in figures")
    assert list(rows[0]) == ["Decile", "Observed", "Predicted"]
    assert float(rows[-1]["Observed"].replace("−", "-")) == pytest.approx(-3 * 1.755, abs=0.7)
    assert run.page().texts("dt") == ["Mean squared error", "R²", "RMSE", "Test rows"]


def test_a_slice_shows_observed_and_predicted_and_an_auc_only_from_enough_rows(tmp_path):
    run = evaluate(loans(tmp_path), sliced=["branch"])
    metrics = {"auc": 1, "accuracy": 1, "log_loss": 0.1}
    run.evaluation.slices += [
        Slice(column="branch", value="two rows", rows=2, metrics=metrics, observed=0.5, predicted=0.4),
        Slice(column="branch", value="one default", rows=200, metrics=metrics, observed=0.005, predicted=0.01),
    ]
    north, south, *small = table(slices.section(run.facts()), "By branch")
    rows = run.test[run.test.branch == "north"]
    expected = (rows.default == "yes").mean(), special.expit(1.5 * rows.debt - 3).mean()
    assert (float(north["Observed"]), float(north["Predicted"])) == pytest.approx(expected, abs=0.001)
    assert float(south["AUC"]) > 0.7 and [row["AUC"] for row in small] == ["–", "–"]


def test_a_column_that_moves_over_time_is_named(tmp_path):
    random, day = np.random.default_rng(0), np.arange(2000.0)
    rows = {"day": day, "price": random.normal(day / 500), "size": random.normal(size=2000), "y": ["a", "b"] * 1000}
    run = MadeUpRun(tmp_path, rows, features={"use": ["price", "size"]}, split={"time": "day"})
    section = columns.section(run.facts(), [])
    found = {row["Column"]: float(row["PSI, test"]) for row in table(section, "Columns")}
    assert found["price"] > 1 and found["size"] < 0.1 and found["y"] < 0.01
    assert section.lead.endswith('The population has moved in "price".')


def test_new_files_are_set_against_the_live_models_training_rows(tmp_path):
    (tmp_path / "old").mkdir()
    debt = np.random.default_rng(0).normal(2, 1, 500)
    live = MadeUpRun(tmp_path / "old", {"debt": debt, "default": ["yes", "no"] * 250}).facts().model
    facts = replace(loans(tmp_path).facts(), live=live)
    found = {row["Column"]: row["PSI, new files"] for row in table(columns.section(facts, []), "Columns")}
    assert float(found["debt"]) > 1 and found["branch"] == "–"
    live.card.files = {file.digest: file.size for file in facts.ingested.files}
    assert "PSI, new files" not in table(columns.section(facts, []), "Columns")[0]


def test_a_run_that_passed_without_a_push_is_not_called_rejected(tmp_path):
    run = evaluate(loans(tmp_path))
    run.version = None
    page = run.page()
    assert page.texts("h1") == ["Passed, and not pushed"]
    assert "beats a constant" in page.text and "No model is live." in page.text


def test_a_threshold_from_costs_names_them_and_what_the_mistakes_cost(tmp_path):
    run = loans(tmp_path)
    run.model = ModelSpec(type="logistic", threshold={"false_positive": 1, "false_negative": 9})
    text = evaluate(run).page().text
    flagged, is_yes = special.expit(1.5 * run.test.debt - 3) >= 0.1, run.test.default == "yes"
    cost = np.mean((flagged & ~is_yes) + 9 * (~flagged & is_yes))
    assert "probability of 0.1, because a false positive costs 1 and a false negative 9." in text
    assert f"cost {cost:.3g} per test row" in text


def test_a_refitted_model_is_judged_as_it_was_before_it_saw_the_test_rows(tmp_path):
    run = evaluate(loans(tmp_path))
    facts = run.facts()
    before, stored = table(lift.section(facts), "The deciles in figures"), tmp_path / EVALUATED
    shutil.copytree(tmp_path / CARD.parent, tmp_path / "copy")
    shutil.move(tmp_path / "copy", stored / CARD.parent)
    (stored / CARD).write_text(facts.model.card.model_dump_json())
    (stored / ENCODING).write_text(run.encoding.model_dump_json())
    run.weights[0] = 4
    facts = run.facts()
    facts.model.card.refitted = True
    assert table(lift.section(facts), "The deciles in figures") == before
    assert "was then refitted to all 5,000 rows" in headline(run.spec, run.record, 1, facts).consequence


def test_settings_stand_beside_their_changes_from_the_run_before_and_the_live_models():
    pushed = Record(run=1, status="pushed", version=1, settings={"model.type": "logistic"})
    tried = Record(run=2, status="passed", no_push=True, settings=pushed.settings | {"model.l2": 0.1})
    now = Record(run=4, status="pushed", version=2, settings=tried.settings | {"features.curves": "auto"})
    records = [now, Record(run=3, status="rolled_back"), tried, pushed]
    section = settings.section(records, live_run=1)
    assert {panel.title: panel.lines for panel in section.panels[:-1]} == {
        "Changed from run 2, the run before": ["features.curves: none → auto"],
        "Changed from run 1, the live model's": ["model.l2: auto → 0.1", "features.curves: none → auto"],
    }
    assert table(section, "Of this run")[1] == {"Key": "model.l2", "Value": "0.1"}
    verdict = history.section(records).panels[-1].rows[2][1]
    assert (verdict.text, verdict.detail) == ("passed under --no-push", "Changed model.l2: auto → 0.1")
    assert settings.section([now.model_copy(update={"run": 5}), *records], 4).lead == "They are those of run 4."
