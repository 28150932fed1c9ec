import json
import os
import shutil
import subprocess
import sys

import pytest

from tfx_linear.spec import InputError, OutputBusy, load_spec
from tfx_linear.store import CARD, Output, Record, Versions, fingerprint
from tfx_linear.store.files import write_atomically


@pytest.fixture
def output(tmp_path):
    output = Output("churn", tmp_path / "out", tmp_path / "serving")
    output.claim()
    return output


@pytest.fixture
def model(tmp_path):
    (tmp_path / "model" / CARD).parent.mkdir(parents=True)
    (tmp_path / "model" / CARD).write_text(json.dumps({"run": 1, "fingerprint": "a"}))
    return tmp_path / "model"


def test_a_file_has_its_mode_whatever_lay_there_before(tmp_path):
    for name in ("rows", ".rows.partial"):
        (tmp_path / name).write_text("old")
    with (tmp_path / ".rows.partial").open() as opened_earlier:
        write_atomically(tmp_path / "rows", "new", mode=0o600)
        assert opened_earlier.read() == "old"
    assert [(path.read_text(), path.stat().st_mode & 0o777) for path in tmp_path.iterdir()] == [("new", 0o600)]


def test_versions_only_increase(tmp_path, model):
    versions = Versions(tmp_path / "serving")
    assert [versions.publish(model, lambda *_: None) for _ in range(11)] == list(range(1, 12))
    assert versions.publish(model, lambda *_: None, above=40) == versions.live() == 41


def test_a_model_that_fails_its_trial_never_appears(tmp_path, model):
    versions = Versions(tmp_path / "serving")

    def fail(staged, _):
        assert (staged / CARD).exists() and versions.live() is None
        raise InputError("no answer")

    with pytest.raises(InputError):
        versions.publish(model, fail)
    assert [path for path in versions.folder.iterdir() if path.is_dir()] == []


def test_a_verdict_stands_until_other_inputs_are_pushed(output, model):
    output.versions.publish(model, lambda *_: None)

    def standing(inputs, force=False, accept_data=False):
        record = output.standing_verdict(inputs, force, accept_data)
        return record and record.status

    for inputs, status in [
        ("a", "pushed"),
        ("b", "invalid_data"),
        ("c", "rejected"),
        ("d", "error"),
    ]:
        output.start_run(fingerprint=inputs, status=status)
    assert [standing(inputs) for inputs in "abcd"] == ["pushed", "invalid_data", "rejected", None]
    assert [standing("b", accept_data=True), standing("c", force=True), standing("b", force=True)] == [
        None,
        None,
        "invalid_data",
    ]
    assert standing("a", accept_data=True) is None, "it may take in a new column"
    output.start_run(fingerprint="a", status="pushed", accept_data=True)
    assert standing("a", accept_data=True) == "pushed"
    for inputs, status in [("b", "invalid_data"), ("c", "rejected")]:
        output.start_run(fingerprint=inputs, status=status)
    output.start_run(status="rolled_back")
    assert [standing(inputs) for inputs in "abc"] == ["pushed", None, None], "the others were against another model"
    output.start_run(fingerprint="e", status="pushed")
    assert [standing(inputs) for inputs in "abce"] == [None, None, None, "pushed"]
    shutil.rmtree(output.versions.path(1))
    assert standing("e") is None


def test_a_killed_run_is_closed_by_what_it_left(output, model):
    output.start_run(fingerprint="a")
    output.versions.publish(model, lambda *_: None)
    output.start_run(fingerprint="b")
    output.settle_history()
    assert [(record.status, record.version) for record in output.history.newest_first()] == [
        ("error", None),
        ("pushed", 1),
    ]


def push(output, model, run, inputs):
    """As a run does whose record is then lost."""

    def write_card(staged, version):
        (staged / CARD).write_text(json.dumps({"version": version, "run": run, "fingerprint": inputs}))

    output.versions.publish(model, write_card)


def runs(output):
    return [(record.run, record.status, record.version) for record in output.history.newest_first()][::-1]


def test_a_backup_from_the_middle_of_a_run_catches_up_with_the_push_path(output, model):
    output.start_run(fingerprint="a")
    push(output, model, 1, "a")
    push(output, model, 5, "b")
    assert output.next_run() == output.start_run(status="error").run == 6
    assert runs(output) == [(1, "pushed", 1), (5, "pushed", 2), (6, "error", None)]


