"""The cluster's four servers, in a network of their own.

Beam's Java servers listen on every address, whatever they are told, and would run any program for anyone. So only the
ports that a client needs are passed through, from the machine's loopback.
"""

from __future__ import annotations

import json
import os
import signal
import socket
import sys
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import partial
from http.client import HTTPConnection
from multiprocessing import parent_process
from pathlib import Path
from threading import Thread

from bootstrap import ROOT, TOOLCHAIN, VENV
from namespaces import leave_network
from service import LOOPBACK, is_listening, launch, stop, wait_until

HERE = Path(__file__).parent
# The job server sends all its jars with each job, 170 MB that this cluster has already, unless their path holds this.
JARS = "gradle/wrapper"
RPC_PORT, POOL_PORT = 6123, 6124  # Below those that the system hands out.
PATIENCE = 300  # Seconds, for three Java processes and TensorFlow that load at once.
JOB_MANAGER = "org.apache.flink.runtime.entrypoint.StandaloneSessionClusterEntrypoint"
TASK_MANAGER = "org.apache.flink.runtime.taskexecutor.TaskManagerRunner"
JOB_SERVER = "org.apache.beam.runners.flink.FlinkJobServerDriver"
JAVA_OPTIONS = [
    # Rows never pass through Java, so a quick start is worth more than its best compiler.
    *("-Xmx1g", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-XX:-UsePerfData"),
    *("-Djava.net.preferIPv4Stack=true", "-Djava.io.tmpdir=.", "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn"),
    *(f"--add-opens=java.base/java.{name}=ALL-UNNAMED" for name in ("lang", "net", "nio", "util", "util.concurrent")),
]
# Flink's own start script would work these out.
TASK_MANAGER_MEMORY = {
    "framework.heap.size": "128m",
    "framework.off-heap.size": "128m",
    "task.heap.size": "512m",
    "task.off-heap.size": "128m",
    "network.min": "64m",
    "network.max": "64m",
    "managed.size": "128m",
    "jvm-metaspace.size": "256m",
    "jvm-overhead.min": "192m",
    "jvm-overhead.max": "192m",
}


def settings(rest_port: int, workers: int) -> dict[str, object]:
    addresses = ["jobmanager.rpc.address", "jobmanager.bind-host", "rest.address", "rest.bind-address"]
    return {
        **dict.fromkeys([*addresses, "taskmanager.host", "taskmanager.bind-host"], LOOPBACK),
        **{f"taskmanager.memory.{name}": size for name, size in TASK_MANAGER_MEMORY.items()},
        "jobmanager.rpc.port": RPC_PORT,
        "rest.port": rest_port,
        "taskmanager.numberOfTaskSlots": workers,
        "taskmanager.cpu.cores": workers,
        "restart-strategy.type": "fixed-delay",
        "restart-strategy.fixed-delay.attempts": 2,
        "classloader.resolve-order": "parent-first",  # Else each job loads Beam's classes anew.
        "heartbeat.timeout": 300_000,  # The workers may keep all cores busy.
        "pekko.ask.timeout": "120s",
    }


def has_slots(rest_port: int) -> bool:
    connection = HTTPConnection(LOOPBACK, rest_port, timeout=10)
    try:
        connection.request("GET", "/overview")
        return bool(json.load(connection.getresponse()).get("slots-total"))
    except OSError:
        return False
    finally:
        connection.close()


def commands(installed: Path, folder: Path, rest: int, jobs: int, artifacts: int) -> list[tuple[list, Callable]]:
    """Each with the test of whether it is ready."""
    # None of the caller's variables, which may hold keys.
    bare = ["env", "-i", f"PATH={os.defpath}", f"HOME={folder}", "LANG=C.UTF-8", "NO_GCE_CHECK=true"]
    java = [*bare, installed / "lib/jvm/bin/java", *JAVA_OPTIONS, "-cp", installed / JARS / "*"]
    options = [f"--job-host={LOOPBACK}", f"--job-port={jobs}", f"--artifact-port={artifacts}", "--expansion-port=0"]
    options += [f"--flink-master={LOOPBACK}:{rest}", f"--flink-conf-dir={folder}", f"--artifacts-dir={folder}"]
    python = [*bare, f"PYTHONPATH={ROOT / 'src'}", VENV / "bin/python", "-P"]
    return [
        ([*java, JOB_MANAGER, "--configDir", folder], partial(is_listening, rest)),
        ([*java, TASK_MANAGER, "--configDir", folder], partial(has_slots, rest)),
        ([*java, JOB_SERVER, *options], partial(is_listening, jobs)),
        ([*python, HERE / "pool.py", str(POOL_PORT)], partial(is_listening, POOL_PORT)),
    ]


def serve(installed: Path, folder: Path, workers: int, doors: list[socket.socket], ready: Callable[[], None]) -> None:
    """In a process of its own, until SIGTERM. `doors` listen for Flink's REST API, for jobs and for their artifacts."""
    os.setsid()  # Ctrl-C is for the parent, which then stops this process once.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    try:
        leave_network()
    except OSError as error:
        sys.exit(f"Flink needs a network namespace, which this user may not make ({error.strerror}). Try as root.")
    os.umask(0o022)  # The folder itself is closed.
    rest, jobs, artifacts = (door.getsockname()[1] for door in doors)
    (folder / "config.yaml").write_text(json.dumps(settings(rest, workers), indent=0))
    programs = [VENV, TOOLCHAIN, HERE, ROOT / "src", *(ROOT / link.name for link in ROOT.glob("src/tfx_linear/*"))]
    with ExitStack() as started:
        waits = []
        for command, is_ready in commands(installed, folder, rest, jobs, artifacts):
            process = launch(command, folder, [folder, *programs])
            started.callback(stop, process, signal.SIGTERM)
            waits.append(partial(wait_until, is_ready, process, folder, PATIENCE))
        for wait in waits:
            wait()
        for door in doors:
            Thread(target=pass_through, args=(door,), daemon=True).start()
        ready()
        parent_process().join()  # So that a killed parent leaves no cluster behind.


def pass_through(door: socket.socket) -> None:
    """To the same port in this network."""
    while True:
        Thread(target=connect, args=(door.accept()[0],), daemon=True).start()


def connect(outer: socket.socket) -> None:
    with outer, suppress(OSError), socket.create_connection(outer.getsockname()) as inner:
        Thread(target=copy, args=(outer, inner), daemon=True).start()
        copy(inner, outer)


def copy(source: socket.socket, target: socket.socket) -> None:
    with suppress(OSError):
        target.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        while data := source.recv(1 << 16):
            target.sendall(data)
    with suppress(OSError):
        target.shutdown(socket.SHUT_WR)
