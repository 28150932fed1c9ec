import subprocess
import sys

import pushing
import pytest
from buckets import new_folder, put
from pushing import Trap, objects, versions_at
from relay import Relay

from tfx_linear.spec import InputError, OutputBusy
from tfx_linear.spec.urls import Url
from tfx_linear.store import CARD, Output, bucket
from tfx_linear.store.checksums import CHECKSUMS, GRAPH, damaged_file

pytestmark = pytest.mark.services

REQUEST = " HTTP/1.1\r\n"
FILES = [CARD, GRAPH, "variables/variables.index"]


@pytest.fixture
def model(tmp_path):
    for name in FILES:
        (path := tmp_path / "model" / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f'{{"name": "{name}"}}')
    return tmp_path / "model"


@pytest.fixture
def url(model):
    """With version 1 live."""
    assert publish(url := new_folder(), model) == 1
    return url


def publish(url, model, prepare=lambda *_: None):
    return versions_at(url).publish(model, prepare)


def whole(*versions):
    return {f"{version}/{name}" for version in versions for name in [*FILES, CHECKSUMS]}


def assert_recovers(url, model):
    """A folder with a graph is whole, and the next push leaves nothing else. It takes no number that has shown."""
    versions, found = versions_at(url), set(objects(url))
    loadable = sorted(int(name.partition("/")[0]) for name in found if name.endswith(GRAPH.name))
    assert list(versions.all()) == loadable and versions.live() == loadable[-1] and whole(*loadable) <= found
    assert not any(map(damaged_file, versions.all().values()))
    version = publish(url, model)
    assert version > max(int(name.partition("/")[0]) for name in found if "/" in name)
    assert set(objects(url)) == whole(*loadable, version) and list(versions.all()) == [*loadable, version]


def test_a_push_may_be_killed_at_any_request(url, model):
    with Relay(url) as relay:
        publish(relay.url, model)
    for count in range(2, relay.sent.count(REQUEST.encode()), 4):
        publish(url := new_folder(), model)
        with (
            Trap(url, REQUEST, count, hangs=True) as trap,
            subprocess.Popen([sys.executable, pushing.__file__, trap.url, model]) as process,
        ):
            trap.kill(process)
        assert_recovers(url, model)


@pytest.mark.parametrize("name", ["variables.index?uploads", "upload-2?uploadId", "x-amz-copy-source"])
def test_a_cut_connection_is_one_message(name, url, model, capfd):
    with Trap(url, name) as trap, pytest.raises(InputError, match="(?s)cannot be written.*that the server is up"):
        publish(trap.url, model)
    assert capfd.readouterr() == ("", "")
    assert_recovers(url, model)


def test_a_run_clears_what_a_push_left_and_nothing_else(url, model, tmp_path):
    put(url, "2/variables/variables.index", "half")
    put(url, "3/saved_model.pb", "")
    put(url, "7/rows.csv", "another's")
    assert versions_at(url).live() == 1
    Output("churn", tmp_path / "out", Url.of(url)).claim()
    assert {name for name in objects(url) if not name.startswith(".")} == whole(1) | {"7/rows.csv"}
    assert publish(url, model) == 8 and list(versions_at(url).all()) == [1, 8]


def test_a_model_that_fails_its_trial_is_not_uploaded(url, model):
    def fail(*_):
        raise InputError("no answer")

    with pytest.raises(InputError, match="no answer"):
        publish(url, model, fail)
    assert set(objects(url)) == whole(1)


def test_a_push_gives_way_to_one_that_took_its_number(url, model):
    with pytest.raises(OutputBusy):
        publish(url, model, lambda *_: publish(url, model))
    assert set(objects(url)) == whole(1, 2)


def test_a_push_that_another_run_took_for_dead_is_not_finished(url, model, monkeypatch):
    write = bucket.write_file

    def write_and_meet_another_run(path, content):
        write(path, content)
        if path.name == CARD.name:
            versions_at(url).clear_unfinished()

    with monkeypatch.context() as patch, pytest.raises(OutputBusy):
        patch.setattr(bucket, "write_file", write_and_meet_another_run)
        publish(url, model)
    assert publish(url, model) == 3 and set(objects(url)) == whole(1, 3)


def test_a_bucket_belongs_to_one_pipeline(url, tmp_path):
    Output("churn", tmp_path / "out", Url.of(url)).claim()
    with pytest.raises(InputError, match='push.path: s3://tests/\\w+ belongs to the pipeline "churn"'):
        Output("other", tmp_path / "second", Url.of(url)).claim()
