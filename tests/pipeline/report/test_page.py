import csv
import json
import re
import shlex
import subprocess

import numpy as np
import pyarrow as pa
import pytest
from pipeline.report.made_up_runs import FORMULA, SCRIPT, SHELL, MadeUpRun, Page, customers, hostile_columns

from tfx_linear.checks.evaluation.findings import Slice
from tfx_linear.data.schema.layout import Column
from tfx_linear.features.terms.factors.category import Category
from tfx_linear.features.terms.slot import Slot
from tfx_linear.pipeline.report.page import write_report
from tfx_linear.spec import PushSpec
from tfx_linear.store import Output, Record

LARGEST_PAGE = 400_000


@pytest.fixture
def run(tmp_path):
    return MadeUpRun(tmp_path, customers())


def sent_by_curl(page):
    """The request's body, once a shell has read the command. A function stands in for curl."""
    curl = 'curl() { if [ "$3" = @- ]; then cat; else printf %s "$3"; fi; }\n'
    script = page.path.with_suffix(".sh")
    script.write_text(curl + page.texts("pre")[-1], encoding="utf-8")
    [row] = json.loads(subprocess.run(["sh", script], capture_output=True, check=True).stdout)["instances"]
    return row


def test_the_server_is_reached_from_this_machine_only(run):
    folder = run.spec.output / 'a, "b": $c'
    run.spec = run.spec.model_copy(update={"push": PushSpec(path=folder)})
    words = shlex.split(run.page().texts("pre")[-2].replace("\\\n", ""))
    options = dict(zip(words, words[1:], strict=False))
    assert words[:2] == ["docker", "run"] and words.count("--publish") == 1 and "--port=0" in words
    assert options["--publish"] == "127.0.0.1:8501:8501"
    assert next(csv.reader([options["--mount"]])) == ["type=bind", f"source={folder}", "target=/models", "readonly"]


def test_a_pushed_run_leads_with_its_verdict_and_has_every_part(run):
    page = run.page()
    assert page.path == Output.of(run.spec).report(1)
    assert re.match(r"model · run 1 · [\d :-]+ UTC Pushed as version 1 The data is valid", page.text)
    assert page.texts("h2") == ["Scores", "Effects", "Errors", "Data", "History", "Training", "Serving"]
    assert {
        "Confusion matrix",
        "ROC curve",
        "Precision and recall by threshold",
        "Calibration",
        "Largest effects",
        "Loss",
        "Train and test score",
        "Penalty path",
    } <= set(page.texts("h3"))


def test_the_test_figure_stands_beside_train_live_and_constant(run):
    run.evaluation.live_metrics = {"accuracy": 0.803}
    text = run.page().text
    assert "Test Train Live model Constant" in text
    assert "0.812 0.785 to 0.826 0.834 0.803 0.500" in text


def test_a_rejected_run_says_why_and_what_is_still_served(run):
    (run.spec.push_path / "4").mkdir(parents=True)
    (run.spec.push_path / "4" / "saved_model.pb").touch()
    run.version, run.evaluation.reasons = None, ["It is worse."]
    text = run.page().text
    assert "Model rejected It is worse. Nothing was pushed. Version 4 is still the live model." in text
    assert "This model was not pushed." in text


def test_a_forced_push_does_not_claim_to_have_passed(run):
    run.evaluation.reasons = ["It is worse."]
    text = run.page().text
    assert "Pushed as version 1 Pushed by --force, although: It is worse." in text
    assert "beats a constant" not in text


def test_a_leak_warning_stands_under_the_verdict(run):
    run.evaluation.leak = '"<copy>" alone gives "y".'
    text = run.page().text
    assert text.index("Pushed") < text.index('give the label away. "<copy>" alone gives "y"') < text.index("Scores")


def test_a_run_that_stopped_early_has_its_reasons_and_the_history(run):
    Output.of(run.spec).history.write(run.record)
    reasons = [f"column {index} is <b>empty</b>" for index in range(2000)]
    Output.of(run.spec).history.write(Record(run=2, status="invalid_data", reasons=reasons))
    page = Page(write_report(run.spec, 2, None))
    assert (page.texts("h1"), page.texts("h2")) == (["Invalid data"], ["History"])
    assert "column 0 is <b>empty</b>" in page.text
    assert "And 1,980 more" in page.text
    assert "pushed as version 1" in page.text


