"""Damage to what a run keeps for the next one."""

import shutil

import pytest
from running import churn_day, coefficients, run, statistics_figures

from tfx_linear.spec import load_spec
from tfx_linear.store import Output


def flip_a_byte(content):
    middle = len(content) // 2
    return content[:middle] + bytes(byte ^ 0x40 for byte in content[middle : middle + 1]) + content[middle + 1 :]


DAMAGES = {
    "flipped": flip_a_byte,
    "halved": lambda content: content[: len(content) // 2],
}


def with_third_day(folder):
    churn_day(3).to_csv(folder / "exports/day3.csv", index=False)
    return load_spec(folder / "spec.yaml")


@pytest.fixture(scope="module")
def clean(first_night, tmp_path_factory):
    spec = with_third_day(shutil.copytree(first_night, tmp_path_factory.mktemp("clean") / "project"))
    return spec, run(spec)


@pytest.mark.parametrize("damage", DAMAGES)
def test_a_run_on_damaged_work_ends_as_a_clean_one_does(project, clean, damage):
    spec = with_third_day(project.parent)
    output = Output.of(spec)
    for path in output.work.rglob("*"):
        if path.is_file() and path.suffix != ".crc":
            path.write_bytes(DAMAGES[damage](path.read_bytes()))
    output.metadata.write_bytes(torn := DAMAGES["halved"](output.metadata.read_bytes()))
    record = run(spec)
    assert (record.version, record.metrics) == (2, clean[1].metrics)
    assert coefficients(spec).equals(coefficients(clean[0]))
    assert statistics_figures(spec) == pytest.approx(statistics_figures(clean[0]))
    [aside] = output.folder.glob("metadata.damaged*")
    assert aside.read_bytes() == torn and aside.name in record.notices[0]
