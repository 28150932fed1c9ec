"""An output folder and a push path that are not of the same day."""

import shutil

import pytest
from running import churn_day, cli_json, live_path, run

from tfx_linear.pipeline.commands.history import read_history
from tfx_linear.pipeline.commands.rollback import roll_back
from tfx_linear.spec import load_spec
from tfx_linear.store import Output


@pytest.fixture(scope="module")
def second_night(first_night, tmp_path_factory):
    folder = shutil.copytree(first_night, tmp_path_factory.mktemp("second_night") / "project")
    churn_day(3).to_csv(folder / "exports/day3.csv", index=False)
    assert run(folder / "spec.yaml").version == 2
    return folder


@pytest.fixture
def restored(project, second_night):
    """The output folder of the first night, with the exports and the push path of the second."""
    Output.of(load_spec(project)).claim()
    today = load_spec(second_night / "spec.yaml").push_path
    shutil.copytree(today / "2", load_spec(project).push_path / "2")
    shutil.copy(second_night / "exports/day3.csv", project.parent / "exports")
    return project


def lose_all_but_the_models(spec):
    for path in set(spec.output.iterdir()) - {spec.push_path}:
        shutil.rmtree(path) if path.is_dir() else path.unlink()


def runs(spec):
    return [(one["run"], one["status"], one["version"]) for one in read_history(load_spec(spec))["runs"]]


def test_the_live_models_inputs_are_unchanged_though_its_run_is_lost(restored, second_night):
    assert runs(restored) == [(1, "pushed", 1), (2, "pushed", 2)]
    assert Output.of(load_spec(restored)).history.latest_run() == 1, "history only reads"
    code, summary = cli_json("run", restored)
    assert (code, summary["status"], summary["version"]) == (0, "unchanged", 2)
    assert summary["metrics"] == Output.of(load_spec(second_night / "spec.yaml")).history.read(2).metrics


def test_a_verdict_on_yesterdays_model_is_not_repeated_and_a_worse_model_stays_out(restored):
    output = Output.of(load_spec(restored))
    assert output.standing_verdict(output.history.read(1).fingerprint, False, False) is None
    record = run(load_spec(restored, ["model.l2=3"]))
    assert (record.run, record.status, live_path(restored).name) == (3, "rejected", "2")
    assert all(words in record.reasons[0] for words in ("worse than the live one", "may have trained on", "--force"))
    churn_day(4).to_csv(restored.parent / "exports/day4.csv", index=False)
    assert run(restored).version == 3


def test_a_rollback_needs_nothing_but_the_models(restored):
    spec = load_spec(restored)
    lose_all_but_the_models(spec)
    assert roll_back(spec, None) == (1, 3)
    expected = [(1, "pushed", 1), (2, "pushed", 2), (3, "rolled_back", 3)]
    assert runs(spec) == expected
    lose_all_but_the_models(spec)
    code, summary = cli_json("run", restored)
    assert (code, summary["status"], summary["version"], runs(spec)) == (0, "unchanged", 3, expected)
