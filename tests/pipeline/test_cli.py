"""The command line, as a process."""

import json
import os
import signal
import subprocess
import sys
from importlib.metadata import version

import psutil
import pytest
from forking import Forked
from running import COMMAND, EXAMPLES, churn_day, cli, cli_json, fresh_cli, latest, live_path, write_spec

from tfx_linear.spec import load_spec
from tfx_linear.store import Output

STEPS = ["ingest", "validate", "transform", "train", "evaluate", "push", "report"]


def loaded_modules(*arguments):
    result = subprocess.run(
        [sys.executable, "-X", "importtime", COMMAND, *map(str, arguments)], capture_output=True, text=True
    )
    return result, {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}


# Both import the same, so one new interpreter shows that importing prints nothing.
@pytest.mark.parametrize(("orchestrator", "command"), [("local", fresh_cli), ("beam", cli)], ids=["local", "beam"])
def test_a_run_prints_a_line_per_step_and_one_json_object(tmp_path, tmp_path_factory, orchestrator, command):
    options = ["--set", f"output={tmp_path}", "--json", "--orchestrator", orchestrator]
    temporary = tmp_path_factory.mktemp("temporary")
    result = command("run", EXAMPLES / "iris.yaml", *options, env=os.environ | {"TMPDIR": str(temporary)})
    assert list(temporary.iterdir()) == []
    assert [line.split()[0] for line in result.stderr.splitlines() if " ... " not in line] == STEPS
    answer = json.loads(result.stdout)
    assert (result.returncode, answer["status"], answer["version"]) == (0, "pushed", 1)
    assert (answer["model"], answer["report"]) == (str(tmp_path / "serving/1"), str(tmp_path / "reports/1.html"))
    assert sum(answer["rows"].values()) == 150 and answer["metrics"]["accuracy"] >= 0.87
    assert answer["fit"].keys() >= {"objective", "converged", "iterations", "l2", "seconds", "device", "workers"}
    assert answer["seconds"].keys() >= {"TableExampleGen", "LinearTrainer", "AtomicPusher"}
    assert "evaluate" in (tmp_path / "work/logs/1.log").read_text()


def test_unchanged_inputs_and_check_load_no_tensorflow(project):
    result, modules = loaded_modules("run", project, "--json")
    assert (result.returncode, json.loads(result.stdout)["status"]) == (0, "unchanged")
    assert json.loads(result.stdout)["model"] == str(live_path(project))
    assert "pydantic" in modules and not modules & {"tensorflow", "pyarrow", "numpy"}
    result, modules = loaded_modules("check", project, "--json")
    assert json.loads(result.stdout)["columns"]["plan"]["distinct"] == 3 and "tensorflow" not in modules


def test_a_rejection_exits_4_and_is_repeated(project):
    first, again = (cli_json("run", project, "--set", "evaluate.require.auc=0.999") for _ in range(2))
    assert first[0] == again[0] == 4 and first[1]["reasons"] == again[1]["reasons"]
    assert first[1]["reasons"][0].startswith("--set evaluate.require.auc: must be at least 0.999")
    history = cli("history", project).stdout.splitlines()
    assert "pushed 1" in history[0] and "rejected" in history[1] and "Version 1 is live" in history[-1]


def test_invalid_data_exits_3_with_a_report_also_on_beam(project):
    churn_day(3).drop(columns="plan").to_csv(project.parent / "exports/day3.csv", index=False)
    code, answer = cli_json("run", project, "--orchestrator", "beam")
    assert (code, answer["status"]) == (3, "invalid_data")
    with open(answer["report"], encoding="utf-8") as report:
        assert "day3.csv" in report.read()


@pytest.mark.parametrize(
    ("content", "model_type", "cause"),
    [
        (None, "logistic", "spec.yaml:1 data.path: "),
        ("", "logistic", "empty"),
        ("x,yy\n1,a\n2,b\n", "logistic", 'Did you mean "yy"'),
        ("x,y\n" + "".join(f"{i % 7},a\n" for i in range(30)), "logistic", "only the class"),
        ("x,y\n" + "".join(f"{i % 7},{'abc'[i % 3]}\n" for i in range(30)), "logistic", "softmax"),
        ("x,y\n" + "".join(f"{i / 7},{i % 5}\n" for i in range(200)) + "about 3,1\n", "linear", "rows.csv:202"),
    ],
    ids=["no file", "empty", "no label", "one class", "three classes", "a word"],
)
def test_bad_input_exits_2_with_its_cause(tmp_path, content, model_type, cause):
    if content is not None:
        (tmp_path / "rows.csv").write_text(content)
    spec = write_spec(tmp_path, data={"path": "rows.csv", "label": "y"}, model={"type": model_type})
    result = cli("run", spec, "--json")
    assert (result.returncode, json.loads(result.stdout)["status"]) == (2, "error")
    assert cause in result.stderr and "Traceback" not in result.stderr


def test_a_second_run_exits_5(project):
    with Output.of(load_spec(project)).hold():
        code, answer = cli_json("run", project)
    assert (code, answer["status"]) == (5, "error")


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_ends_a_run_cleanly_and_it_listens_only_on_loopback(project, number):
    settings = ["--set", "train={solver: sgd, steps: 100000000, log_every: 100}"]
    with Forked([COMMAND, "run", project, *settings]) as process:
        next(line for line in process.stderr if line.startswith("train"))
        sockets = psutil.Process(process.pid).net_connections()
        process.send_signal(number)
        _, rest = process.communicate(60)
    assert (process.returncode, "Traceback" in rest, "interrupted" in rest) == (128 + number, False, True)
    assert (latest(project).status, live_path(project).name) == ("error", "1")
    assert {one.laddr.ip for one in sockets if one.status == "LISTEN"} <= {"127.0.0.1", "::1", "::ffff:127.0.0.1"}


def test_the_release_is_printed():
    result = fresh_cli("--version")
    assert (result.returncode, result.stdout) == (0, f"tfx-linear {version('tfx-linear')}\n")
