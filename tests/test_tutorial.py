"""The tutorial's blocks, run in order as they are written."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from running import EXAMPLES

TUTORIAL = Path(__file__).parent.parent / "docs/tutorial.md"


@pytest.mark.long
def test_the_tutorial_goes_from_a_frame_to_a_scheduled_push_and_sql(tmp_path, monkeypatch):
    programs = Path(sys.executable).parent
    shutil.copy(EXAMPLES / "data/policies.csv", tmp_path)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", f"{programs}{os.pathsep}{os.environ['PATH']}")
    names, said = {}, {}
    for language, code in re.findall(r"```(\w+)\n(.*?)```", TUTORIAL.read_text(), re.DOTALL):
        if language == "python":
            exec(code, names)
            continue
        if language == "cron":
            code = (
                code.split(maxsplit=5)[5]
                .replace("/srv/claims", ".")
                .replace("/opt/tfx-linear/.venv/bin", str(programs))
            )
        result = subprocess.run(["sh", "-ec", code], capture_output=True, text=True, timeout=300)
        assert result.returncode == 0, result.stderr
        said[language] = result.stderr
    assert names["best"] == {"features.curves": "auto"} and "curves: auto" in Path("claims.yaml").read_text()
    assert names["result"].status == "passed" and said["cron"].startswith("unchanged")
    assert [path.name for path in Path("runs/claims/serving").glob("[0-9]*")] == ["1"]
    np.testing.assert_allclose(names["in_sql"].expected, names["in_python"].expected, rtol=1e-9)