def test_runs_that_took_the_live_models_number_do_not_block_it(output, model):
    for inputs in "bc":
        output.start_run(fingerprint=inputs, status="rejected")
    push(output, model, 1, "b")
    assert output.standing_verdict("c", False, False) is None
    assert output.standing_verdict("b", False, False).version == 1
    assert runs(output) == [(1, "rejected", None), (2, "rejected", None), (3, "pushed", 1)]


@pytest.mark.parametrize("is_replaced", [False, True])
def test_verdicts_fall_with_the_version_that_was_live(output, model, is_replaced):
    push(output, model, 1, "a")
    push(output, model, 2, "b")
    output.start_run(fingerprint="c", status="rejected")
    shutil.rmtree(output.versions.path(2))
    if is_replaced:
        push(output, model, 9, "z")
    assert [output.standing_verdict(inputs, False, False) for inputs in "bc"] == [None, None]
    again = output.start_run(fingerprint="c", status="rejected")
    assert (output.standing_verdict("c", False, False), again.run) == (again, 10 if is_replaced else 5)


def test_a_new_run_takes_no_number_that_a_card_or_a_report_has(output, model):
    output.history.write(Record(run=1, fingerprint="b", status="pushed", version=2))
    push(output, model, 7, "a")
    push(output, model, 1, "b")
    assert output.next_run() == 8
    write_atomically(output.report(11), "")
    assert output.next_run() == 12


def test_an_output_restored_without_its_hidden_files_is_known_by_its_push_path(output):
    output.start_run()
    marker = output.folder / ".tfx-linear.json"
    before = marker.read_text()
    marker.unlink()
    with pytest.raises(InputError, match="belongs to the pipeline"):
        Output("other", output.folder, output.push_path).claim()
    output.claim()
    assert marker.read_text() == before


def test_the_lock_excludes_another_process_until_that_dies(output):
    program = (
        "import sys, pathlib; from tfx_linear.store import Output\n"
        "with Output('churn', *map(pathlib.Path, sys.argv[1:])).hold(): print(flush=True); sys.stdin.read()"
    )
    command = [sys.executable, "-P", "-c", program, output.folder, output.push_path]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        holder.stdout.readline()
        with pytest.raises(OutputBusy), output.hold():
            pass
        holder.kill()
    with output.hold(), output.hold():
        assert output.start_run().run == 1


def test_another_pipeline_is_refused(output, tmp_path):
    with pytest.raises(InputError, match='output: .* belongs to the pipeline "churn"'):
        Output("other", output.folder, tmp_path / "elsewhere").claim()
    for name in ("other", "churn"):
        with pytest.raises(InputError, match='push.path: .* belongs to the pipeline "churn"'):
            Output(name, tmp_path / "second", output.push_path).claim()


def test_a_moved_output_keeps_its_push_path(output, tmp_path):
    output.start_run()
    moved = Output("churn", output.folder.rename(tmp_path / "moved"), output.push_path)
    with moved.hold():
        assert moved.history.latest_run() == 1


def test_a_newer_format_and_a_strangers_folder_are_refused(output, tmp_path):
    (output.folder / ".tfx-linear.json").write_text('{"format": 2}')
    with pytest.raises(InputError, match="has format 2.*Upgrade"):
        output.claim()
    (tmp_path / "mine/work").mkdir(parents=True)
    with pytest.raises(InputError, match="not ours"):
        Output("churn", tmp_path / "mine", tmp_path / "mine/serving").claim()


def test_pruning_takes_only_earlier_executions(output):
    old, current, notes = (output.artifacts / "Trainer/model" / name for name in ("3", "9", "notes"))
    for folder in (old, current, notes):
        folder.mkdir(parents=True)
    output.prune(keep=current)
    assert sorted(os.listdir(old.parent)) == ["9", "notes"]


def test_the_fingerprint_follows_content_and_not_places(tmp_path):
    schema = tmp_path / "schema.pbtxt"
    schema.write_text("a")
    values = {"data": {"path": "a.csv"}, "model": {"type": "svm"}, "validate": {"schema": schema}}
    first = fingerprint(load_spec(values), ["x"])
    assert fingerprint(load_spec(values, ["data.path=b.csv", "output=elsewhere"]), ["x"]) == first
    assert fingerprint(load_spec(values), ["y"]) != first
    assert fingerprint(load_spec(values, ["model.l2=1"]), ["x"]) != first
    schema.write_text("b")
    assert fingerprint(load_spec(values), ["x"]) != first
