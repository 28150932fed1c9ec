"""ML Metadata's file as a real run wrote it, sound and damaged."""

import sqlite3
from contextlib import closing

import pytest

from tfx_linear.spec import load_spec
from tfx_linear.store import Output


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
        lambda content: content[: len(content) // 2],
        lambda content: b"\x93" * len(content),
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
