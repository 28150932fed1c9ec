"""`run` and `worker` on hosts of their own, which are network namespaces."""

import json
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager

import numpy as np
import pytest
from network_hosts import hosts
from running import COMMAND, churn_day, coefficients, live_path, run, write_spec

from tfx_linear.components.trainer import cluster as trainer
from tfx_linear.models.distributed.cluster import PATIENCE_VARIABLE
from tfx_linear.serving.card import StoredModel
from tfx_linear.spec import load_spec

pytestmark = [pytest.mark.services, pytest.mark.long]

NEVER = 300  # Seconds after which a process is taken to hang.
# It stops short of the optimum, so a resumed fit matches an unbroken one only if it lost nothing.
ADAM = {"solver": "adam", "batch_size": "all", "steps": 200, "learning_rate": 0.003, "checkpoint_every": 5}


def spec_with_curves_and_pairs(folder, **train):
    table = churn_day(1, 1500)
    bent = (table.tenure - 30) ** 2 / 100 + table["Monthly Charges"] / 10 * (table.plan == "Pro")
    table.assign(calls=np.random.default_rng(0).poisson(1 + bent)).to_csv(folder / "rows.csv", index=False)
    features = {"curves": "auto", "pairs": [["Monthly Charges", "plan"]]}
    data = {"path": "rows.csv", "label": "calls"}
    return write_spec(folder, data=data, features=features, model={"type": "poisson"}, train=train, output="cluster")


@contextmanager
def started(spec, cluster, **environment):
    """The run on the first host, and a worker on each other."""
    setting = ["--set", f"train.cluster={[host.address for host in cluster]}"]
    commands = [["run", spec, "--json", "--force"], *(["worker", spec, index] for index in range(1, len(cluster)))]
    with ExitStack() as processes:
        yield [
            processes.enter_context(host.start(COMMAND, *command, *setting, **environment))
            for host, command in zip(cluster, commands, strict=True)
        ]


@contextmanager
def in_mid_fit(spec, cluster, timeout=8):
    """Once this run has saved a checkpoint."""

    def checkpoint():
        try:
            return (spec.parent / "cluster/work/checkpoints/latest.checkpoint").read_bytes()
        except FileNotFoundError:
            return None

    earlier, deadline = checkpoint(), time.monotonic() + NEVER
    with started(spec, cluster, **{PATIENCE_VARIABLE: str(timeout)}) as processes:
        while checkpoint() in (None, earlier):
            assert processes[0].returncode is None and time.monotonic() < deadline, ended(processes[:1], 0)
            time.sleep(0.01)
        yield processes


def ended(processes, seconds=NEVER):
    """The exit code and the two outputs of each."""
    with ThreadPoolExecutor() as readers:
        outputs = list(readers.map(lambda process: process.communicate(seconds), processes))
    return [(process.returncode, *output) for process, output in zip(processes, outputs, strict=True)]


def assert_all_name(index, cluster, processes):
    for code, _, console in ended(processes):
        assert code == 1 and f"train.cluster: worker {index} ({cluster[index].address}) was lost" in console, console
        assert "Traceback" not in console


def fit_like_one_process(spec, processes):
    alone = load_spec(spec, [f"output={spec.parent / 'alone'}"])
    with ThreadPoolExecutor() as reader:  # Meanwhile, so that none waits at a full pipe.
        reading = reader.submit(ended, processes)
        expected, results = run(alone, force=True), reading.result()
    assert [code for code, *_ in results] == [0] * len(processes), results
    fit = json.loads(results[0][1])["fit"]
    assert fit["workers"] == len(processes)
    assert fit["objective"] == pytest.approx(expected.fit["objective"], rel=1e-6)
    assert list(coefficients(spec).index) == list(coefficients(alone).index)
    terms = StoredModel(live_path(spec)).encoding.more
    assert terms["curve"] and terms["pair"]
    return fit


def test_three_hosts_give_the_fit_of_one_process(tmp_path):
    spec = spec_with_curves_and_pairs(tmp_path)
    # Workers must pass by a web proxy. Nothing listens at this one.
    with hosts(3) as cluster, started(spec, cluster, http_proxy="http://127.0.0.1:3128") as processes:
        assert fit_like_one_process(spec, processes)["converged"]


def test_a_worker_is_cut_off_and_then_frozen(tmp_path):
    spec = spec_with_curves_and_pairs(tmp_path, **ADAM)
    with hosts(3) as cluster:
        with in_mid_fit(spec, cluster) as processes:
            cluster[2].cut()
            assert_all_name(2, cluster, processes)
        cluster[2].connect()
        with in_mid_fit(spec, cluster) as (chief, frozen, other):
            frozen.send_signal(signal.SIGSTOP)
            assert_all_name(1, cluster, [chief, other])
            frozen.send_signal(signal.SIGCONT)
            assert frozen.wait(NEVER) == 1
        with started(spec, cluster) as processes:
            assert fit_like_one_process(spec, processes)["resumed_from"] >= 2 * ADAM["checkpoint_every"]


def test_the_chief_is_cut_off_and_then_frozen(tmp_path):
    spec = spec_with_curves_and_pairs(tmp_path, **ADAM)
    with hosts(2) as cluster:
        with in_mid_fit(spec, cluster) as (chief, worker):
            cluster[0].cut()
            assert_all_name(0, cluster, [worker])
            assert_all_name(1, cluster, [chief])  # Of two, neither can tell whose link it is.
        cluster[0].connect()
        with in_mid_fit(spec, cluster) as processes:
            (fitting,) = (process for process in cluster[0].processes() if trainer.__name__ in process.cmdline())
            fitting.suspend()
            assert_all_name(0, cluster, processes)
        with in_mid_fit(spec, cluster, timeout=NEVER) as processes:
            cluster[0].cut()
            time.sleep(11)  # An outage within the timeout does no harm. TensorFlow by itself allows 10 seconds.
            cluster[0].connect()
            assert fit_like_one_process(spec, processes)["resumed_from"] >= 2 * ADAM["checkpoint_every"]


def test_ports_are_open_to_the_cluster_only_and_a_frozen_run_ends_its_worker(tmp_path):
    spec = spec_with_curves_and_pairs(tmp_path, **ADAM | {"steps": 10**7})
    with hosts(2) as cluster, in_mid_fit(spec, cluster) as (chief, worker):
        for host, other in (cluster, cluster[::-1]):
            assert other.reaches(host.ip) and not host.reaches("127.0.0.1")
        chief.send_signal(signal.SIGSTOP)
        assert_all_name(0, cluster, [worker])
        chief.send_signal(signal.SIGCONT)
        assert_all_name(0, cluster, [chief])
