import os
import subprocess
from pathlib import Path

import psycopg
import pytest

ROOT = Path(__file__).parents[2]
ASK = """
import os, psycopg
address = os.environ["TFX_LINEAR_TEST_POSTGRES"]
with psycopg.connect(address) as connection:
    for name in "listen_addresses", "data_directory":
        print(*connection.execute(f"SHOW {name}").fetchone())
print(address)
raise SystemExit(7)
"""


@pytest.mark.services
@pytest.mark.skipif("TFX_LINEAR_TEST_POSTGRES" not in os.environ, reason="needs `scripts/test --services`")
def test_a_service_is_on_loopback_and_ends_with_the_command():
    command = ["python3", ROOT / "scripts/services.py", ROOT / ".venv/bin/python", "-c", ASK]
    environment = os.environ | {"TFX_LINEAR_SERVICES": "postgres"}
    result = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=300)
    assert result.returncode == 7, result.stderr
    listening, data, address = result.stdout.split()
    assert listening == "127.0.0.1" and not Path(data).exists()
    with pytest.raises(psycopg.OperationalError):
        psycopg.connect(address)
