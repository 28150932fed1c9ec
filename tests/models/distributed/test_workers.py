import json
import os
import signal
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pytest
from forking import Forked
from models.cases import flat, random_case

from tfx_linear.models import join_workers
from tfx_linear.models.distributed.cluster import PATIENCE_VARIABLE
from tfx_linear.models.distributed.watch import probe
from tfx_linear.spec.errors import InputError, WorkerLost
from tfx_linear.spec.keys import TrainSpec

WITH_WORKING_SETS = {"case": {"kind": "hinge", "words": 1100, "rows": 2000}, "fit": {}}


@pytest.fixture
def start():
    def start(environment=None, **settings):
        command = [Path(__file__).with_name("one_worker.py"), json.dumps(settings)]
        return processes.enter_context(Forked(command, env={**os.environ, **(environment or {})}))

    with ExitStack() as processes:
        yield start


def results(process):
    output, errors = process.communicate(timeout=180)
    assert process.returncode == 0, errors[-3000:]
    return [json.loads(line) for line in output.splitlines()]


def last_words(process):
    _, errors = process.communicate(timeout=120)
    assert process.returncode == WorkerLost.exit_code, errors[-3000:]
    return errors.splitlines()[-1]


def free_addresses():
    with socket.create_server(("127.0.0.1", 0)) as first, socket.create_server(("127.0.0.1", 0)) as second:
        return [f"127.0.0.1:{server.getsockname()[1]}" for server in (first, second)]


def alone(settings):
    return random_case(**settings["case"]).fit(**settings["fit"])


def test_two_workers_get_the_result_of_one_whatever_their_shares(start):
    whole_batch = {"solver": "adam", "batch_size": "all", "steps": 20}
    clustered = {"l2": 0, "errors": "robust", "inference": True, "clustered": True}
    fits = [
        ({"case": {"kind": "softmax", "weighted": True}, "fit": {"class_weight": "balanced"}}, 100),
        ({"case": {"kind": "poisson", "groups": 30}, "fit": clustered}, 70),
        ({"case": {"kind": "gamma", "groups": 30}, "fit": clustered}, 0),
        ({"case": {"kind": "tweedie"}, "fit": {"l2": "auto"}}, 120),
        ({"case": {"kind": "gamma", "groups": 30}, "fit": {"interval": 0.9}}, 60),
        ({"case": {"kind": "logistic"}, "fit": {"l2": "auto"}}, 13),
        ({"case": {"kind": "squared_hinge", "words": 20}, "fit": {}}, 200),
        ({"case": {"kind": "hinge", "words": 1100}, "fit": {}}, 70),
        *((WITH_WORKING_SETS, cut) for cut in (0, 700)),
        ({"case": {"kind": "logistic", "words": 1100}, "fit": {"l1": 0.001}}, 0),
        ({"case": {"kind": "squared_hinge", "dense": 2600}, "fit": {}}, 70),
        ({"case": {"kind": "linear"}, "fit": {"l1": 0.1}}, 0),
        ({"case": {"kind": "linear"}, "fit": {"train": whole_batch}}, 150),
    ]
    separable = ({"case": {"kind": "logistic", "dense": 300}, "fit": {"l2": 0}}, 50)
    addresses = free_addresses()
    # The chief is told by train.cluster, and the other by TF_CONFIG.
    config = {"cluster": {"chief": addresses[:1], "worker": addresses[1:]}, "task": {"type": "worker", "index": 0}}
    chief = start(fits=[{**fit, "share": [0, cut]} for fit, cut in [*fits, separable]], cluster=addresses)
    other = start(
        {"TF_CONFIG": json.dumps(config)}, fits=[{**fit, "share": [cut, None]} for fit, cut in [*fits, separable]]
    )
    with ThreadPoolExecutor() as readers:  # One that waits at a full pipe would hold up the other.
        found, found_by_other = readers.map(results, [chief, other])
    assert found == found_by_other
    assert found.pop()["reasons"][0].startswith("model.l2:")
    for (settings, _), result in zip(fits, found, strict=True):
        expected = alone(settings)
        assert (result["workers"], result["l2"], result["converged"]) == (2, expected.l2, expected.converged)
        assert result["objective"] == pytest.approx(expected.objective, rel=1e-6)
        np.testing.assert_allclose(result["fold_fits"], [flat(one.weights) for one in expected.fold_fits], atol=1e-6)
        if expected.inference:
            np.testing.assert_allclose(result["variances"], expected.inference.covariance.diagonal(), rtol=1e-6)


