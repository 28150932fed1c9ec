"""The gate's rules on a new file's columns, without a pipeline around them."""

import numpy as np
import pandas as pd
import pytest
from encodings_for_tests import encode, layout_of
from running import churn_day

from tfx_linear.checks.gate.columns import broken_columns
from tfx_linear.checks.gate.drift import measure_drift


def faults(new, *normals, label="churn", **types):
    layout = layout_of(normals[0], label, **types)
    return broken_columns(encode(new, layout), [encode(normal, layout) for normal in normals])


def swap(one, other):
    return lambda rows: rows.rename(columns={one: other, other: one})


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda rows: rows.assign(MonthlyCharges=rows.MonthlyCharges * 100), '"MonthlyCharges" is typically'),
        (lambda rows: rows.assign(TotalCharges=rows.TotalCharges / 100), '"TotalCharges" is typically'),
        (lambda rows: rows.assign(tenure=rows.tenure + 1000), '"tenure" is typically'),
        (lambda rows: rows.assign(tenure=rows.tenure.mask(np.arange(500) < 350)), '"tenure" is empty in 70%'),
        (lambda rows: rows.assign(Contract=rows.Contract.mask(np.arange(500) < 400, "NULL")), '"Contract" is empty'),
        (lambda rows: rows.assign(Contract="C" + rows.Contract.str[0]), '"Contract" has new values in 100%'),
        (lambda rows: rows.assign(gender="unknown"), '"gender" has new values'),
        (lambda rows: rows.assign(tenure=rows.tenure.mask(np.arange(500) == 7, 999)), '"tenure" holds 999'),
        (lambda rows: rows.assign(tenure=rows.tenure.mask(np.arange(500) < 50, -99)), '"tenure" holds -99'),
        (lambda rows: rows[:3].assign(tenure=[1, -9999, 2]), '"tenure" holds -9999'),
        (lambda rows: rows.assign(MonthlyCharges=rows.MonthlyCharges * 10), '"MonthlyCharges" is typically'),
        (lambda rows: rows.assign(Churn="No"), '"Churn" is No in all 500 rows'),
        (swap("tenure", "MonthlyCharges"), "swapped"),
        (swap("Partner", "Dependents"), "swapped"),
        (swap("OnlineSecurity", "PhoneService"), "swapped"),
    ],
)
def test_a_broken_day_of_telco_is_caught(telco, damage, cause):
    [fault] = faults(damage(telco[4000:4500]), telco[:3000], label="Churn")
    assert cause in fault


@pytest.mark.parametrize(
    "change",
    [
        lambda rows: rows.assign(plan=rows.plan.mask(rows.index < 8, "Student")),
        lambda rows: rows.assign(tenure=rows.tenure.mask(rows.index < 8)),
        lambda rows: rows.assign(plan=rows.plan.str.upper()),
        lambda rows: rows.assign(tenure=rows.tenure * 1.5 + 10),
        lambda rows: rows[:12],
        lambda rows: rows[:60].assign(churn="Yes"),
    ],
    ids=["rare category", "first blank", "letter case", "drift", "small day", "one class"],
)
def test_ordinary_change_passes(change):
    assert faults(change(churn_day(1)), churn_day(0)) == []


def test_a_numeric_label_may_be_all_zero_only_if_it_mostly_is():
    rows = churn_day(0).drop(columns="churn")
    [fault] = faults(rows[:24].assign(tenure=0), rows, label="tenure")
    assert '"tenure" is 0 in all 24 rows' in fault
    assert faults(rows[:24].assign(tenure=0), rows.assign(tenure=rows.tenure * (rows.index < 40)), label="tenure") == []


def test_a_long_tail_is_not_taken_for_a_wild_value():
    def day(seed, rows):
        return churn_day(seed, rows).assign(tenure=np.random.default_rng(seed).lognormal(0, 2, rows))

    normal = encode(day(0, 5000), layout := layout_of(day(0, 10), "churn"))
    assert [broken_columns(encode(day(seed, 500), layout), [normal]) for seed in range(1, 200)] == [[]] * 199


