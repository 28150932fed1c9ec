"""Kills, a full disk, and other processes at work."""

import json
import logging
import shutil
from contextlib import contextmanager
from pathlib import Path

import pytest
from forking import Forked, run_forked
from running import COMMAND, churn_day, coefficients, latest, live_path, run

from tfx_linear.serving.saved_model.scorer import Scorer
from tfx_linear.spec import OutputBusy, load_spec
from tfx_linear.store import Output

COMPONENTS = [
    *("LiveModelResolver", "TableExampleGen", "TableStatisticsGen", "DataGate"),
    *("FeatureTransform", "LinearTrainer", "LinearEvaluator", "AtomicPusher"),
]


@pytest.fixture
def next_night(project):
    churn_day(3).to_csv(project.parent / "exports/day3.csv", index=False)
    return project


def doomed_runs(spec, *mishaps):
    result = run_forked([Path(__file__).with_name("doomed_runs.py"), spec, *mishaps], timeout=400)
    assert result.returncode == 0, result.stderr[-3000:]
    return [json.loads(line) for line in result.stdout.splitlines()]


@pytest.mark.long
def test_after_a_kill_in_every_step_and_a_full_disk_the_next_run_finishes(next_night):
    kills = [*COMPONENTS, "before the rename"]
    assert doomed_runs(next_night, *kills, "full disk") == [*[[-9, [1]]] * len(kills), [1, [1]]]
    assert "disk is full" in latest(next_night).reasons[0]
    Scorer(live_path(next_night)).answer_sample_row()
    assert run(next_night).version == 2
    assert sorted(path.name for path in live_path(next_night).parent.iterdir() if path.is_dir()) == ["1", "2"]


def test_a_kill_just_after_the_rename_counts_as_the_push_that_it_was(next_night):
    assert doomed_runs(next_night, "after the rename") == [[-9, [1, 2]]]
    record = run(next_night)
    assert (record.run, record.status, record.version) == (2, "pushed", 2)
    Scorer(live_path(next_night)).answer_sample_row()


def test_a_killed_fit_resumes_and_ends_on_the_same_weights(project, tmp_path):
    train = "train={solver: adam, learning_rate: 0.01, steps: 6000, log_every: 500, checkpoint_every: 500}"
    settings = [train, f"output={tmp_path / 'broken'}"]
    command = [COMMAND, "run", project, "--set", settings[0], "--set", settings[1]]
    with Forked(command) as process:
        next(line for line in process.stderr if "step 1,500" in line)
        process.kill()
    broken, unbroken = load_spec(project, settings), load_spec(project, [train, f"output={tmp_path / 'unbroken'}"])
    assert (run(broken).fit["resumed_from"] >= 1000, run(unbroken).fit["resumed_from"]) == (True, 0)
    assert coefficients(broken).equals(coefficients(unbroken))


@contextmanager
def before(component, action, caplog):
    def watch(record):
        if getattr(record, "component", None) == component:
            action()
        return True

    logger = logging.getLogger("tfx_linear")
    logger.addFilter(watch)
    try:
        with caplog.at_level("DEBUG", "tfx_linear"):
            yield
    finally:
        logger.removeFilter(watch)


def test_the_pusher_refuses_if_the_live_version_has_changed(next_night, caplog):
    first = live_path(next_night)
    with (
        before("AtomicPusher", lambda: shutil.copytree(first, first.with_name("7")), caplog),
        pytest.raises(OutputBusy, match="live model has changed"),
    ):
        run(next_night)
    assert live_path(next_night).name == "7"


def test_a_plain_run_gives_way_to_one_that_began_between_its_steps(next_night, caplog):
    with before("LinearTrainer", Output.of(load_spec(next_night)).start_run, caplog), pytest.raises(OutputBusy):
        run(next_night)
    assert live_path(next_night).name == "1"
