"""Whole runs on a real Flink cluster. Under root, its workers are another user."""

import os
import subprocess
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import flink_cluster as flink
import numpy as np
import pandas as pd
import psutil
import pytest
from forking import Forked
from running import COMMAND, artifact, churn_day, cli_json, coefficients, latest, run, statistics_figures, write_spec

from tfx_linear.data.shards import parts, read_manifest, shards
from tfx_linear.spec import load_spec

# These stay in one file, and so run one at a time, since they count jobs and kill workers.
pytestmark = [
    pytest.mark.services,
    pytest.mark.skipif(not flink.OPTIONS, reason="needs `scripts/test --services`"),
]
needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can run the workers as another user")
STRANGER = 54321


@pytest.fixture
def folder():
    """Other users may not enter pytest's own."""
    umask = os.umask(0o022)
    with tempfile.TemporaryDirectory(prefix="tfx-linear-test-") as name:
        os.chmod(name, 0o755)
        (Path(name) / "exports").mkdir()
        yield Path(name)
    os.umask(umask)


def export(folder, *days, rows=300):
    """Closed to all but their owner and the workers' group."""
    for day in days:
        churn_day(day, rows).to_csv(path := folder / f"exports/day{day:02}.csv", index=False)
        os.chown(path, -1, flink.supervisor().children()[0].gids().real)
        path.chmod(0o640)


def spec_of(folder, name, beam=()):
    (folder / name).mkdir(exist_ok=True)
    data, model = {"path": folder / "exports", "label": "churn"}, {"type": "logistic", "l2": 0.001}
    return write_spec(folder / name, data=data, model=model, evaluate={"slices": ["plan", "tenure"]}, beam=beam)


def pushed(spec):
    """Gives the states of the jobs that the run submitted."""
    before = flink.jobs()
    code, answer = cli_json("run", spec)
    assert (code, answer["status"]) == (0, "pushed"), answer
    return [state for job, state in flink.jobs().items() if job not in before]


def assert_same_model(spec, other):
    ours, theirs = latest(spec), latest(other)
    assert (ours.rows, ours.notices) == (theirs.rows, theirs.notices)
    assert statistics_figures(load_spec(spec)) == pytest.approx(statistics_figures(load_spec(other)), rel=1e-12)
    pd.testing.assert_frame_equal(coefficients(spec), coefficients(other), rtol=1e-6)
    assert ours.fit["objective"] == pytest.approx(theirs.fit["objective"], rel=1e-9)
    assert ours.metrics == pytest.approx(theirs.metrics, rel=1e-6)


def readable_by_stranger(folder):
    command = ["find", folder, "-type", "f", "-readable"]
    found = subprocess.run(command, user=STRANGER, group=STRANGER, extra_groups=[], cwd="/", capture_output=True)
    return [Path(line) for line in found.stdout.decode().splitlines()]


def test_a_run_and_retrains_equal_the_local_ones_in_few_jobs(folder):
    local, remote = spec_of(folder, "local"), spec_of(folder, "remote", flink.OPTIONS)
    for days, jobs in (range(1, 21), 3), ([21], 3), ([22, 23], 4):  # Several new files take a job of the gate's.
        export(folder, *days)
        assert pushed(local) == []
        assert pushed(remote) == ["FINISHED"] * jobs
        assert_same_model(remote, local)
    output = load_spec(remote).output
    copies = [path for path in (output / "work").rglob("*") if path.is_file()]
    assert {path.suffix for path in copies} >= {".parquet", ".arrows", ".sketch"}
    assert {path.stat().st_mode & 0o027 for path in copies} == {0}
    if os.geteuid() == 0:
        assert flink.supervisor().children()[0].uids().real != 0
        folders = {path.relative_to(output).parts[0] for path in readable_by_stranger(output)}
        assert "serving" in folders and not folders & {"work", "baselines", "reports", "history"}


