"""Damage to what a run keeps for the next one."""

import shutil
import sqlite3
from contextlib import closing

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
    "garbage": lambda content: b"\x93" * len(content),
}


def with_third_day(folder):
    churn_day(3).to_csv(folder / "exports/day3.csv", index=False)
    return load_spec(folder / "spec.yaml")


@pytest.fixture(scope="module")
def clean(first_night, tmp_path_factory):
    spec = with_third_day(shutil.copytree(first_night, tmp_path_factory.mktemp("clean") / "project"))
    return spec, run(spec)


@pytest.mark.parametrize("damage", ["flipped", "halved"])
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


def executing(statement):
    def damage(content):
        with closing(sqlite3.connect(":memory:")) as database:
            database.deserialize(content)
            database.executescript(statement)
            return database.serialize()

    return damage


def overwrite_a_page(content):
    return content[: 4096 * 20] + b"\x93" * 4096 + content[4096 * 21 :]


@pytest.mark.parametrize(
    "damage",
    [
        DAMAGES["halved"],
        DAMAGES["garbage"],
        overwrite_a_page,
        lambda content: b"",
        lambda content: content.replace(b"`uri`", b"`urj`"),
        executing("DROP TABLE Event"),
        executing("UPDATE TypeProperty SET data_type = 67"),
        executing("UPDATE MLMDEnv SET schema_version = 74"),
    ],
)
def test_damaged_metadata_is_kept_under_a_new_name_each_time(project, damage, caplog):
    output = Output.of(load_spec(project))
    content = damage(output.metadata.read_bytes())
    for _ in range(2):
        output.metadata.write_bytes(content)
        output.claim()
    assert not output.metadata.exists() and "metadata.sqlite was damaged" in caplog.text
    assert [path.read_bytes() for path in output.folder.glob("metadata.damaged*")] == [content, content]


def test_sound_metadata_stays_also_while_another_program_writes_to_it(project):
    output = Output.of(load_spec(project))
    before = output.metadata.read_bytes()
    output.claim()
    with closing(sqlite3.connect(output.metadata)) as database:
        database.execute("BEGIN EXCLUSIVE")
        output.claim()
    assert output.metadata.read_bytes() == before and not list(output.folder.glob("metadata.damaged*"))
