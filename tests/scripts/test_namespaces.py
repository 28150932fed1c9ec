import os
import subprocess
from pathlib import Path

import pytest

SCRIPTS = Path(__file__).parents[2] / "scripts"
READ = """
import os, pathlib, sys
from service import NOBODY, launch

clone = pathlib.Path(sys.argv[1])
os.chown(clone / "server", NOBODY, NOBODY)
command = ["cat", clone / "programs/file", clone / "file"]
launch(command, clone / "server", [clone / "server", clone / "programs"]).wait()
"""


@pytest.mark.services
@pytest.mark.skipif(os.geteuid() != 0, reason="only root starts servers as another user")
def test_a_server_gets_to_its_programs_in_a_closed_clone_and_to_nothing_else_there(tmp_path):
    tmp_path.chmod(0o700)
    for folder in "programs", "server":
        (tmp_path / folder).mkdir()
    (tmp_path / "programs/file").write_text("a program\n")
    (tmp_path / "file").write_text("a secret\n")
    subprocess.run(["python3", "-c", READ, tmp_path], cwd=SCRIPTS, check=True)
    shown, refused = (tmp_path / "server/log").read_text().splitlines()
    assert shown == "a program" and refused.startswith("cat:")
    assert tmp_path.stat().st_mode & 0o777 == 0o700 and (tmp_path / "file").exists()
