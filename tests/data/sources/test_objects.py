"""Rows in a bucket of a real S3 server."""

import gzip

import pytest
from buckets import new_folder, put, within
from deltalake import write_deltalake
from relay import Relay
from running import churn_day

from tfx_linear.data.sources.snapshot import Snapshot
from tfx_linear.spec import DataSpec, InputError
from tfx_linear.spec.urls import Url
from tfx_linear.store.cache import Cache
from tfx_linear.store.remote import located

pytestmark = pytest.mark.services


def export(day, rows=100):
    return churn_day(day, rows).to_csv(index=False).encode()


@pytest.fixture
def folder():
    return new_folder()


@pytest.fixture
def snapshot(tmp_path):
    return lambda path, **keys: Snapshot(DataSpec(path=path, **keys), Cache(tmp_path / "copies"))


def test_objects_are_read_as_the_same_files_are(folder, desk):
    files = {"day=9/a b.csv": export(1), "day=10/a.csv.gz": gzip.compress(export(2)), "day=10/_SUCCESS": b""}
    for name, content in files.items():
        put(folder, name, content)
        desk.write(content, f"exports/{name}")
    local = desk.ingest(path=desk.folder / "exports", label="churn")
    expected = local.sides(), [(file.name, file.digest) for file in local.files]
    for place in (folder, within(folder, "day=?*/a*")):
        found = desk.ingest(path=place, label="churn")
        assert (found.sides(), [(file.name, file.digest) for file in found.files]) == expected
    for test in ("day=9", "day=9/a b.csv"):
        found = desk.ingest(path=folder, test_path=within(folder, test), label="churn")
        assert (len(found.rows("train")), len(found.rows("test"))) == (100, 100)


def test_a_delta_partition_that_is_tested_on_is_not_trained_on(folder, desk):
    path, rows = located(Url.of(folder)), churn_day(1, 100).assign(shift=[1, 1, 1, 2] * 25)
    write_deltalake(str(path), rows, partition_by=["shift"], storage_options=path.storage_options())
    found = desk.ingest(path=folder, test_path=within(folder, "shift=2"), label="churn")
    assert (len(found.rows("train")), len(found.rows("test"))) == (75, 25)


@pytest.mark.parametrize("path", ["at=2024-03-01%2000%3A00/", "at=2024-03-01%2000%3A00/a.csv", "at=*%2000%3A00/*"])
def test_a_key_is_found_as_the_bucket_lists_it(folder, snapshot, path):
    put(folder, "at=2024-03-01%2000%3A00/a.csv", export(1))
    assert len(snapshot(within(folder, path)).digests()) == 1


@pytest.mark.parametrize("window", [None, 2])
def test_an_object_is_downloaded_once_and_kept_private(folder, snapshot, window):
    for day in (1, 2, 3):
        put(folder, f"day{day}.csv", export(day))
    with Relay(folder) as relay:
        run = snapshot(relay.url, window=window)
        first = run.digests()
        assert not any(source.path.stat().st_mode & 0o077 for source in run.sources())
        assert snapshot(relay.url, window=window).digests() == first
        put(folder, "day4.csv", export(4))
        snapshot(relay.url, window=window).sources()
    downloads = sorted(target[-8:] for target in relay.requests("GET") if target.endswith(".csv"))
    assert downloads == [f"day{day}.csv" for day in range(2 if window else 1, 5)]


def test_a_rewrite_of_the_same_size_in_the_same_second_is_noticed(folder, snapshot):
    digests = set()
    for digit in range(5):
        put(folder, "rows.csv", f"x\n{digit}\n")
        digests.update(snapshot(folder).digests())
        assert snapshot(folder).sources()[0].path.read_text() == f"x\n{digit}\n"
    assert len(digests) == 5


def test_each_failure_has_one_message_and_leaves_no_copy(folder, snapshot, tmp_path, monkeypatch):
    def refusal(url):
        with pytest.raises(InputError) as caught:
            snapshot(url).sources()
        assert not list(tmp_path.glob("copies/*")) and "hunter2" not in str(caught.value)
        [reason] = caught.value.reasons
        return reason

    monkeypatch.setattr("tfx_linear.store.remote.STALL_SECONDS", 1)
    monkeypatch.setattr("tfx_linear.store.remote.ATTEMPTS", 1)
    put(folder, "rows.csv", export(1, 20_000))
    assert "Check the keys" in refusal(folder.replace("@", "hunter2/+@"))
    assert "does not exist" in refusal(within(folder, "row.csv"))
    assert 'Did you mean "region"' in refusal(folder.replace("region", "regoin"))
    for limit, hangs in [(0, True), (100_000, False), (100_000, True)]:
        with Relay(folder, limit, hangs) as relay:
            assert "that the server is up" in refusal(relay.url)
    assert "that the server is up" in refusal(relay.url)


def test_a_delta_table_in_a_bucket(folder, desk, snapshot):
    from deltalake import DeltaTable, write_deltalake

    from tfx_linear.store.remote import located

    place, rows = located(DataSpec(path=folder).path), churn_day(1, 300)
    write_deltalake(str(place), rows, partition_by=["plan"], storage_options=place.storage_options())
    DeltaTable(str(place), storage_options=place.storage_options()).delete("tenure < 10")
    found = desk.ingest(path=folder, label="churn")
    assert sorted(found.values("tenure")) == sorted(rows.tenure[rows.tenure >= 10]) and "plan" in found.types
    with Relay(folder) as relay:
        snapshot(relay.url).digests()
    assert not [target for target in relay.requests("GET") if target.endswith(".parquet")]
