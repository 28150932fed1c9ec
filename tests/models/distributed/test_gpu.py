"""How processes get to a GPU or stay off it, as far as that shows without one. See also `check-install --gpu`."""

import _ctypes
import os
import shutil
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest
from running import run, write_spec

from tfx_linear.models import join_workers
from tfx_linear.models.distributed import gpu
from tfx_linear.models.distributed.cluster import Cluster, await_others
from tfx_linear.pipeline.cli import Command
from tfx_linear.spec import InputError, TrainSpec

IRIS = {"data": {"dataset": "iris"}, "model": {"type": "softmax", "l2": 0.01}}


@pytest.fixture
def environment(monkeypatch):
    """In which no GPU is hidden. It is put back afterwards."""
    monkeypatch.setenv(gpu.VISIBLE_DEVICES, "0")
    return os.environ


@pytest.fixture
def driver_without_library(environment, monkeypatch, tmp_path):
    if join_workers(TrainSpec()).device == "gpu" or gpu.why_no_gpu():
        pytest.skip("this machine has an NVIDIA driver")
    (tmp_path / "version").touch()
    monkeypatch.setattr(gpu, "DRIVER_FILE", tmp_path / "version")


def test_a_users_process_is_ready_before_its_first_op_and_beams_workers_stay_off_the_card(tmp_path):
    """One process for both, because each takes long to import TFX."""
    wheel = tmp_path / "nvidia/cusolver/lib" / gpu.CUSOLVER
    wheel.parent.mkdir(parents=True)
    (tmp_path / "nvidia/__init__.py").touch()
    shutil.copy(_ctypes.__file__, wheel)  # Any library will do.
    code = f"""
import os, pathlib
from tfx import v1
from tfx_linear.components.beam.jobs import BeamJobs
assert {str(wheel)!r} in pathlib.Path("/proc/self/maps").read_text()
assert os.environ["TF_FORCE_GPU_ALLOW_GROWTH"] == "true"

import tensorflow as tf
tf.config.set_logical_device_configuration(  # Refused, had an import run an op.
    tf.config.list_physical_devices("CPU")[0], [tf.config.LogicalDeviceConfiguration()] * 2
)

def seen_by_workers(*options):
    return BeamJobs(options, pathlib.Path.cwd()).map(os.getenv, ["CUDA_VISIBLE_DEVICES"])

assert seen_by_workers("--direct_running_mode=multi_processing") == ["-1"]
assert seen_by_workers() == ["0"]  # In this process, which has yet to train.
"""
    environment = {name: value for name, value in os.environ.items() if name != "TF_FORCE_GPU_ALLOW_GROWTH"}
    environment[gpu.VISIBLE_DEVICES] = "0"
    result = subprocess.run([sys.executable, "-c", code], cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr[-3000:]


@pytest.mark.parametrize(
    ("trains", "device", "visible"),
    [(True, "auto", "0"), (True, "gpu", "0"), (True, "cpu", "-1"), (False, "gpu", "-1")],
)
def test_only_a_command_that_may_train_on_a_gpu_sees_one(environment, tmp_path, trains, device, visible):
    Command().load(write_spec(tmp_path, **IRIS, train={"device": device}), None, trains)
    assert environment[gpu.VISIBLE_DEVICES] == visible


def test_a_run_says_why_a_driver_gave_no_gpu(driver_without_library, tmp_path):
    [notice] = run(write_spec(tmp_path, **IRIS)).notices
    assert notice.startswith("training on the CPU") and "libcuda.so.1 does not load" in notice


def test_asking_for_a_gpu_says_why_there_is_none(driver_without_library, environment):
    environment[gpu.VISIBLE_DEVICES] = ""
    with pytest.raises(InputError, match='^train.device: is gpu, .*CUDA_VISIBLE_DEVICES is ""'):
        join_workers(TrainSpec(device="gpu"))


def meet(*gpus):
    with ExitStack() as stack:
        servers = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in gpus]
        addresses = [f"127.0.0.1:{server.getsockname()[1]}" for server in servers]
    with ThreadPoolExecutor(len(gpus)) as pool:
        workers = [pool.submit(await_others, Cluster(addresses, index), count) for index, count in enumerate(gpus)]
    return [worker.exception() for worker in workers]


def test_every_worker_refuses_unequal_numbers_of_gpus():
    assert meet(2, 2, 2) == [None] * 3
    for error in meet(2, 2, 0):
        assert isinstance(error, InputError) and "worker 0 has 2, worker 1 has 2, worker 2 has 0" in str(error)