def test_one_large_file_is_shared_among_the_workers(folder, monkeypatch):
    """Its copies of rows lie in other spans than their twins."""
    export(folder, 1)
    rows = churn_day(1, 20_000).assign(note='a "long"\nnote' + "." * 600)
    pd.concat([rows, rows]).to_csv(folder / "exports/day01.csv", index=False)
    local, remote = spec_of(folder, "local"), spec_of(folder, "remote", flink.OPTIONS)
    monkeypatch.setattr("tfx_linear.components.example_gen.SPAN_BYTES", 5_000_000)
    before = flink.jobs()
    assert run(local).status == run(remote).status == "pushed"
    assert len(flink.jobs()) - len(before) == 5
    whole, shared = (read_manifest(artifact(spec, "TableExampleGen", "examples")).files for spec in (local, remote))
    assert len(shards(shared, "train")) == 3
    for split in "train", "test":
        ours, theirs = (np.hstack([part.ids()[:2] for part in parts(files, split)]) for files in (shared, whole))
        np.testing.assert_array_equal(ours, theirs)
    assert_same_model(remote, local)


def is_ingesting(_worker, artifacts):
    """Each attempt at a task has a folder."""
    return any(len(path.name) == 32 for path in artifacts.glob("TableExampleGen/examples/*/tmp*/*/*/*"))


def is_evaluating(worker, _artifacts):
    """TensorFlow starts its threads with its first op."""
    return any(name.read_text().startswith("tf_") for name in Path(f"/proc/{worker.pid}/task").glob("*/comm"))


def run_and_kill_workers(spec, moments):
    """Gives the run's exit code and console, and the moments that did not come."""
    cluster, artifacts, moments = flink.supervisor(), load_spec(spec).output / "work/artifacts", list(moments)
    with Forked([COMMAND, "run", spec]) as process:
        while moments and process.returncode is None:
            with suppress(psutil.Error, OSError):
                if busy := [worker for worker in flink.workers(cluster) if moments[0](worker, artifacts)]:
                    busy[0].kill()
                    busy[0].wait(60)
                    moments.pop(0)
            time.sleep(0.02)
        _, console = process.communicate(400)
    return process.returncode, console, moments


def test_a_killed_worker_costs_a_retry_or_the_run_and_the_next_finishes(folder):
    export(folder, *range(1, 21))
    local, remote = spec_of(folder, "local"), spec_of(folder, "remote", flink.OPTIONS)
    pushed(local)
    code, console, left = run_and_kill_workers(remote, [is_ingesting, *[is_evaluating] * 20])
    assert code == 1 and len(left) < 20, console
    assert "validate " in console and "a worker is killed" in console and "Traceback" not in console
    code, console, left = run_and_kill_workers(remote, [is_evaluating])
    assert (code, left) == (0, []), console
    assert_same_model(remote, local)


@needs_root
def test_a_worker_that_the_sources_exclude_is_not_let_in_and_the_run_says_so(folder):
    export(folder, 1)
    (folder / "exports/day01.csv").chmod(0o600)
    code, answer = cli_json("run", spec_of(folder, "remote", flink.OPTIONS))
    [reason] = answer["reasons"]
    assert code == 2 and "cannot reach" in reason and "Permission denied" in reason and "group" in reason


def test_nothing_of_the_cluster_is_on_the_network():
    cluster = flink.supervisor()
    assert {one.laddr.ip for one in psutil.net_connections() if one.pid == cluster.pid} == {"127.0.0.1"}
    assert len(cluster.children()) == 4
    for server in cluster.children():
        interfaces = Path(f"/proc/{server.pid}/net/dev").read_text().splitlines()[2:]
        up = [line.split(":")[0].strip() for line in interfaces if int(line.split()[2])]
        assert up == ["lo"] and os.readlink(f"/proc/{server.pid}/ns/net") != os.readlink("/proc/self/ns/net")
