"""Who may read a source, and what follows for the files that hold its rows."""

import os
import struct

import pytest

from tfx_linear.data.sources.provenance import former_sources, source_paths
from tfx_linear.spec import load_spec
from tfx_linear.store import Output, Versions
from tfx_linear.store.copies import Copies
from tfx_linear.store.files import write_atomically
from tfx_linear.store.modes import restrict, writing_for
from tfx_linear.store.readers import EVERYONE, NOBODY, Readers, readers_of


def make(path, mode=0o644):
    path.parent.mkdir(exist_ok=True)
    path.write_text("a,b\n")
    path.parent.chmod(0o755)
    path.chmod(mode)
    return path


def mode_of(path):
    return path.stat().st_mode & 0o777


@pytest.mark.parametrize(
    ("file", "folder", "expected"),
    [
        (0o644, 0o755, 0o644),
        (0o444, 0o711, 0o644),
        (0o640, 0o755, 0o640),
        (0o644, 0o750, 0o640),
        (0o604, 0o755, 0o600),
        (0o620, 0o755, 0o600),
        (0o644, 0o744, 0o600),
    ],
)
def test_a_copy_follows_the_file_and_its_folder_also_through_a_link(tmp_path, file, folder, expected):
    source, copy, link = make(tmp_path / "data/a.csv", file), make(tmp_path / "out/copy"), tmp_path / "link.csv"
    source.parent.chmod(folder)
    link.symlink_to(source)
    tmp_path.chmod(0o700)  # It guards the copy as well.
    restrict(readers_of([link, make(tmp_path / "open/b.csv")], copy.parent), copy)
    assert mode_of(copy) == expected


def test_a_copy_in_another_group_is_closed_to_its_group(tmp_path):
    copy = make(tmp_path / "out/copy")
    theirs = Readers(group=copy.stat().st_gid + 1)
    restrict(theirs, copy)
    with writing_for(theirs, copy.parent):
        copy.with_name("new").touch()
    assert (mode_of(copy), mode_of(copy.with_name("new"))) == (0o600, 0o600)
    assert theirs & Readers(group=copy.stat().st_gid) == NOBODY


@pytest.mark.parametrize(
    ("user", "group", "others", "expected"), [(4, 0, 0, NOBODY), (0, 4, 4, NOBODY), (6, 4, 4, EVERYONE)]
)
def test_under_an_access_list_the_group_bits_are_not_the_groups(tmp_path, user, group, others, expected):
    source, nobody = make(tmp_path / "data/a.csv"), 0xFFFFFFFF
    entries = [(1, 6, nobody), (2, user, os.getuid()), (4, group, nobody), (16, 6, nobody), (32, others, nobody)]
    packed = struct.pack("<I", 2) + b"".join(struct.pack("<HHI", *entry) for entry in entries)
    try:
        os.setxattr(source, "system.posix_acl_access", packed)
    except OSError:
        pytest.skip("this file system has no access lists")
    assert readers_of([source], tmp_path / "out") == expected


def test_a_file_closed_after_it_left_the_window_closes_only_its_own_runs(tmp_path):
    output = Output("churn", tmp_path / "out", tmp_path / "serving")
    output.claim()
    data = load_spec({"data": {"path": tmp_path / "data", "window": 1}, "model": {"type": "svm"}}).data
    for name, mode in (("1.csv", 0o600), ("2.csv", 0o644)):
        make(tmp_path / "data" / name, mode).write_text("x,y\n1,2\n")
        make(output.report(output.start_run(files=[name], status="rejected").run))
    assert Copies(output).follow(source_paths(data), former_sources(data)) == EVERYONE
    assert [mode_of(output.report(run)) for run in (1, 2)] == [0o600, 0o644]
    write_atomically(output.report(1), "again")
    assert mode_of(output.report(1)) == 0o600


def test_a_model_is_served_with_ordinary_modes_from_a_new_push_path(tmp_path):
    ordinary = tmp_path / "ordinary"
    ordinary.mkdir()
    (ordinary / "file").touch()
    model = make(tmp_path / "model/weights", 0o600).parent
    with writing_for(NOBODY, tmp_path):
        Versions(tmp_path / "new/serving").publish(model, lambda *_: None)
    modes = [mode_of(tmp_path / name) for name in ("new", "new/serving", "new/serving/1/weights")]
    assert modes == [mode_of(ordinary), mode_of(ordinary), mode_of(ordinary / "file")]


def test_links_out_of_the_output_folder_are_not_followed(tmp_path):
    output = Output("churn", tmp_path / "out", tmp_path / "serving")
    output.claim()
    mine = make(tmp_path / "mine/notes")
    for folder in (output.work, output.artifacts, output.baselines):
        folder.mkdir()
        (folder / "link").symlink_to(mine.parent)
    Copies(output).follow([make(tmp_path / "data/a.csv", 0o600)], {})
    assert (mode_of(mine), mode_of(output.artifacts)) == (0o644, 0o700)