def test_names_and_values_stay_text_and_nothing_is_fetched(tmp_path):
    run = MadeUpRun(tmp_path, hostile_columns(), "softmax")
    run.evaluation.slices = [Slice(column=FORMULA, value=SCRIPT, rows=9, metrics={"accuracy": 1})]
    run.record.notices = run.record.reasons = run.evaluation.reasons = run.notes = [SCRIPT]
    page = run.page()
    assert all(text in page.text for text in (SCRIPT, FORMULA, SHELL, "流失", "</svg><hr>", '结果"><hr>'))
    assert not {"script", "hr"} & {tag for tag, _ in page.elements}
    links = [found[key] for _, found in page.elements for key in ("src", "href") if key in found]
    assert links and all(link.startswith(("#", "data:")) for link in links)
    assert not re.search(r"url\(|@import", page.source)


def test_the_request_survives_the_shell(tmp_path):
    row = sent_by_curl(MadeUpRun(tmp_path, hostile_columns(), "softmax").page())
    assert row["u4ef7_u683c_x_7_7"] == SHELL


def test_the_request_has_typical_values_and_no_raw_text(tmp_path):
    columns = {
        "Joined": ["2024-03-01", "2024-03-02", "2024-03-03"] * 40,
        "note": [f"please call Ann about order {index}" for index in range(120)],
        "code": [f"secret-{index}" for index in range(120)],
        **customers(),
    }
    run = MadeUpRun(tmp_path, columns, features={"types": {"note": "text", "code": "category"}})
    row = sent_by_curl(run.page())
    assert row.pop("joined") in ("2024-03-01", "2024-03-02")
    assert row.pop("monthly_charge") == pytest.approx(columns["Monthly Charge"].mean(), abs=1)
    assert row == {"note": "sample text", "code": "", "plan": "basic"}


def test_columns_show_type_missing_values_drift_and_what_was_left_out(tmp_path):
    run = MadeUpRun(tmp_path, {"age": [None, 30.5, 40.5, 50.5] * 30, "same": [1] * 120, **customers()})
    run.drift = {"age": 0.321}
    missing = f"{run.encoding.numbers[0].missing:.1%}".replace(".0%", "%")
    text = run.page().text
    assert f"age number: 30.5 to 50.5, median 40.5 {missing} 0.321" in text
    assert 'plan category: 3 values, most often "basic" 0%' in text
    assert text.count('left out "same"') == 1


def test_effects_are_ranked_by_spread_and_given_in_the_files_units(tmp_path):
    steps = np.arange(100.0)
    columns = {"grams": steps * 1000 + 0.5, "metres": steps**2 % 7 / 10, "third": steps % 3 / 2, "y": steps**2 % 11}
    run = MadeUpRun(tmp_path, columns, "linear", {"scale": "none"})
    run.weights[:, 0] = [0.002, -5, 0]
    run.coefficients = pa.table(
        {"term": ["grams", "metres"], "p_value": [1e-9, 0.25], "low": [0.001, -12.0], "high": [0.003, 2.0]}
    )
    assert "p-value grams 0.002 0.001 to 0.003 <0.001 metres −5 −12 to 2 0.250 Errors" in run.page().text


def test_telling_words_are_listed_for_each_side(tmp_path):
    columns = {"message": ["win a prize", "see you at lunch"] * 40, "kind": ["spam", "ham"] * 40}
    run = MadeUpRun(tmp_path, columns, features={"types": {"message": "text"}}, positive="spam")
    run.weights[:, 0] = [{"prize": 3, "lunch": -2}.get(word, 0) for word in run.encoding.texts[0].words]
    text = run.page().text
    assert re.search(r"Telling words for spam .*? In rows prize 3 25% Telling words for .*? In rows lunch −2 25%", text)


