"""Install and start the servers that some tests need, run a command, and stop them: services.py COMMAND...

Each listens on loopback only, and keeps its data in a temporary folder. TFX_LINEAR_SERVICES=postgres,s3 starts just
those. This file must run on any Python from 3.8.
"""

from __future__ import annotations

import importlib
import os
import pkgutil
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

import servers
from service import Service, end_on_signals, install, stop


def chosen_services() -> list[Service]:
    names = [module.name for module in pkgutil.iter_modules(servers.__path__)]
    chosen = os.environ.get("TFX_LINEAR_SERVICES", ",".join(names)).split(",")
    if unknown := sorted(set(chosen) - set(names)):
        sys.exit(f"TFX_LINEAR_SERVICES: there is no {unknown[0]}. Choose from {', '.join(names)}.")
    return [importlib.import_module(f"servers.{name}").SERVICE for name in chosen]


def run_with(services: list[Service], command: list[str]) -> int:
    with ExitStack() as started:
        environment = dict(os.environ)
        for service in services:
            folder = Path(started.enter_context(tempfile.TemporaryDirectory(prefix=f"tfx-linear-{service.name}-")))
            address = started.enter_context(service.start(install(service), folder))
            environment[f"TFX_LINEAR_TEST_{service.name.upper()}"] = address
        process = subprocess.Popen(command, env=environment)
        started.callback(stop, process)
        return process.wait()


if __name__ == "__main__":
    end_on_signals()
    try:
        sys.exit(run_with(chosen_services(), sys.argv[1:]))
    except subprocess.CalledProcessError as error:
        sys.exit(f"The services' set-up stopped because {Path(error.cmd[0]).name} failed; run the command again.")
    except KeyboardInterrupt:
        sys.exit("Interrupted. The services have been stopped.")
