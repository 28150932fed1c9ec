"""The workers' side of a job, in real processes, without a runner between."""

import pickle
import socket
import subprocess
import sys

import pytest
from running import churn_day

from tfx_linear.components.beam import jobs, tasks
from tfx_linear.data.examples import read_shard
from tfx_linear.data.ingest.ingestion import ingest
from tfx_linear.data.ingest.parallel.jobs import FileWorkers
from tfx_linear.data.shards import shards
from tfx_linear.spec import load_spec
from tfx_linear.spec.errors import Failure, WorkerLost

# Says when it is about to hand in its task, and waits until it is told to.
WORKER = """
import pathlib, pickle, sys
from tfx_linear.components.beam import tasks

rename = pathlib.Path.rename
pathlib.Path.rename = lambda *paths: print(flush=True) or input() or rename(*paths)
while exchange := input():
    tasks.apply(0, pickle.loads(bytes.fromhex(exchange)))
    print(flush=True)
print(*{name.partition(".")[0] for name in sys.modules} & {"tfx", "tensorflow"})
"""


def tell(worker, line=""):
    print(line, file=worker.stdin, flush=True)


def test_tasks_that_run_twice_at_once_harm_nothing_and_ingestion_loads_no_tensorflow(tmp_path):
    churn_day(1).to_csv(tmp_path / "rows.csv", index=False)
    spec = load_spec({"data": {"path": tmp_path / "rows.csv", "label": "churn"}, "model": {"type": "logistic"}})
    (scratch := tmp_path / "scratch").mkdir()
    options = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}

    def twice(function, items):
        with jobs.BeamJobs([], scratch).exchange(function, [items]) as exchange:
            for worker in twins:
                tell(worker, pickle.dumps(exchange).hex())
            assert [worker.stdout.readline() for worker in twins] == ["\n"] * 2  # Both have written all their files.
            for worker in twins:
                tell(worker)
                assert worker.stdout.readline() == "\n"
                jobs.take_over(exchange, [items])  # The later one hands in after the run has taken the first's.
            return jobs.result_of(exchange, 0)

    def rows(cache, **more):
        ingested = ingest(spec.data, spec.features, "logistic", seed=0, cache=tmp_path / cache, **more)
        return [batch for shard in shards(ingested.files, "train", "test") for batch in read_shard(shard)]

    command = [sys.executable, "-c", WORKER]
    with subprocess.Popen(command, **options) as one, subprocess.Popen(command, **options) as other:
        twins = [one, other]
        assert rows("shared", workers=FileWorkers(twice)) == rows("alone")
        assert [worker.communicate("\n")[0] for worker in twins] == ["\n"] * 2
    assert rows("shared", workers=FileWorkers(map=None)) == rows("alone")  # The cache is whole, so it needs no worker.
    assert not list(scratch.iterdir())


def test_a_workers_own_error_comes_back(tmp_path):
    (tmp_path / "scratch").mkdir()
    with pytest.raises(Failure, match="^ValueError: invalid literal for int.* 'x'$"):
        jobs.BeamJobs([], tmp_path / "scratch").sum(int, ["1", "x"])


def test_a_worker_with_other_code_refuses_the_job(tmp_path):
    with pytest.raises(RuntimeError, match="another version of tfx-linear"):
        tasks.apply(0, tasks.Exchange(tmp_path, 1, product="another"))


def test_a_job_server_that_does_not_answer_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr(jobs, "CONNECT_SECONDS", 1)
    (tmp_path / "scratch").mkdir()
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{silent.getsockname()[1]}"
        options = ["--runner=FlinkRunner", f"--job_endpoint={address}"]
        with pytest.raises(WorkerLost, match=f"{address} does not answer"):
            jobs.BeamJobs(
                [*options, "--environment_type=EXTERNAL", f"--environment_config={address}"], tmp_path / "scratch"
            ).map(int, ["1"])
