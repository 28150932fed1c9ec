"""A column that is constant or empty at first is an input all along, and a feature once it varies."""

import pytest


def first_night(desk, cell, **keys):
    desk.write(desk.table(extra=[cell] * 60), "days/1.csv")
    return desk.ingest(path=desk.folder / "days", **keys)


def next_night(desk, live, cells, day=2, **keys):
    desk.write(desk.table(seed=day, **({"extra": (cells * 60)[:60]} if cells else {})), f"days/{day}.csv")
    return desk.ingest(path=desk.folder / "days", live=live, **keys)


def inputs(result):
    return [(column.name, column.type == "number") for column in result.layout.served_inputs()]


@pytest.mark.parametrize(
    ("first", "later", "kind"),
    [
        ("off", ["off", "on"], "category"),
        ("off", ["on"], "category"),
        ("0", ["0", "2.5"], "number"),
        ("2024-01-01", ["2024-01-02"], "date"),
        ("", ["a", "b"], "category"),
        ("", ["1.5", "2"], "number"),
        ("NA", ["2024-01-02", "2024-01-03"], "date"),
    ],
)
def test_it_is_used_once_it_varies_and_the_inputs_stay(desk, first, later, kind):
    live = first_night(desk, first)
    assert list(live.types) == ["size", "colour"] and 'takes "extra" all the same' in live.notices
    second = next_night(desk, live, later)
    assert (second.types["extra"], second.layout.ignored) == (kind, {})
    assert 'having begun to vary: "extra"' in second.notices
    third, accepted = (next_night(desk, second, later, 3, accept=accept) for accept in (False, True))
    assert inputs(live) == inputs(second) == inputs(third) == inputs(accepted)


@pytest.mark.parametrize(
    ("first", "later", "reason"),
    [
        ("off", ["off"], "constant"),
        ("0", ["A", "B"], "cells that do not fit one type"),
        ("off", ["1", "2"], "cells that do not fit one type"),
        ("", ["1.5"] * 29 + ["about 3"], "cells that do not fit one type"),
        ("01/02/2024", ["02/02/2024"], "cells that do not fit one type"),
        ("batch-1", ["batch-2"], "another value in each file"),
        ("", ["ab@example.com", "cd@example.com"], "an identifier"),
        ("off", None, "constant"),
    ],
)
def test_what_would_stop_a_nightly_run_stays_out(desk, first, later, reason):
    live = first_night(desk, first)
    second = next_night(desk, live, later)
    assert (second.layout.ignored, inputs(second)) == ({"extra": reason}, inputs(live))


def test_a_live_model_without_the_input_gains_it_only_when_told(desk):
    live = first_night(desk, "off")
    live.layout.inputs = []  # As a model that was stored without them.
    assert inputs(next_night(desk, live, ["off"], accept=True)) == inputs(live)
    third = next_night(desk, next_night(desk, live, ["off", "on"]), ["off", "on"], 3)
    assert inputs(third) == inputs(live)
    assert "constant" not in third.notices and "It varies now. To use it, pass --accept-data" in third.notices
    accepted = next_night(desk, third, ["off", "on"], 3, accept=True)
    assert "extra" in accepted.types and 'in "extra", so its clients must change' in accepted.notices


def test_the_spec_can_remove_the_input(desk):
    live = first_night(desk, "off")
    assert inputs(next_night(desk, live, ["on"], features={"ignore": ["extra"]})) == inputs(live)[:2]


def test_a_table_of_constants_is_refused(desk):
    assert "no column is left to learn from" in desk.refusal({"a": [1] * 60, "b": [""] * 60, "y": ["no", "yes"] * 30})
