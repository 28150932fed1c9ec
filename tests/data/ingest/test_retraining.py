"""A folder that grows: what is read again, and what the live model holds fixed."""

import os
from functools import partial

import pytest

from tfx_linear.spec.errors import InvalidData


@pytest.fixture
def run(desk):
    return partial(desk.ingest, path=desk.folder / "days")


@pytest.fixture
def add(desk):
    def add(day, /, without=(), **columns):
        table = desk.table(200, seed=day, **{name: (cells * 200)[:200] for name, cells in columns.items()})
        return desk.write({name: cells for name, cells in table.items() if name not in without}, f"days/{day}.csv")

    return add


def invalid(run, **keys):
    with pytest.raises(InvalidData) as caught:
        run(**keys)
    return str(caught.value)


def test_only_new_files_are_worked_on(desk, run, add):
    add(1)
    live = run()
    assert run(live=live).ingested == live.ingested and desk.jobs == []
    add(2), add(3)
    run(live=live)
    assert desk.jobs == [("ScanJob", "2.csv"), ("ScanJob", "3.csv"), ("ShardJob", "2.csv"), ("ShardJob", "3.csv")]


def test_change_is_judged_by_content(desk, run, add):
    path = add(1)
    run()
    path.touch()
    run()
    assert desk.jobs == []
    before = path.stat()
    path.write_text(path.read_text().replace("red", "tan"))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert "tan" in run().values("colour")


def test_only_csv_settings_have_a_file_parsed_again(desk, run, add, monkeypatch):
    add(1)
    run()
    with monkeypatch.context() as patch:
        patch.setattr("tfx_linear.data.ingest.scanning.open_table", None)
        assert run(seed=1, label="colour", model="softmax", features={"ignore": ["y"]}).types == {"size": "number"}
    assert None in run(csv={"missing": ["red"]}).values("colour")


def test_moved_time_cut_rewrites_only_the_files_that_it_crosses(desk, run, add):
    for day in range(1, 6):
        add(day, t=[day])
    live = run(split={"time": "t"})
    add(6, t=[6])
    assert set(run(split={"time": "t"}, live=live).values("t", "test")) == {6}
    assert sorted(desk.jobs) == [("ScanJob", "6.csv"), ("ShardJob", "5.csv"), ("ShardJob", "6.csv")]


def test_cache_follows_the_window_and_keeps_what_is_not_ours(desk, run, add):
    add(1)
    run(window=1)
    foreign = desk.write("mine", "cache/notes.txt")
    count = len(list(desk.cache.rglob("*")))
    desk.write("half", f"cache/.{'0' * 32}.arrows.1234")
    add(2)
    assert [file.name for file in run(window=1).files] == ["2.csv"]
    assert len(list(desk.cache.rglob("*"))) == count and foreign.exists()


def test_lost_cache_files_are_made_again(desk, run, add):
    add(1)
    expected = run().sides()
    for path in [path for path in desk.cache.rglob("*") if path.is_file()]:
        path.unlink()
        assert run().sides() == expected


def test_file_that_grows_while_it_is_read_is_refused(desk, add, monkeypatch):
    path, original = add(1), desk._map
    monkeypatch.setattr(
        desk, "_map", lambda work, items: path.write_text(path.read_text() + "1,red,no\n") and original(work, items)
    )
    assert "changed while it was being read" in desk.refusal(path=path)


def test_new_column_is_reported_and_not_used_until_asked_for(run, add):
    add(1)
    live = run()
    sides = live.sides()
    add(1, extra=[1, 2, 3])
    result = run(live=live)
    assert result.sides() == sides and '"extra": a new column' in result.notices
    assert "extra" not in run(live=result).types
    for keys in (
        {"accept": True},
        {"features": {"types": {"extra": "number"}}},
        {"features": {"use": ["extra", "size"]}},
    ):
        asked = run(live=result, **keys)
        assert "extra" in asked.types and asked.values("size", "test") == [row["size"] for row in sides["test"]]


def test_lost_column_is_invalid_until_accepted_or_ignored(run, add):
    add(1)
    live = run()
    test_sizes = live.values("size", "test")
    add(2, without=["colour"])
    assert '2.csv has no column "colour"' in invalid(run, live=live)
    assert '2.csv has no column "colour"' in invalid(run, live=live, window=1, slices=["colour"])
    for keys in ({"accept": True}, {"features": {"ignore": ["colour"]}}):
        result = run(live=live, **keys)
        assert list(result.types) == ["size"] and result.values("size", "test")[: len(test_sizes)] == test_sizes
        assert list(run(live=result, features=keys.get("features")).types) == ["size"]


