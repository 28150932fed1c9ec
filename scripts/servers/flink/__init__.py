"""A Flink cluster with Beam's job server and Python workers. Its address is the options for `beam:`."""

from __future__ import annotations

import multiprocessing
import os
import pwd
import shutil
import socket
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path

from bootstrap import run
from service import LOOPBACK, NOBODY, Service, once

from servers.flink.cluster import HERE, JARS, POOL_PORT, serve

SYSTEM_CERTIFICATES = Path("/etc/ssl/certs/java/cacerts")


def fetch_jars(installed: Path) -> None:
    shutil.rmtree(installed / JARS, ignore_errors=True)
    # conda-forge's Java does not know the certificates that this system trusts, such as a proxy's.
    trust = [f"-Djavax.net.ssl.trustStore={SYSTEM_CERTIFICATES}"] if SYSTEM_CERTIFICATES.exists() else []
    with tempfile.TemporaryDirectory() as downloads:
        maven = [installed / "bin/mvn", "--batch-mode", "--quiet", f"-Dmaven.repo.local={downloads}", *trust]
        copy = ["dependency:2.8:copy-dependencies", "-DincludeScope=runtime", f"-DoutputDirectory={installed / JARS}"]
        run(*maven, "--file", HERE / "pom.xml", *copy, JAVA_HOME=str(installed / "lib/jvm"))


@contextmanager
def flink(installed: Path, folder: Path, workers: int = 2, user: int = NOBODY) -> Iterator[str]:
    """Under root, the servers and workers run as `user`."""
    pom = (HERE / "pom.xml").read_text()
    once(installed / "jars-stamp", pom, "fetching Beam's and Flink's jars", partial(fetch_jars, installed))
    if os.geteuid() == 0:
        os.chown(folder, user, pwd.getpwuid(user).pw_gid)
    with ExitStack() as started:
        doors = [started.enter_context(socket.create_server((LOOPBACK, 0))) for _ in range(3)]
        rest, jobs, _ = (door.getsockname()[1] for door in doors)
        processes = multiprocessing.get_context("fork")
        is_ready = processes.Event()
        cluster = processes.Process(target=serve, args=(installed, folder, workers, doors, is_ready.set))
        cluster.start()
        started.close()
        started.callback(cluster.join)
        started.callback(cluster.terminate)
        while not is_ready.wait(0.2):
            if not cluster.is_alive():
                raise SystemExit("Flink did not start.")
        yield (
            f"--runner=FlinkRunner --flink_master={LOOPBACK}:{rest} --job_endpoint={LOOPBACK}:{jobs} "
            f"--environment_type=EXTERNAL --environment_config={LOOPBACK}:{POOL_PORT} "
            f"--parallelism={workers} --sdk_worker_parallelism={workers} "
            "--execution_mode_for_batch=BATCH_FORCED"
        )


SERVICE = Service("flink", ["openjdk=17", "maven=3.9"], flink)
