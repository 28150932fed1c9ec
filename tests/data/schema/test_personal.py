"""Personal identifiers are left out however often they recur. All people here are made of syllables."""

from itertools import product

import pandas as pd
import pytest
from served import Served

from tfx_linear.data.schema.personal import without_strays
from tfx_linear.pipeline.report.wording import bounded

WORDS = [(start + end).title() for start, end in product(["zor", "quel", "vam"], ["bix", "tun", "dro", "lem"])]


def cells(form):
    return [form.format(n=index, a=WORDS[index], b=WORDS[-1 - index]) for index in range(12)] * 5


@pytest.mark.parametrize(
    ("name", "form"),
    [
        *(("a", form) for form in ("{a}.{b}@example.com", "{a} {b} <{a}@mail.example.org>", "{a}@a.test; {b}@b.test")),
        *(("a", form) for form in ("(212) 555-01{n:02}", "212.555.01{n:02}", "1-212-555-01{n:02} x12")),
        *(("a", form) for form in ("+44 20 7946 00{n:02}", "+33 6 39 98 00 {n:02}", "020 7946 00{n:02}")),
        *(
            ("a", form)
            for form in ("+121255501{n:02}", "077009000{n:02}", "000-12-00{n:02}", "0000 1111 2222 33{n:02}")
        ),
        *((name, "21255501{n:02}") for name in ("phone", "MobileNumber", "customer_tel_no", "手机号")),
        *((name, "{a} {b}") for name in ("name", "Full Name", "customer_name", "SalesRep", "assigned_to", "contact")),
        *((name, "{a} {b}") for name in ("billing_name", "Ship Name", "policyholder", "insured_name", "Name on card")),
        ("phone", "21255501{n:02}.0"),
        ("home phone", "555-01{n:02}"),
        ("patient", "{b}, {a}"),
        ("last_name", "{b}"),
        ("username", "{a}{n}"),
        ("billing_address", "1{n} {a} Road"),
        ("client_ip", "192.0.2.{n}"),
        ("iban", "XX00000000000000{n:02}"),
    ],
)
def test_it_is_left_out_unless_features_use_names_it(desk, name, form):
    assert desk.ingest(desk.table(**{name: cells(form)})).layout.ignored == {name: "an identifier"}
    types = {"types": {name: "text"}}
    assert name not in desk.ingest(features=types).types
    assert name in desk.ingest(features={"use": ["size", name]} | types).types


@pytest.mark.parametrize(
    ("name", "form"),
    [
        *((name, "{a} {b}") for name in ("city", "country_name", "product name", "job_title", "company", "a")),
        *((name, "17000000{n:02}") for name in ("timestamp", "phone_price", "revenue_mobile")),
        *((name, "{n}") for name in ("phone", "mobile", "card", "contact", "customer")),
        *((name, "{a}") for name in ("name", "email", "phone", "card", "address", "agent")),
        ("owner", "{a} Owner"),
        ("customer_name", "{a} {b} Ltd"),
        ("zip", "02134-10{n:02}"),
        ("census_tract", "060371011{n:02}"),
        ("part_no", "212-555-01{n:02}"),
        ("version", "10.0.1.{n}"),
        ("change", "+1{n}.25"),
        ("day", "01.02.20{n:02} 10:00"),
        ("note", "write to {a}@example.com about the late parcel"),
    ],
)
def test_a_column_that_only_resembles_one_is_used(desk, name, form):
    assert name in desk.ingest(desk.table(**{name: cells(form)}), csv={"date_format": "%d.%m.%Y %H:%M"}).types


def test_a_common_placeholder_hides_nothing_and_a_few_people_do_not_decide_the_split(desk):
    result = desk.ingest(desk.table(a=["none"] * 55 + cells("{a}@example.com")[:5]))
    assert (result.layout.ignored, result.layout.origin.split_by) == ({"a": "an identifier"}, None)


@pytest.mark.parametrize("accept", [False, True])
def test_a_retrain_drops_it_and_keeps_the_input(desk, accept):
    live = desk.ingest(desk.table(a=cells("{a}@example.com")), features={"use": ["a", "size", "colour"]})
    live.layout.origin.choices.use, live.layout.origin.screened = None, False  # As a model that took it by default.
    second = desk.ingest(live=live, accept=accept)
    assert 'the live model holds values of "a"' in second.notices
    for result in (second, desk.ingest(live=second)):
        assert result.layout.served_inputs() == live.layout.features
        assert set(result.rows("train")[0]) == {"size", "colour", "y"}


def test_a_few_plans_under_the_header_name_are_no_people(desk):
    assert "name" in desk.ingest(desk.table(name=["Basic Plan", "Family Plus", "Team Max"] * 20)).types


def test_a_feature_that_turns_personal_is_left_to_the_gate(desk):
    live = desk.ingest(desk.table())
    assert "colour" in desk.ingest(desk.table(colour=cells("{a}@example.com")), live=live).types


def test_strays_reach_no_model_and_cost_no_column(tmp_path):
    (tmp_path / "data").mkdir()
    plan = ["low", "high"] * 120 + cells("{a}@example.com")[:30] + cells("(212) 555-01{n:02}")[:30]
    plan[:4] = ["ask zorbix@example.com", "call 2125550100 at noon", "Tel: (212) 555-0100.", "low"]
    notes = cells("please write to {a}.{b}@example.com or call 21255501{n:02} or +1 212-555-01{n:02} soon") * 5
    rows = pd.DataFrame({"plan": plan, "note": notes, "y": [index % 2 + index / 1000 for index in range(300)]})
    rows.to_csv(tmp_path / "data/rows.csv", index=False)
    encoding = Served(tmp_path, features={"types": {"note": "text"}}).scorer.stored.encoding
    assert encoding.categories[0].levels == ["high", "low"]
    assert encoding.texts[0].words == ["call", "or", "please", "soon", "to", "write"]


def test_a_report_withholds_what_a_refusal_quotes():
    reason = 'column "a" has new values ("zorbix@example.com", "(212) 555-0100"), and held "low" in 1,234,567 rows.'
    assert bounded([reason]) == [
        'column "a" has new values ("(withheld)", (withheld)), and held "low" in 1,234,567 rows.'
    ]


def test_values_with_other_digits_are_no_strays():
    values = ["since 2024-01-05 10:00", "5 @ 2.50", "lot A-1234567890", "zone 02134-1000", "12345678901"]
    assert without_strays("a", values) == values
