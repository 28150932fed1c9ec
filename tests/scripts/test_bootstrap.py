import os
import runpy
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
bootstrap = runpy.run_path(str(ROOT / "scripts/bootstrap.py"))


def test_a_stage_runs_again_after_an_interruption_or_a_change(tmp_path):
    built = []

    def interrupt():
        raise KeyboardInterrupt

    def stage(inputs, build=None):
        bootstrap["stage"](tmp_path / "stamp", inputs, "", build or (lambda: built.append(inputs)))

    stage("a")
    stage("a")
    with pytest.raises(KeyboardInterrupt):
        stage("b", interrupt)
    stage("a")
    stage("b")
    assert built == ["a", "a", "b"]


@pytest.fixture
def clone():
    """With the stamps of a finished set-up. Not in tmp_path, which other users cannot enter."""
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder)
        shutil.copytree(ROOT / "scripts", root / "scripts")
        for name in ("pyproject.toml", "setup.py", "requirements.lock", "requirements-gpu.lock"):
            shutil.copy(ROOT / name, root)
        copied = runpy.run_path(str(root / "scripts/bootstrap.py"))
        for stamp, inputs, _, _ in copied["stages"]():
            stamp.parent.mkdir(parents=True, exist_ok=True)
            copied["stage"](stamp, inputs, "", lambda: None)
        yield root


def set_up_without_write_access(clone):
    for path in (clone, *clone.rglob("*")):
        path.chmod(0o555)
    user = 65534 if os.geteuid() == 0 else None  # Root could write all the same.
    command = ["python3", clone / "scripts/bootstrap.py"]
    return subprocess.run(command, user=user, env={"PATH": os.defpath}, capture_output=True, text=True)


@pytest.mark.skipif(not shutil.which("python3", path=os.defpath), reason="cron would find no python3")
@pytest.mark.parametrize("changed", [False, True])
def test_only_an_unfinished_set_up_needs_write_access(clone, changed):
    if changed:
        (clone / "setup.py").write_text("# Pulled since.")
    result = set_up_without_write_access(clone)
    assert (result.returncode, bool(result.stderr)) == (changed, changed)
    assert ("as the clone's owner" in result.stderr) == changed and "Traceback" not in result.stderr


@pytest.mark.parametrize("platform", [("Darwin", "arm64", ()), ("Linux", "aarch64", (2, 39)), ("Linux", "x86_64", ())])
def test_an_unsupported_platform_gets_one_sentence(platform):
    assert f"this is {platform[0]} on {platform[1]}" in bootstrap["platform_fault"](*platform)
    assert bootstrap["platform_fault"]("Linux", "x86_64", (2, 36)) is None


def test_ml_metadata_loads_before_any_other_library():
    assert subprocess.run([sys.executable, "-c", "import ml_metadata"]).returncode == 0


@pytest.mark.parametrize("name", ["requirements.lock", "requirements-gpu.lock"])
def test_a_lock_file_holds_versions_and_no_addresses(name):
    assert all("==" in line and "://" not in line for line in (ROOT / name).read_text().splitlines())


def test_an_nvidia_driver_adds_cuda_and_changes_no_version(tmp_path):
    driver = tmp_path / "version"
    plain = set(bootstrap["lock_file"](driver).read_text().split())
    driver.touch()
    with_driver = set(bootstrap["lock_file"](driver).read_text().split())
    assert plain < with_driver and all(line.startswith("nvidia-") for line in with_driver - plain)
