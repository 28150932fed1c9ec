"""The gate's judgement of labelled rows, without a pipeline around it."""

import numpy as np
import pandas as pd
import pytest
from encodings_for_tests import as_batch, layout_of
from gate.streams import Stream, streams
from running import churn_day, trips

from tfx_linear.checks.gate.judgement import Gate
from tfx_linear.checks.gate.reference import Reference
from tfx_linear.data.shards import joined


def gate_of(files, label, jumps=(), layout=None):
    past = pd.concat(files)
    stream = Stream(layout_of(past, label), "", {})
    test = np.arange(len(past)) % 5 == 0
    reference = Reference(as_batch(past[test]), [as_batch(file) for file in files[-8:]])
    floats = dict.fromkeys(past.select_dtypes("number"), float)
    return Gate(stream.fit(past[~test].astype(floats)), layout or stream.layout, reference, jumps)


def faults(gate, rows):
    return gate.judge_rows(as_batch(rows)).faults


@pytest.fixture(scope="module")
def fuel():
    return gate_of([trips(day) for day in range(4)], "fuel")


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        ("load = load * 2.2046", 'column "load" no longer fits the label: it is typically 2,'),
        ("load = load / 2.2046", 'column "load"'),
        ("celsius = celsius * 1.8 + 32", 'column "celsius"'),
        ("distance = 0.0", 'column "distance" no longer fits the label: it is always 0,'),
        ("slope = 0.0", 'column "slope" no longer fits the label: it is always 0,'),
        ("slope = -slope", 'the label "fuel" no longer follows "slope"'),
        ("distance = distance.mask(index % 50 == 0, distance * 10)", 'column "distance"'),
        ("fuel = fuel * 1.2", 'the label "fuel" no longer fits the other columns: it is typically'),
        ("fuel = fuel + 5", 'the label "fuel" no longer fits the other columns'),
        ("fuel = fuel.to_numpy()[::-1]", "scrambled"),
    ],
)
def test_a_harmful_fault_is_refused_under_its_columns_name(fuel, damage, cause):
    rows = trips(4)
    name, formula = damage.split(" = ")
    [fault] = faults(fuel, rows.assign(**{name: eval(formula, {"index": rows.index, **rows})}))
    assert cause in fault


@pytest.mark.parametrize(
    "rows",
    [
        trips(4),
        trips(4, rows=12),
        trips(4, longer=3),
        trips(4, longer=0.2),
        trips(4, longer=3).pipe(
            lambda rows: rows.assign(fuel=rows.fuel * np.random.default_rng(0).normal(1, 0.05, 1000))
        ),
        trips(4).eval("fuel = fuel + 0.2"),
        trips(4).assign(fuel=lambda rows: rows.fuel + np.random.default_rng(0).normal(0, 2, 1000)),
    ],
    ids=["usual", "small", "longer", "shorter", "longer and noisier", "drift", "noisier"],
)
def test_a_real_shift_passes(fuel, rows):
    assert faults(fuel, rows) == []


def test_what_the_next_model_can_learn_is_no_fault():
    def days(site, effect):
        return [trips(day).eval(f"fuel = fuel + {effect}").assign(site=site) for day in range(4)]

    half = np.arange(1000) % 2
    new = trips(4).assign(site=np.where(half, "coast", "inland"), fuel=lambda rows: rows.fuel + 20 * half)
    assert faults(gate_of(days("inland", 0), "fuel"), new) == []
    unused = gate_of([trips(day) for day in range(4)], "fuel", layout=layout_of(new, "fuel"))
    assert faults(unused, new) == []
    assert faults(unused, new.assign(site="inland").eval("load = load * 3")) != []


def test_files_that_always_differed_may_go_on_differing():
    def week(number, level):
        return trips(number).eval(f"fuel = fuel + {level}")

    steady, new = [trips(day) for day in range(4)], week(4, 2)
    found = gate_of(steady, "fuel").judge_rows(as_batch(new))
    assert found.faults and found.jump == 0.5, "what is remembered of a fault is its limit"
    assert faults(gate_of(steady, "fuel", jumps=[0.1, 4]), new) == []
    assert faults(gate_of([week(0, 6), *steady], "fuel"), week(4, 6)) == []