def test_images_show_weights_and_only_real_mistakes(tmp_path):
    run = MadeUpRun(tmp_path, {"a": np.arange(90.0) / 7, "digit": list("012") * 30}, "softmax")
    layout = run.encoding.layout.model_copy(update={"features": [Column(name="image", type="image", shape=[2, 3])]})
    run.encoding = run.encoding.model_copy(update={"layout": layout, "numbers": []})
    run.make_up_fit()
    run.evaluation.samples["mistakes"] = {"image": [[0] * 6, [255] * 6], "label": [2, 1], "prediction": [0, 1]}
    page = run.page()
    captions = [found["alt"] for tag, found in page.elements if tag == "img"]
    assert captions == [*(f"Weights by class: {digit}" for digit in "012"), "Worst mistakes: 2 as 0"]
    assert sent_by_curl(page) == {"image": [64] * 6}


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("model", ["linear", "logistic", "softmax", "svm"])
@pytest.mark.parametrize("names", ["a", "ab"])
def test_zero_weights_missing_values_and_one_test_row_still_draw(tmp_path, model, names):
    random = np.random.default_rng(0)
    label = random.normal(size=60) if model == "linear" else ["yes", "no"] * 30
    run = MadeUpRun(tmp_path, {**{name: random.normal(size=60) for name in names}, "y": label}, model)
    run.weights[:] = 0
    test = run.evaluation.samples["test"]
    run.evaluation.samples["test"] = {"label": [0], "scores": test["scores"][:1], "x": [[np.nan] * len(names)]}
    run.evaluation.ranking = {"scores": [0], "positive": [0], "negative": [1]}
    run.training.curve = [{"step": 0, "objective": 0, "train_score": 0, "test_score": None}]
    page = run.page()
    assert ("Fit" in page.texts("h2")) == (len(names) == 1 or model != "linear")
    assert not re.search(r"\b(nan|inf)\b", page.source)


def widen(run, columns=2000, levels=100_000):
    names = [f"a rather long name for the column with the number {index}" for index in range(columns)]
    numbers = [run.encoding.numbers[0].model_copy(update={"column": name, "name": name}) for name in names]
    factor = Category(
        kind="category", column="shop", name="shop", levels=[*map(str, range(levels))], counts=[2] * levels
    )
    features = [*(Column(name=name, type="number") for name in names), Column(name="shop", type="category")]
    layout = run.encoding.layout.model_copy(update={"features": features})
    run.encoding = run.encoding.model_copy(
        update={"layout": layout, "numbers": numbers, "slots": [Slot(factors=[factor])]}
    )
    run.make_up_fit()
    return names


def test_thousands_of_columns_and_terms_keep_the_page_small_and_the_request_whole(run):
    names = widen(run)
    run.weights[1234], run.drift = 0, {names[1234]: 0.987}
    page = run.page()
    assert len(page.source) < LARGEST_PAGE
    assert "These are 200 of 2,001 features." in page.text
    assert "0.987" in page.text  # The column that drifted, although it has no influence.
    assert len(sent_by_curl(page)) == 2001


def test_a_thousand_classes_and_slices_and_a_year_of_runs_keep_the_page_small(tmp_path):
    run = MadeUpRun(tmp_path, customers(), "softmax")
    run.encoding.layout.classes = [f"class {index}" for index in range(1000)]
    run.make_up_fit()
    run.evaluation.confusion[700][900] = 77
    run.evaluation.slices = [
        Slice(column="shop", value=f"shop {index}", rows=50, metrics={"accuracy": 0.1 if index == 555 else 0.9})
        for index in range(1000)
    ]
    history = Output.of(run.spec).history
    history.folder.mkdir(parents=True)
    for number in range(1, 366):
        record = Record(run=number, status="pushed", version=number, metrics={"accuracy": 0.8 + number / 1e4})
        (history.folder / f"{number}.json").write_text(record.model_dump_json())
    run.record.run = run.record.version = 366
    page = run.page()
    assert len(page.source) < LARGEST_PAGE
    assert re.search(r"Confusion matrix .*? class 700 [\d ]*77 .*? class 900 .*? By class", page.text)
    assert "Value Rows AUC Accuracy shop 555" in page.text
    assert "Accuracy over the runs" in page.texts("h3")
