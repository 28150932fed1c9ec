"""A file with several names is read once."""

from pathlib import Path

import pytest

from tfx_linear.data.sources.files import find_sources, sources_to_score

either_link = pytest.mark.parametrize("link", [Path.symlink_to, Path.hardlink_to])


def names(desk, path, **keys):
    return [source.name for source in find_sources(desk.spec(desk.folder / path, **keys).data)]


@either_link
@pytest.mark.parametrize("name", ["current.csv", "latest.csv"])
def test_a_link_to_the_newest_file_adds_no_rows(desk, link, name):
    desk.write(desk.table(seed=1), "d/day1.csv")
    link(desk.folder / "d" / name, desk.write(desk.table(seed=2), "d/day2.csv"))
    result = desk.ingest(path=desk.folder / "d")
    assert len(result.values("y")) == 120 and f'passed over "{name}": a link to a file that is read' in result.notices
    assert names(desk, "d/*.csv") == ["day1.csv", "day2.csv"] and names(desk, "d", window=1) == ["day2.csv"]
    sources, [notice] = sources_to_score(desk.folder / "d")
    assert len(sources) == 2 and name in notice
    assert len(names(desk, f"d/{name}")) == 1


@pytest.mark.parametrize(("folder", "link"), [("2024-03", "0-latest"), ("day=2", "day=0"), ("2.csv", "latest.csv")])
def test_a_link_to_a_folder_adds_no_files(desk, folder, link):
    desk.write("", f"d/{folder}/a.csv")
    (desk.folder / "d" / link).symlink_to(folder)
    (desk.folder / "through").symlink_to("d")
    for pattern in ("d/*/*.csv", "d/**/*.csv", "through/*/*.csv"):
        assert names(desk, pattern) == [f"{folder}/a.csv"]


@either_link
def test_equal_files_that_share_their_space_are_read_in_each_partition(desk, link):
    stored = desk.write("", "store/blob")
    for name in ("d/day=1/a.csv", "d/day=2/a.csv", "d/day=2/latest.csv", "d/latest.csv"):
        (desk.folder / name).parent.mkdir(parents=True, exist_ok=True)
        link(desk.folder / name, stored)
    assert names(desk, "d") == ["day=1/a.csv", "day=2/a.csv"]


@either_link
def test_a_test_file_under_another_name_is_not_trained_on(desk, link):
    desk.write("", "d/1.csv")
    link(test := desk.folder / "test.csv", desk.write("", "d/2.csv"))
    sources = find_sources(desk.spec(desk.folder / "d", test_path=test).data)
    assert [source.name for source in sources if not source.is_test] == ["1.csv"]


def test_a_link_to_nothing_is_refused_by_name(desk):
    desk.write(desk.table(), "d/1.csv")
    (desk.folder / "d/latest.csv").symlink_to("gone.csv")
    assert "latest.csv cannot be read" in desk.refusal(path=desk.folder / "d")
