from tfx_linear.store import History, Record
from tfx_linear.store.candidates import KEPT, Candidates


def test_only_the_latest_candidates_are_kept(tmp_path):
    (model := tmp_path / "model").mkdir()
    candidates = Candidates(tmp_path / "candidates")
    for run in range(1, KEPT + 3):
        candidates.keep(run, model, lambda staged: (staged / "card").touch())
    assert [run for run in range(20) if candidates.find(run)] == list(range(3, KEPT + 3))
    assert (candidates.find(3) / "card").exists()


def test_a_run_without_a_push_binds_no_later_one(tmp_path):
    history = History(tmp_path)
    history.write(Record(run=1, fingerprint="a-x", status="pushed", version=1, jumps={"old": 0.1}))
    history.write(Record(run=2, fingerprint="b-x", status="rejected", no_push=True, accepted=["new"], jumps={"new": 9}))
    assert (history.standing_verdict("a-x").run, history.standing_verdict("b-x")) == (1, None)
    assert (history.accepted_files(), history.jumps(30)) == (set(), [0.1])
