import pytest

from tfx_linear.data.examples import keys_path
from tfx_linear.data.ingest import compaction
from tfx_linear.data.shards import parts
from tfx_linear.features.protos import as_proto
from tfx_linear.features.statistics import StoredStatistics
from tfx_linear.store.cache import Cache


@pytest.fixture
def days(desk, monkeypatch):
    """Among them a large one, one with a single row, one with none, and a copy that is short enough to be read."""
    monkeypatch.setattr(compaction, "MANY_FILES", 4)
    monkeypatch.setattr(compaction, "MEAN_FILES", 5)
    monkeypatch.setattr("tfx_linear.data.examples.GROUP_ROWS", 400)
    for day, rows in enumerate([20, 20, 1, 20, 0, 20, 60, 20, 20, 20, 20, 19]):
        note = ["", "p", f"q{day}", "r"] * 15
        desk.write(
            desk.table(rows, seed=day, note=note[:rows], t=range(100 * day, 100 * day + rows)), f"days/{day}.csv"
        )
    desk.write((desk.folder / "days/11.csv").read_bytes(), "days/12.csv")
    return desk.folder / "days"


def flat(files, split):
    every = parts(files, split)
    keys = [key for part in every for key in zip(*(one for one in part.ids() if one is not None), strict=True)]
    return [row for part in every for row in part.rows().to_pylist()], keys


def apart(desk, monkeypatch, **keys):
    with monkeypatch.context() as patch:
        patch.setattr(compaction, "MANY_FILES", 100)
        patch.setattr(desk, "cache", desk.folder / "apart")
        return desk.ingest(**keys)


@pytest.mark.parametrize("split", [{}, {"time": "t"}])
def test_each_file_and_each_side_keeps_its_rows_and_keys(desk, days, monkeypatch, split):
    together, alone = desk.ingest(path=days, split=split), apart(desk, monkeypatch, path=days, split=split)
    assert len(parts(together.files, "train")) == len(together.shards("train")) < len(alone.shards("train"))
    for side in ("train", "test"):
        assert together.rows(side) == alone.rows(side)
        for chosen in [slice(None), slice(1, None, 2), slice(3, 9), *(slice(at, at + 1) for at in range(13))]:
            assert flat(together.files[chosen], side) == flat(alone.files[chosen], side)


def test_the_statistics_of_a_file_are_of_its_own_rows(desk, days, monkeypatch):
    together, alone = desk.ingest(path=days), apart(desk, monkeypatch, path=days)
    stored = StoredStatistics(Cache(desk.folder / "statistics"), together.layout)
    stored.update([parts(together.files, "train")])
    for at in (0, 1, 3, 8):
        ours, its = (stored.total(parts([one.files[at]], "train", "test")) for one in (together, alone))
        assert as_proto(ours, together.layout) == as_proto(its, together.layout)


def test_a_moving_window_joins_only_the_files_at_its_ends_again(desk, days):
    before = desk.ingest(path=days).shards("train")
    (days / "0.csv").unlink()
    desk.write(desk.table(20, seed=13, note=["p"] * 20, t=range(1300, 1320)), "days/13.csv")
    after = desk.ingest(path=days).shards("train")
    assert {name for _, name in desk.jobs} == {"13.csv"}
    assert len(before) > 2 and set(before[1:-1]) <= set(after)
    assert not before[0].exists()


@pytest.mark.parametrize("damaged", [lambda shard: shard, keys_path])
def test_a_damaged_shared_shard_is_joined_again(desk, days, damaged):
    files = desk.ingest(path=days).files
    clean, [shard] = flat(files, "train"), next(file for file in files if file.offsets.get("train")).shards["train"]
    damaged(shard).write_bytes(damaged(shard).read_bytes()[:-9])
    assert flat(desk.ingest(path=days).files, "train") == clean and not desk.jobs
