"""`run` from Python."""

import html
import json
import logging
import os
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pandas as pd
import polars as pl
import psutil
import pytest
from running import churn_day, cli_json, write_spec
from running import run as run_here

from tfx_linear.pipeline import compare, run
from tfx_linear.serving import load_model
from tfx_linear.spec import InputError, OutputBusy, load_spec
from tfx_linear.store import Output

MODEL = {"type": "logistic", "l2": 0.001}


def process_state():
    loggers = [logging.getLogger(name) for name in ("", "tfx_linear", "absl")]
    return (
        [(one.level, one.propagate, [*one.handlers]) for one in loggers],
        [signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)],
        [os.fstat(descriptor).st_ino for descriptor in (1, 2)],
        dict(os.environ),
        Path("/proc/self/status").read_text().splitlines()[1],  # The umask.
    )


@pytest.mark.long
def test_a_frame_is_run_quietly_and_privately(tmp_path, capfd):
    frame = churn_day(1, 1000).assign(secret="hunter2")
    spec, output = write_spec(tmp_path, data={"label": "churn"}, model=MODEL), tmp_path / "runs/spec"
    before = process_state()
    result = run(spec, data=frame)
    assert process_state() == before
    printed = capfd.readouterr()
    steps = [
        line.split()[0] for line in printed.err.splitlines() if " ... " not in line and not line.startswith("note")
    ]
    assert (printed.out, steps) == ("", ["ingest", "validate", "transform", "train", "evaluate", "push", "report"])
    assert (result.status, result["version"], sum(result.rows.values())) == ("pushed", 1, 1000)
    assert html.escape(Path(result.report).read_text()) in result._repr_html_()
    assert (load_model(result.model).predict(frame).prediction == frame.churn).mean() > 0.75

    copies = [path for name in ("work", "reports", "baselines", "history") for path in (output / name).rglob("*")]
    assert copies and not [path for path in copies if path.is_file() and path.stat().st_mode & 0o077]
    assert not (output / "work/frame").exists()
    assert run(spec, data=pl.from_pandas(frame)).status == "unchanged"


def test_the_result_has_the_fields_of_json(project):
    assert json.loads(json.dumps(result := run(project))) == cli_json("run", project)[1]
    assert result.status == "unchanged" and not hasattr(result, "absent")


@pytest.mark.long
def test_a_verdict_against_the_frame_is_returned(project):
    result = run(project, data=churn_day(3, 1000).drop(columns="tenure"))
    assert result.status == "invalid_data" and 'frame has no column "tenure"' in result.reasons[0]


@pytest.mark.long
def test_an_error_is_raised_with_its_line_and_leaves_no_copy(tmp_path, capfd):
    spec = tmp_path / "spec.yaml"
    spec.write_text("model: {type: logistic}\ndata:\n  label: chrun\n")
    with pytest.raises(InputError, match='spec.yaml:3 data.label: frame has no column "chrun". Did you mean "churn"'):
        run(spec, data=churn_day(1))
    assert "chrun" not in capfd.readouterr().err and not (tmp_path / "runs/spec/work/frame").exists()


def test_bad_arguments_are_refused_before_anything_is_written(tmp_path):
    spec = {"output": tmp_path / "output", "data": {"label": "churn"}, "model": MODEL}
    for keywords, words in [
        ({"data": churn_day(1), "settings": {"model.l2": -1}}, "model.l2: needs auto or a number"),
        ({"data": [1, 2]}, "frame is needed"),
        ({"data": churn_day(1), "orchestrator": "airflow"}, "needs local or beam"),
        ({}, "data: needs path"),
    ]:
        with pytest.raises(InputError, match=words):
            run(spec, **keywords)
    assert not (tmp_path / "output").exists()


def test_a_held_folder_is_busy_and_keeps_the_frame_of_its_run(project):
    output = Output.of(spec := load_spec(project))
    with output.hold():
        (output.work / "frame").write_text("the other run's")
        with pytest.raises(OutputBusy):
            run(spec, data=churn_day(3))
    assert (output.work / "frame").read_text() == "the other run's"


@pytest.mark.parametrize(
    ("victim", "number"), [("caller", signal.SIGINT), ("caller", signal.SIGKILL), ("run", signal.SIGKILL)]
)
def test_the_frame_is_removed_whichever_process_is_stopped(tmp_path, victim, number):
    spec, copy = write_spec(tmp_path, data={"label": "y"}, model=MODEL), tmp_path / "runs/spec/work/frame"
    program = (
        "import sys, signal, pyarrow; from tfx_linear.pipeline import run;"
        "signal.signal(signal.SIGINT, signal.default_int_handler);"
        "run(sys.argv[1], data=pyarrow.table({'x': [0.5, 1.5] * 50, 'y': [0, 1] * 50}))"
    )
    with subprocess.Popen([sys.executable, "-c", program, spec], stderr=subprocess.PIPE, text=True) as caller:
        while not (tmp_path / "runs/spec/work/logs/1.log").exists():
            assert caller.poll() is None, caller.stderr.read()
            time.sleep(0.02)
        assert copy.stat().st_mode & 0o777 == 0o600
        [child] = psutil.Process(caller.pid).children()
        os.kill(caller.pid if victim == "caller" else child.pid, number)
        said = caller.stderr.read()
    while child.is_running() and child.status() != psutil.STATUS_ZOMBIE:
        time.sleep(0.02)
    assert not copy.exists() and not (tmp_path / "runs/spec/serving/1").exists()
    assert ("killed by signal 9" in said) == (victim == "run")


def test_compare_gives_a_frame_the_figures_of_its_file_and_a_private_page(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(scratch := tmp_path / "scratch"))
    scratch.mkdir()
    (frame := churn_day(1)).to_csv(tmp_path / "rows.csv", index=False)
    spec = write_spec(tmp_path, data={"path": "rows.csv", "label": "churn"}, model=MODEL)
    of_file = compare(spec, {"model.l2": [10, 0.01]}, folds=2)
    (tmp_path / "rows.csv").unlink()
    of_frame = compare(spec, {"model.l2": [10, 0.01]}, folds=2, data=frame)
    assert of_frame.best == 1 and of_frame.variants == of_file.variants
    assert not of_frame.report.stat().st_mode & 0o077 and not list(scratch.glob("tfx-linear-*"))


@pytest.mark.long
def test_settings_apply_and_push_false_serves_nothing(project):
    result = run(project, settings={"model.l2": 0.002}, push=False)
    assert (result.status, result.version, result.fit["l2"]) == ("passed", None, 0.002)
    assert Output.of(load_spec(project)).versions.live() == 1 and load_model(result.model).classes == ["No", "Yes"]


def test_a_frame_closes_no_earlier_report_and_its_copies_of_test_rows_are_named(tmp_path):
    churn_day(1).to_csv(tmp_path / "train.csv", index=False)
    churn_day(2).to_csv(tmp_path / "test.csv", index=False)
    spec = write_spec(tmp_path, data={"path": "train.csv", "test_path": "test.csv", "label": "churn"}, model=MODEL)
    assert run_here(spec).notices == []
    output = Output.of(load_spec(spec))
    modes = [path.stat().st_mode for path in (output.report(1), output.history.path(1))]
    result = run(spec, data=pd.concat([churn_day(1), churn_day(2)]), push=False)
    assert any("400 of its 400 rows are training rows too" in notice for notice in result.notices)
    assert [path.stat().st_mode for path in (output.report(1), output.history.path(1))] == modes
    assert not any(path.stat().st_mode & 0o077 for path in (output.report(2), output.history.path(2)))