def test_random_days_of_telco_pass_and_scrambled_ones_do_not(telco):
    gate = gate_of([telco[:2000], telco[2000:4000]], "Churn")
    for day in range(20):
        rows = telco[4000:].sample(500, random_state=day)
        assert faults(gate, rows) == []
        assert "scrambled" in faults(gate, rows.assign(Churn=rows.Churn.to_numpy()[::-1]))[0]
        assert "scrambled" in faults(gate, rows.assign(Churn=rows.Churn.map({"No": "Yes", "Yes": "No"})))[0]
        assert faults(gate, rows[:30].assign(Churn="No")) == []


@pytest.mark.parametrize(
    "leak",
    [
        lambda left, noise: left * (1 + noise),
        lambda left, noise: left + noise,
        lambda left, noise: np.where(left, noise, np.nan),
        lambda left, noise: np.where(noise < 0.01, ~left, left) * 1.0,
    ],
)
def test_a_column_that_begins_to_give_a_class_away_is_refused(leak):
    def day(number):
        return churn_day(number).assign(refund=np.random.default_rng(100 + number).random(400))

    new = day(4).assign(refund=lambda rows: leak(rows.churn == "Yes", rows.refund))
    [fault] = faults(gate_of([day(number) for number in range(4)], "churn"), new)
    assert 'column "refund" has begun to give the label away' in fault


def test_a_column_that_begins_to_give_a_number_away_is_refused(fuel):
    assert '"celsius" has begun' in faults(fuel, trips(4).eval("celsius = fuel / 2"))[0]


def test_a_curve_that_was_always_there_is_no_leak():
    def day(number):
        return trips(number).eval("fuel = (distance - 90) ** 2")

    assert faults(gate_of([day(number) for number in range(4)], "fuel"), day(4)) == []


def test_a_hotel_day_that_ranks_less_well_passes(reference_data):
    stream = streams(reference_data)["hotel"]
    known = [rows for day, rows in stream.files.items() if day < "2016-07-26"][-30:]
    past = pd.concat(known)
    reference = Reference(stream.batch(past[past.test]), [stream.batch(rows) for rows in known[-8:]])
    gate, new = Gate(stream.fit(past[~past.test]), stream.layout, reference), stream.files["2016-07-26"]
    assert gate.judge_columns(stream.describe(new)) == gate.judge_rows(stream.batch(new)).faults == []


def test_reference_rows_come_back_and_damaged_ones_count_as_gone(tmp_path):
    test, file = (joined([as_batch(churn_day(day))]) for day in (0, 1))
    (path := tmp_path / "1.parquet").write_bytes(content := Reference(test, [file, file[:5]]).to_bytes())
    assert Reference.read(path) == Reference(test, [file, file[:5]])
    for damaged in (b"", content[:-9], content[:500] + b"0000" + content[504:]):
        path.write_bytes(damaged)
        assert Reference.read(path) is None


def test_gaps_are_named_and_hide_no_later_fault(fuel):
    gappy = trips(4).assign(distance=lambda rows: rows.distance.mask(rows.index % 5 < 2))
    found = fuel.judge_rows(as_batch(gappy))
    assert not found.faults and 'column "distance" has changed: it is empty in 40% of the rows' in found.notices[0]
    gate = gate_of([*map(trips, range(4)), gappy], "fuel", jumps=[found.jump])
    assert 'the label "fuel"' in faults(gate, trips(5).eval("fuel = fuel * 1.2"))[0]
    assert 'column "celsius"' in faults(gate, trips(5).assign(celsius=0.0))[0]


def test_a_class_that_has_mostly_gone_is_refused(telco):
    gate, rows = gate_of([telco[:2000], telco[2000:4000]], "Churn"), telco[4000:5000]
    [fault] = faults(gate, rows.assign(Churn=rows.Churn.mask(np.arange(1000) % 10 > 0, "No")))
    assert 'the label "Churn" no longer fits the other columns: it is "No" in 9' in fault
