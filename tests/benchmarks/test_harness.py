import sys

import pytest
from harness.processes import Failed, Measured, measure
from harness.race import Race
from harness.work import Work
from inputs import public


def side(name, seconds, order):
    for one in seconds:
        order.append(name)
        yield Measured(one, gigabytes=one / 2)


@pytest.mark.parametrize(
    ("goals", "words", "is_met"),
    [
        ({"as_fast": 3}, "3.00 times as fast as it (at least 3: met)", True),
        ({"as_long": 0.3}, "0.33 times as long as it (at most 0.3: MISSED)", False),
        ({"as_fast": 3, "gigabytes": 4}, "4.50 GB (at most 4: MISSED)", False),
    ],
)
def test_sides_take_turns_and_are_judged_by_their_medians(goals, words, is_met):
    order = []
    line, verdict = Race(side("ours", [9, 1, 2], order), side("peer", [6, 5, 7], order), "it", **goals).run(3)
    assert words in line and verdict == is_met
    assert order == ["ours", "peer"] * 3


def test_a_process_is_charged_its_own_memory():
    ballast = b"x" * 300_000_000
    found = measure(sys.executable, "-S", "-c", """held = b'x' * 100_000_000; print('first\\n{"rows": 3}')""")
    assert 0.1 < found.gigabytes < len(ballast) / 2e9
    assert found.answer == {"rows": 3}


def test_a_process_that_fails_gives_no_figure():
    with pytest.raises(Failed, match="ZeroDivisionError"):
        measure(sys.executable, "-S", "-c", "1 / 0")


def test_an_input_is_kept_once_it_is_whole(tmp_path, monkeypatch):
    work, calls = Work(tmp_path), []
    monkeypatch.delenv("TFX_LINEAR_REFERENCE_DATA", raising=False)
    with pytest.raises(public.Skipped, match="TFX_LINEAR_REFERENCE_DATA"):
        public.project(work, "telco")
    assert work.made("telco", calls.append) == work.made("telco", calls.append)
    assert len(calls) == 1
