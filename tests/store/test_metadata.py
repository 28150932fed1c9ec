"""What ML Metadata says of pruned artifacts."""

import sqlite3
from contextlib import closing

import ml_metadata as mlmd
import pytest

from tfx_linear.store import Output

LIVE, DELETED, ABANDONED = (mlmd.proto.Artifact.State.Value(name) for name in ("LIVE", "DELETED", "ABANDONED"))


@pytest.fixture
def output(tmp_path):
    output = Output("churn", tmp_path / "out", tmp_path / "serving")
    output.claim()
    return output


def store_of(output):
    return mlmd.MetadataStore(mlmd.proto.ConnectionConfig(sqlite={"filename_uri": str(output.metadata)}))


def register(output, states):
    store = store_of(output)
    kind = store.put_artifact_type(mlmd.proto.ArtifactType(name="Model"))
    facts = {"type_id": kind, "custom_properties": {"pushed": {"int_value": 1}}}
    store.put_artifacts([mlmd.proto.Artifact(uri=str(uri), state=state, **facts) for uri, state in states.items()])


def test_artifacts_are_deleted_once_they_are_gone_whoever_pruned_them(output, tmp_path):
    long_gone, failed, earlier, current = (output.artifacts / "Trainer/model" / str(number) for number in range(4))
    before_a_move, not_ours = tmp_path / "old/work/artifacts/Trainer/model/1", "gs://bucket/models/1"
    for folder in (failed, earlier, current):
        folder.mkdir(parents=True)
    register(output, dict.fromkeys([long_gone, earlier, before_a_move, current, not_ours], LIVE) | {failed: ABANDONED})
    output.prune(keep=current)
    artifacts = store_of(output).get_artifacts()
    assert [one.state for one in artifacts] == [DELETED, DELETED, DELETED, LIVE, LIVE, ABANDONED]
    assert all(one.custom_properties["pushed"].int_value == 1 for one in artifacts)


def test_a_write_that_fails_stops_no_run_and_is_made_up_for(output):
    register(output, {output.artifacts / "Trainer/model/1": LIVE})

    def prune_after(statement):
        with closing(sqlite3.connect(output.metadata)) as database:
            database.executescript(statement)
        output.prune(keep=output.artifacts)
        return [one.state for one in store_of(output).get_artifacts()]

    assert prune_after("CREATE TRIGGER refuse BEFORE UPDATE ON Artifact BEGIN SELECT RAISE(ABORT, 'no'); END") == [LIVE]
    assert prune_after("DROP TRIGGER refuse") == [DELETED]


def test_pruning_makes_no_metadata_where_there_is_none(output):
    output.prune(keep=output.artifacts)
    assert not output.metadata.exists()
