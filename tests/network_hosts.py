"""Hosts on one machine: a network namespace each, joined by a bridge that lies in one more.

As a program, it runs a Python script on one of them: network_hosts.py NAMESPACE SCRIPT ARGUMENT...
"""

import os
import runpy
import secrets
import shutil
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path

import psutil
import pytest
from forking import Forked

IP = os.environ.get("TFX_LINEAR_TEST_IP") or shutil.which("ip")
PORT = 2222
NAMESPACES = Path("/run/netns")
# When its input closes, which happens even if the tests are killed. A process that stayed would keep the namespace.
REMOVE = 'read _; "$0" netns pids "$1" | xargs -r kill -9; "$0" netns delete "$1"'


def ip(namespace, arguments):
    subprocess.run([IP, "-n", namespace, *arguments.split()], check=True)


class Host:
    def __init__(self, namespace, index, switch):
        self.namespace, self._switch, self._port = namespace, switch, f"port{index}"
        self.ip = f"192.0.2.{index + 1}"  # Reserved for documentation, and no route leads out of the namespaces.
        self.address = f"{self.ip}:{PORT}"
        ip(switch, f"link add {self._port} type veth peer name eth0 netns {namespace}")
        ip(namespace, f"address add {self.ip}/24 dev eth0")
        ip(namespace, "link set eth0 up")
        self.connect()

    def connect(self):
        ip(self._switch, f"link set {self._port} master bridge0 up")

    def cut(self):
        """Packets vanish, and no host is told."""
        ip(self._switch, f"link set {self._port} nomaster")

    def reaches(self, host):
        """Whether a worker's port is open to this host."""

        def connect():
            _enter(self.namespace)
            with socket.socket() as connection:
                return connection.connect_ex((host, PORT)) == 0

        with ThreadPoolExecutor() as thread:  # A namespace is entered by one thread.
            return thread.submit(connect).result()

    def start(self, *command, **environment):
        return Forked([__file__, self.namespace, *command], env=os.environ | environment)

    def processes(self):
        pids = subprocess.check_output([IP, "netns", "pids", self.namespace])
        return [psutil.Process(int(pid)) for pid in pids.split()]


@contextmanager
def hosts(count):
    """Skips the test without the right to make namespaces."""
    if not IP:
        pytest.skip("needs iproute2")
    with ExitStack() as made:
        switch = made.enter_context(_namespace())
        ip(switch, "link add bridge0 up type bridge")
        yield [Host(made.enter_context(_namespace()), index, switch) for index in range(count)]


@contextmanager
def _namespace():
    name = f"tfx-linear-{secrets.token_hex(4)}"
    _or_skip("netns", "add", name)
    with subprocess.Popen(["sh", "-c", REMOVE, IP, name], stdin=subprocess.PIPE, start_new_session=True):
        _or_skip("-n", name, "link", "set", "lo", "up")  # A container may give one right without the other.
        yield name


def _or_skip(*arguments):
    if (result := subprocess.run([IP, *arguments], capture_output=True, text=True)).returncode:
        pytest.skip(f"needs the right to make network namespaces ({result.stderr.strip()})")


def _enter(namespace):
    with open(NAMESPACES / namespace) as file:
        os.setns(file, os.CLONE_NEWNET)


if __name__ == "__main__":
    _enter(sys.argv[1])
    sys.argv = sys.argv[2:]
    runpy.run_path(sys.argv[0], run_name="__main__")