def test_lost_label_is_invalid(run, add):
    add(1)
    live = run()
    add(2, without=["y"])
    assert '2.csv has no column "y"' in invalid(run, live=live, window=1)


def test_lost_column_without_a_live_model_is_refused(desk, add):
    add(1), add(2, without=["colour"])
    assert '2.csv has no column "colour", which other files have' in desk.refusal(path=desk.folder / "days")


def test_changed_type_is_invalid_until_accepted_and_then_moves_no_row(run, add):
    for day in range(1, 12):
        add(day, grade=[1, 2, 3])
    live = run()
    test_sizes = live.values("size", "test")
    add(12, grade=["low", "high"])
    assert '12.csv column "grade" has changed type' in invalid(run, live=live)
    accepted = run(live=live, accept=True)
    assert accepted.types["grade"] == "category"
    assert accepted.values("size", "test")[: len(test_sizes)] == test_sizes
    assert run(live=accepted).types == accepted.types


def test_words_turned_numbers_are_a_changed_type(run, add):
    add(1)
    live = run()
    add(2, colour=[1, 2])
    assert '2.csv column "colour" has changed type' in invalid(run, live=live)


def test_stray_word_is_still_refused_with_its_line(desk, run, add):
    add(1)
    live = run()
    add(2, size=["1.5"] * 150 + ["tall"])
    assert '2.csv:152 column "size"' in desk.refusal(path=desk.folder / "days", live=live)


def test_columns_and_types_hold_where_a_fresh_look_would_differ(run, add):
    add(1, zip=["02134", "10001"], day=["13/01/2024", "14/01/2024"], shop=["one"], weight=[1.5, 2])
    live = run()
    add(2, zip=["10001", "10002"], day=["01/02/2024"], shop=["one", "two"], weight=[""])
    result = run(live=live, window=1)
    assert result.types == live.types | {"shop": "category"}
    assert set(result.values("day")) == {"2024-02-01"} and set(result.values("weight")) == {None}


def test_change_in_the_spec_wins(run, add):
    add(1, grade=[1, 2, 3])
    live = run(features={"ignore": ["colour"], "types": {"grade": "category"}})
    assert run(live=live).types == {"size": "number", "colour": "category", "grade": "number"}
    relabelled = run(live=live, label="size", model="linear")
    assert set(relabelled.types) == {"colour", "grade", "y"} and relabelled.layout.classes == []


def test_positive_class_and_spelling_hold(run, add):
    add(1, y=["stay", "stay", "leave"])
    live = run()
    add(2, y=["STAY", "LEAVE", "LEAVE"])
    assert run(window=1).layout.classes == ["LEAVE", "STAY"]
    assert run(window=1, live=live).layout.classes == ["stay", "leave"]
    assert run(window=1, live=live, positive="stay").layout.classes == ["leave", "stay"]


def test_new_class_is_invalid_until_accepted_or_mapped(run, add):
    add(1, y=["a", "b"])
    live = run(model="softmax")
    add(2, y=["a", "b", "c"])
    assert '2.csv:4 column "y" has a class that the live model never saw: "c"' in invalid(run, live=live)
    assert run(live=live, model="softmax", accept=True).layout.classes == ["a", "b", "c"]
    assert run(live=live, label_map={"c": "a"}).layout.classes == live.layout.classes


def test_class_may_leave_the_window_and_come_back(run, add):
    add(1, y=["a", "b", "c"])
    keys = {"window": 1, "model": "softmax", "classes": ["a", "b", "c"]}
    live, rest = run(**keys), run(positive="a")
    add(2, y=["a", "b"])
    live = run(live=live, **keys)
    assert live.layout.classes == ["a", "b"]
    assert run(live=rest, window=1, positive="a").layout.classes == ["not a", "a"]
    add(3, y=["a", "b", "c"])
    assert run(live=live, window=1, model="softmax").layout.classes == ["a", "b", "c"]


def test_small_day_of_one_class_and_an_empty_day_pass(desk, run, add):
    add(1)
    live = run()
    desk.write("size,colour,y\n,pink,no\n", "days/2.csv")
    desk.write("size,colour,y\n", "days/3.csv")
    result = run(live=live)
    assert [sum(file.rows.values()) for file in result.files] == [200, 1, 0]
    assert result.notices == "3.csv has no rows"
