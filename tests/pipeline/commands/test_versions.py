"""The commands that read a pushed model, on two versions of format 1."""

import tarfile
from pathlib import Path

import pandas as pd
import pytest
from running import cli, cli_table


@pytest.fixture
def folder(tmp_path):
    with tarfile.open(Path(__file__).parents[2] / "released/format-1.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    return tmp_path / "plain"


def test_predict_scores_with_the_version_and_gives_reasons(folder):
    found = cli_table("predict", folder / "spec.yaml", folder / "new.csv", "--version", 1, "--reasons", 2)
    assert list(found) == ["prediction", "reason_1", "reason_2"]
    assert found.prediction.to_numpy() == pytest.approx(pd.read_csv(folder / "1.csv").prediction)
    assert set(found.reason_1[pd.read_csv(folder / "new.csv").amount > 70]) == {"amount"}


@pytest.mark.parametrize("command", ["coefficients", "effects"])
def test_the_default_is_the_live_version_and_an_unknown_one_is_refused(folder, command):
    live, first, second, third = (
        cli(command, folder / "spec.yaml", *option) for option in ([], *(["--version", number] for number in (1, 2, 3)))
    )
    assert first.stdout.startswith("class,") and first.stdout != second.stdout == live.stdout
    assert (third.returncode, third.stderr) == (2, "There is no version 3. The latest are 1, 2.\n")
