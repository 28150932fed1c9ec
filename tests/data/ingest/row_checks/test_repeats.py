"""Rows that were exported more than once."""

import numpy as np
import pandas as pd
import pytest


def frame(desk, rows=200, seed=0, **more):
    return pd.DataFrame(desk.table(rows, seed, **more))


def write_job(desk, folder, job, rows, pieces=1):
    for at in range(pieces):
        desk.write(rows[at::pieces].to_csv(index=False), f"d/{folder}part-0000{at}-{job * 32}-c000.csv")


@pytest.mark.parametrize("folder", ["day=2/", ""])
@pytest.mark.parametrize(("again", "pieces"), [(200, 2), (200, 3), (230, 1)], ids=["same", "cut anew", "more rows"])
def test_a_job_that_ran_twice_counts_once(desk, folder, again, pieces):
    rows = frame(desk, 230, id=[f"k{number}" for number in range(230)])
    write_job(desk, folder, "a", rows[:200], 2)
    write_job(desk, folder, "b", rows[:again], pieces)
    result = desk.ingest(path=desk.folder / "d")
    assert len(result.values("size")) == again == desk.check(path=desk.folder / "d")["rows"]
    assert "id" not in result.types and "has run twice" in result.notices and "window" not in result.notices


@pytest.mark.parametrize("copy", ["latest.csv", "day2 (1).csv", "Copy of day2.csv", "day3.csv"])
def test_a_copy_of_a_file_counts_once(desk, copy):
    for name, seed in {"day1.csv": 1, "day2.csv": 2, copy: 2}.items():
        desk.write(frame(desk, seed=seed).to_csv(index=False), f"d/{name}")
    result = desk.ingest(path=desk.folder / "d")
    assert len(result.values("size")) == 400 == desk.check(path=desk.folder / "d")["rows"]
    assert copy in result.notices and "day2.csv:" not in result.notices.replace(copy, "")
    assert "window" not in result.notices


def test_a_copy_takes_no_place_in_the_window(desk):
    for name, seed in {"2024-03-01": 1, "2024-03-02": 2, "2024-03-03": 3, "latest": 3}.items():
        desk.write(frame(desk, seed=seed).to_csv(index=False), f"d/{name}.csv")
    files = desk.ingest(path=desk.folder / "d", window=2).files
    assert [file.name for file in files] == ["2024-03-02.csv", "2024-03-03.csv"]


def test_a_copy_of_the_test_file_is_not_trained_on(desk):
    for name, seed in {"d/day1.csv": 1, "d/day2.csv": 2, "test/day2.csv": 2}.items():
        desk.write(frame(desk, seed=seed).to_csv(index=False), name)
    result = desk.ingest(path=desk.folder / "d", test_path=desk.folder / "test")
    assert [len(result.rows(side)) for side in ("train", "test")] == [200, 200]
    assert desk.check(path=desk.folder / "d", test_path=desk.folder / "test")["rows"] == 400


@pytest.mark.parametrize(("names", "rows"), [(["shop=a/1.csv", "shop=b/1.csv"], 200), (["day1.csv", "day2.csv"], 10)])
def test_equal_files_of_two_partitions_or_of_a_few_rows_are_both_read(desk, names, rows):
    for name in names:
        desk.write(frame(desk)[:rows].to_csv(index=False), f"d/{name}")
    assert len(desk.ingest(path=desk.folder / "d").values("size")) == 2 * rows


def test_a_rerun_with_other_rows_is_named_without_the_advice_of_a_window(desk):
    write_job(desk, "day=2/", "a", frame(desk)[:180])
    write_job(desk, "day=2/", "b", frame(desk)[20:])
    notices = desk.ingest(path=desk.folder / "d").notices
    assert "remove the files of its earlier run" in notices and "window" not in notices


@pytest.mark.parametrize("kinds", [2, 100])
def test_rows_that_recur_by_chance_are_all_kept(desk, kinds):
    for at in range(24):
        sizes = np.random.default_rng(at).integers(kinds, size=25)
        desk.write({"size": sizes / 2, "y": sizes % 2}, f"d/day={at // 20}/{at}.csv")
    result = desk.ingest(path=desk.folder / "d")
    assert len(result.values("size")) == 600 and "twice" not in result.notices


@pytest.mark.parametrize("is_snapshot", [True, False])
def test_snapshots_in_partitions_are_named_without_an_identifier(desk, is_snapshot):
    for day in (1, 2):
        rows = frame(desk, seed=0 if is_snapshot else day)[: 180 + 10 * day]
        write_job(desk, f"snapshot_date=2024-03-0{day}/", "a", rows, pieces=day + 1)
    assert ("window: 1" in desk.ingest(path=desk.folder / "d").notices) == is_snapshot


def test_a_table_that_was_loaded_twice_is_named(desk):
    rows = pd.concat([frame(desk), frame(desk)[:3]])
    assert "twice" not in desk.ingest(rows.to_csv(index=False)).notices
    assert "every row of table.csv occurs twice" in desk.ingest(pd.concat([rows, rows]).to_csv(index=False)).notices