@pytest.mark.parametrize("victim", [0, 1])
def test_a_worker_that_dies_ends_the_other(start, victim):
    fits = [{"case": {"kind": "linear"}, "fit": {"train": {"solver": "sgd", "steps": steps}}} for steps in (1, 10**7)]
    addresses = free_addresses()
    processes = [start(fits=fits, cluster=addresses, index=index) for index in (0, 1)]
    assert "objective" in processes[victim].stdout.readline()
    probe(addresses[victim])
    processes[victim].kill()
    assert last_words(processes[1 - victim]).startswith(
        f"train.cluster: worker {victim} ({addresses[victim]}) was lost"
    )


def test_a_worker_that_never_comes_ends_the_chief(start):
    addresses = free_addresses()
    chief = start({PATIENCE_VARIABLE: "2"}, fits=[], cluster=addresses)
    assert last_words(chief).startswith(f"train.cluster: worker 1 ({addresses[1]}) did not come in 2 seconds")


def test_two_devices_get_the_result_of_one(start):
    two_blocks = {"kind": "logistic", "rows": 120_000, "dense": 25}
    fits = [
        {"case": two_blocks, "fit": {}},
        {"case": two_blocks, "fit": {"train": {"solver": "adam", "steps": 10, "batch_size": 25_000}}},
        {"case": {"kind": "softmax"}, "fit": {}},
        {"case": {"kind": "hinge", "words": 1100}, "fit": {}},
        WITH_WORKING_SETS,
    ]
    for settings, result in zip(fits, results(start(fits=fits, devices=2)), strict=True):
        assert result["devices"] == 2
        np.testing.assert_allclose(result["weights"], flat(alone(settings).weights), atol=1e-9)


def test_after_kill_9_adam_ends_on_the_very_weights_of_an_unbroken_run(start, tmp_path):
    train = {"solver": "adam", "steps": 200, "batch_size": 16, "init": "normal", "checkpoint_every": 35}
    settings = {"case": {"kind": "softmax"}, "fit": {"train": train}}
    assert start(fits=[settings], die_at=150, checkpoints=str(tmp_path)).wait(120) == -signal.SIGKILL
    resumed, unbroken = random_case("softmax").fit(train, checkpoints=tmp_path), alone(settings)
    assert resumed.resumed_from == 140
    assert np.array_equal(flat(resumed.weights), flat(unbroken.weights))
    assert resumed.curve == unbroken.curve


def test_after_kill_9_each_worker_gets_its_duals_back(start, tmp_path):
    settings = {"case": {"kind": "hinge", "words": 1100}, "fit": {"train": {"checkpoint_every": 1}}}

    def pair(**options):
        options |= {"cluster": free_addresses(), "checkpoints": str(tmp_path)}
        shares = enumerate([[0, 70], [70, 200]])
        return [start(fits=[{**settings, "share": share}], index=index, **options) for index, share in shares]

    assert [process.wait(120) for process in pair(die_at=4)] == [-signal.SIGKILL, 1]
    ((resumed,), _) = map(results, pair())
    assert resumed["resumed_from"] == 3
    np.testing.assert_allclose(resumed["weights"], flat(alone(settings).weights), atol=1e-8)


def test_asking_for_a_missing_gpu_is_an_error():
    if join_workers(TrainSpec()).device == "gpu":
        pytest.skip("this machine has a GPU")
    with pytest.raises(InputError, match="^train.device: is gpu"):
        join_workers(TrainSpec(device="gpu"))
