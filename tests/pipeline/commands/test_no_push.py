"""`run --no-push`, and the models of runs that pushed nothing."""

import json
from pathlib import Path

from running import cached_files, churn_day, cli, cli_json, cli_table

from tfx_linear.serving.card import StoredModel
from tfx_linear.spec import load_spec
from tfx_linear.store import Output


def served_and_remembered(project):
    output = Output.of(load_spec(project))
    paths = (path for folder in (output.push_path, output.baselines) for path in folder.rglob("*"))
    return {path: path.read_bytes() for path in paths if path.is_file() and not path.name.startswith(".")}


def test_a_passed_model_is_not_served_and_can_be_inspected(project):
    before, cached = served_and_remembered(project), cached_files(project)
    options = ["--set", "model.l2=0.002", "--set", "features.buckets.tenure=4", "--set", "features.types.plan=category"]
    code, answer = cli_json("run", project, "--no-push", *options)
    assert (code, answer["status"], answer["version"]) == (0, "passed", None)
    assert "<h1>Passed" in Path(answer["report"]).read_text()
    assert served_and_remembered(project) == before and cached.items() <= cached_files(project).items()
    assert StoredModel(Path(answer["model"])).card.metrics == answer["metrics"]
    assert cli_table("coefficients", project, "--run", 2).term.str.contains("bucket|tenure=").any()
    assert len(cli_table("predict", project, project.parent / "exports/day1.csv", "--run", 2)) == 1000
    assert cli_json("run", project)[1]["status"] == "unchanged"

    first, second = json.loads(cli("history", project, "--json").stdout)["runs"]
    assert (first["settings"]["model.l2"], first["changes"], second["model"]) == (0.001, [], answer["model"])
    assert "model.l2: 0.001 → 0.002" in second["changes"]
    text = cli("history", project).stdout
    assert "--no-push" in text and "model.l2=0.001" in text and "changed model.l2: 0.001 → 0.002" in text
    assert cli_json("run", project, *options)[1]["version"] == 2


def test_data_that_a_trial_accepted_still_stops_the_scheduled_run(project):
    rows = churn_day(3)
    rows.assign(tenure=rows.tenure * 1000).to_csv(project.parent / "exports/day3.csv", index=False)
    _, trial = cli_json("run", project, "--no-push", "--accept-data", "--set", "evaluate.require.auc=0.999")
    assert trial["status"] == "rejected" and StoredModel(Path(trial["model"])).card.run == 2
    assert cli_json("run", project)[1]["status"] == "invalid_data"
    assert cli("effects", project, "--run", 3).stderr == "Run 3 ended before it had a model.\n"


def test_options_that_contradict_each_other_are_refused(project):
    for arguments in (["run", "--no-push", "--force"], ["effects", "--run", 1, "--version", 1]):
        result = cli(arguments[0], project, *arguments[1:])
        assert result.returncode == 2 and "Keep one of them" in result.stderr
    assert "There is no run 9" in cli("effects", project, "--run", 9).stderr
