"""Scoring and explaining a stored model, here one of format 1, load neither TensorFlow nor TFX."""

import subprocess
import sys
import tarfile
from pathlib import Path

import pytest


@pytest.mark.parametrize(
    "command",
    [
        ["predict", "spec.yaml", "new.csv", "--explain", "2", "--reasons", "2"],
        ["coefficients", "spec.yaml"],
        ["effects", "spec.yaml"],
    ],
)
def test_the_command_answers_where_they_cannot_be_imported(command, tmp_path):
    with tarfile.open(Path(__file__).parents[1] / "released/format-1.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    program = (
        "import sys; sys.modules.update(dict.fromkeys(['tensorflow', 'tfx', 'apache_beam']));"
        "from tfx_linear.pipeline.cli import main; main()"
    )
    result = subprocess.run(
        [sys.executable, "-c", program, *command], cwd=tmp_path / "plain", capture_output=True, text=True
    )
    assert result.returncode == 0, result.stderr
    assert (
        result.stdout.startswith(("prediction,", "class,term,", "class,column,"))
        and len(result.stdout.splitlines()) > 5
    )
