"""The cluster of `scripts/test --services`, seen from outside."""

import json
import os
from contextlib import suppress
from http.client import HTTPConnection

import psutil

OPTIONS = os.environ.get("TFX_LINEAR_TEST_FLINK", "").split()


def option(name):
    return next(one.partition("=")[2] for one in OPTIONS if one.startswith(f"--{name}="))


def ask(path):
    connection = HTTPConnection(option("flink_master"), timeout=60)
    connection.request("GET", path)
    return json.load(connection.getresponse())


def jobs():
    """The state of each, by its id."""
    return {job["id"]: job["status"] for job in ask("/jobs")["jobs"]}


def supervisor():
    """The parent of all servers, which holds the ports on this side."""
    port = int(option("job_endpoint").rpartition(":")[2])
    return next(psutil.Process(one.pid) for one in psutil.net_connections() if one.laddr.port == port and not one.raddr)


def workers(above):
    """Below the pool, and the process that it has them forked from."""
    found = []
    for process in above.children(recursive=True):
        with suppress(psutil.Error):
            found += [process] if above in process.parents()[2:] else []
    return found