def test_the_calendar_moves_on():
    def stamped(day, when):
        when = pd.Timestamp(when) + pd.to_timedelta(np.arange(400) % 2, "D")
        columns = {"at": when.strftime("%F"), "m": when.strftime("%B"), "p": when.strftime("%Y-%m")}
        return churn_day(day).assign(**columns, clock=when.astype("int64") / 1e9 + np.arange(400), lot=f"lot {day}")

    known = [stamped(0, "2024-01-05"), stamped(1, "2024-02-05")]
    assert faults(stamped(2, "2025-03-31"), pd.concat(known), known[-1], at="date") == []


def test_a_placeholder_date_is_not_the_calendar_moving_on():
    new = churn_day(1).assign(at=["9999-12-31"] + ["2024-01-02"] * 399)
    [fault] = faults(new, churn_day(0).assign(at="2024-01-01"), at="date")
    assert '"at" holds 9999-12-31' in fault


def test_an_accepted_change_is_normal_from_then_on():
    def in_cents(day):
        return churn_day(day).assign(**{"Monthly Charges": lambda rows: rows["Monthly Charges"] * 100})

    history = pd.concat([*map(churn_day, range(5)), in_cents(5)[:10]])
    assert faults(in_cents(6), history) != []
    assert faults(in_cents(6), history, in_cents(5)) == []


@pytest.mark.parametrize("rows", [1, 12])
def test_a_tiny_known_file_vouches_for_no_fault(rows):
    usual, tiny, new = churn_day(1, 2000), churn_day(2, rows), churn_day(3, 2000)
    new = new.assign(tenure=new.tenure.mask(new.index < 1050))
    new.loc[5, "Monthly Charges"] = 999_999
    assert len(faults(new, usual)) == 2 and faults(new, usual, tiny) == faults(new, usual)


def test_a_file_with_a_constant_column_does_not_vouch_for_its_wild_values():
    usual, new = churn_day(1), churn_day(3)
    new.loc[5, "tenure"] = 999_999
    assert "999999" in faults(new, usual, churn_day(2).assign(tenure=5))[0]


def test_a_small_step_beyond_a_narrow_range_passes():
    def month(seed, low, high):
        return churn_day(seed).assign(index=np.random.default_rng(seed).uniform(low, high, 400).round(3))

    assert faults(month(1, 4.95, 4.97), month(0, 4.860, 4.866)) == []


def test_the_newest_customers_alone_are_no_change_of_unit(telco):
    assert (
        faults(telco.query("tenure == 1")[["TotalCharges", "Churn"]], telco[["TotalCharges", "Churn"]], label="Churn")
        == []
    )


@pytest.mark.parametrize(("before", "now", "bits"), [(27, 0, 0.0136), (973, 1000, 0.0136), (500, 500, 0), (0, 1000, 1)])
def test_the_drift_of_a_flag_is_the_divergence_of_its_shares(before, now, bits):
    old, new = (churn_day(0, 1000).assign(flag=1 * (np.arange(1000) < ones)) for ones in (before, now))
    layout = layout_of(old, "churn")
    assert measure_drift(encode(new, layout), encode(old, layout))["flag"] == pytest.approx(bits, abs=0.002)


def test_drift_needs_fifty_values_and_shows_a_categorys_largest_change():
    old, layout = churn_day(0, 1000), layout_of(churn_day(0), "churn")
    assert measure_drift(encode(old[:49], layout), encode(old, layout)) == {}
    drift = measure_drift(encode(old.assign(plan="PRO"), layout), encode(old, layout))
    assert drift == pytest.approx({"plan": (old.plan != "Pro").mean(), "tenure": 0, "Monthly Charges": 0, "churn": 0})
