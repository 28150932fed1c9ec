"""An S3 server, SeaweedFS, with keys and the bucket `tests`."""

from __future__ import annotations

import json
import secrets
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from service import LOOPBACK, PATIENCE, Service, fail, free_port, is_listening, server

BUCKET = "tests"


@contextmanager
def s3(installed: Path, folder: Path) -> Iterator[str]:
    weed, access, secret = installed / "bin/weed", secrets.token_hex(10), secrets.token_hex(20)
    identity = {"name": "tests", "credentials": [{"accessKey": access, "secretKey": secret}], "actions": ["Admin"]}
    (folder / "keys.json").write_text(json.dumps({"identities": [identity]}))
    names = [f"{part}.port{kind}" for part in ("master", "volume", "filer", "s3") for kind in ("", ".grpc")]
    ports = {name: free_port() for name in names}
    command = [weed, "-logtostderr", "server", f"-dir={folder}", f"-ip={LOOPBACK}", f"-ip.bind={LOOPBACK}"]
    command += [f"-{name}={port}" for name, port in ports.items()]
    command += ["-master.telemetry=false", "-master.peers=none", "-master.volumeSizeLimitMB=1000"]
    command += [
        "-volume.max=100",
        "-volume.minFreeSpace=0",
        "-volume.preStopSeconds=0",
        "-filer.localSocket=filer.sock",
    ]
    command += ["-s3", "-s3.config=keys.json", "-s3.port.iceberg=0", "-s3.localSocket=s3.sock"]
    with server(command, folder, lambda: is_listening(ports["s3.port"])):
        shell = [weed, "shell", f"-master={LOOPBACK}:{ports['master.port']}.{ports['master.port.grpc']}"]
        order = f"s3.bucket.create -name {BUCKET}\n"
        made = subprocess.run(shell, input=order, cwd=folder, capture_output=True, text=True, timeout=PATIENCE)
        if "created bucket" not in made.stdout:
            fail(f"weed made no bucket ({made.stderr.strip()})", folder)
        options = f"region=us-east-1&scheme=http&endpoint_override={LOOPBACK}:{ports['s3.port']}"
        yield f"s3://{access}:{secret}@{BUCKET}?{options}"


SERVICE = Service("s3", ["seaweedfs"], s3)
