"""The rule in docs/features.md, applied to the listed coefficients, gives the served score."""

import re

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest
from encodings_for_tests import encode
from served import Served, write

from tfx_linear.serving.card import COEFFICIENTS
from tfx_linear.serving.model import Model

FEATURES = {
    "types": {"note": "text"},
    "buckets": {"age": 3, "full": 2},
    "crosses": [["plan", "age"], ["at.hour", "rooms"], ["shop", "twin", "at.weekday"], ["plan", "shop"]],
}
SETTINGS = {
    "standard errors": {
        "features": FEATURES | {"ignore": ["note"], "scale": "none"},
        "model": {"type": "linear", "l2": 0},
    },
    "classes and a kernel": {"features": FEATURES | {"kernel": {"size": 5}}, "model": {"type": "softmax", "l2": 0.01}},
    "random start": {
        "features": FEATURES,
        "model": {"type": "linear", "l2": 0},
        "train": {"solver": "sgd", "init": "normal", "steps": 3},
    },
}


def table_of(seed, rows, is_new=False):
    """New rows have gaps in every column, and values that training never saw."""
    random = np.random.default_rng(seed)

    def draw(values, unseen, has_gaps=True):
        return random.choice(np.array([*values, *unseen * is_new, *[None] * (has_gaps or is_new)], object), rows)

    days = pd.Timestamp("2024-01-01") + pd.to_timedelta(random.integers(0, 200 if is_new else 60, 9), "D")
    table = pd.DataFrame(
        {
            "age": draw(random.integers(18, 80, 8), [5, 120]),
            "full": draw(random.normal(3, 1, 8), [-9], has_gaps=False),
            "rooms": draw([1, 2, 4], [0, 3, 9]),
            "plan": draw(["Pro", "(missing)", "(unseen)"], ["Gold"]),
            "shop": draw(["north", "south"], ["east"], has_gaps=False),
            "at": draw([f"{day:%F} {hour:02}:30:00" for day, hour in zip(days, [8, 17, 0] * 3, strict=True)], []),
            "note": draw(["good", "bad bad", "good late"], ["odd good"]),
        }
    )
    # Its gaps are those of `age`, so a fit with standard errors drops its flag.
    twin = np.where(table.age.isna() & (not is_new), np.nan, draw(random.normal(9, 1, 99), [], False).astype(float))
    # Some values stand only in rows that have no weight.
    weight = np.where((table.plan == "Pro") & (table.shop == "south"), 0, random.integers(1, 4, rows))
    return table.assign(twin=twin, w=weight, y=random.integers(0, 3, rows))


def level_of(name, row, listed, before):
    """What follows `name=` in the row's term. Buckets and values are found among the listed terms."""
    column, _, part = name.partition(".")
    cell = row[column]
    if pd.isna(cell):
        return "(missing)"
    if part:
        moment = pd.Timestamp(cell)
        return {"month": f"{moment:%b}", "weekday": f"{moment:%a}", "hour": str(moment.hour)}[part]
    if isinstance(cell, str):
        return f'"{cell}"' if cell in ("(missing)", "(unseen)") else cell
    levels = {found[1] for term in listed if (found := re.match(rf"{re.escape(before + name)}=([^:(]+\)?)", term))}
    if name == "rooms":
        return str(max([value for value in (1, 2, 4) if value <= cell], default=1))
    bounds = {level: [float(bound) for bound in level[1:-1].split(",")] for level in levels}
    return next((level for level, (low, high) in bounds.items() if low <= cell < high), "unlisted")


def by_the_rule(row, listed, means, kernel):
    at = pd.Timestamp(row["at"])
    numbers = {name: row[name] for name in ("age", "full", "rooms", "twin")}
    numbers["at.trend"] = np.nan if pd.isna(at) else (at - pd.Timestamp(0)) / pd.Timedelta(days=1)
    score = listed["(intercept)"]
    for name, value in (numbers | {f"kernel[{index}]": value for index, value in enumerate(kernel)}).items():
        slope = listed.get(name, 0)
        score += listed.get(f"{name}=(missing)", means[name] * slope) if pd.isna(value) else value * slope
    terms = [f"note={word}" for word in set((row["note"] or "").split())]
    for names in [
        *([name] for name in ("plan", "shop", "at.month", "at.weekday", "at.hour", "age", "full")),
        *FEATURES["crosses"],
    ]:
        term = ""
        for name in names:
            term += f"{name}={level_of(name, row, listed, term)}:"
        terms.append(re.sub(r"^(age|full)(?==\(missing\)$)", r"\1.bucket", term[:-1]))
    return score + sum(listed.get(term, 0) for term in terms)


def check(model, new):
    rows = model.read(write(new, model.work / "new.csv"))
    answers, encoding = model.scorer(rows), model.scorer.stored.encoding
    dense = Model.load(model.path).encode(rows).dense
    kernels = dense[:, dense.shape[1] - (encoding.kernel.size if encoding.kernel else 0) :].astype(float)
    means = {number.name: number.mean for number in encoding.numbers}
    tables = pq.read_table(model.path / COEFFICIENTS).to_pandas().groupby("class", sort=False)
    for (_, table), served in zip(tables, answers.scores.T, strict=True):
        assert table.term.is_unique and not table.term.str.endswith("=(unseen)").any()
        listed = dict(zip(table.term, table.coefficient, strict=True))
        ruled = [
            by_the_rule(row, listed, means, kernel) for row, kernel in zip(new.to_dict("records"), kernels, strict=True)
        ]
        np.testing.assert_allclose(ruled, served, atol=1e-5 if encoding.kernel else 1e-8)  # A kernel is float32.


@pytest.mark.parametrize(("seed", "name"), list(enumerate(SETTINGS)))
def test_the_documented_rule_gives_the_served_score(tmp_path, seed, name):
    write(table_of(seed, 900), tmp_path / "data/rows.csv")
    model = Served(tmp_path, {"weight": "w"}, **SETTINGS[name])
    assert ("std_error" in pq.read_schema(model.path / COEFFICIENTS).names) == (name == "standard errors")
    check(model, pd.concat([table_of(seed, 900)[:40], table_of(seed + 10, 80, is_new=True)]))


def test_the_rule_holds_after_a_start_from_terms_that_have_lost_their_weight(tmp_path):
    table, settings = table_of(5, 900), {"features": FEATURES, "model": {"type": "linear", "l2": 0}}
    write(table.assign(w=table.w + 1), tmp_path / "data/rows.csv")
    live = Served(tmp_path, {"weight": "w"}, **settings)
    write(table, tmp_path / "data/rows.csv")
    check(Served(tmp_path, {"weight": "w"}, live, **settings), table[:60])


def test_no_two_terms_share_a_name():
    table = pd.DataFrame({"(intercept)": [1, 2], "a=x": [1, 2], "a": ["x", "y"], "b": ["x", "y"]})
    assert encode(table, crosses=[["a", "b"]] * 2).names() == [
        *("(intercept) #2", "a=x", "a=x #2", "a=y", "a=(unseen)", "b=x", "b=y", "b=(unseen)"),
        *("a=x:b=x", "a=x:b=y", "a=y:b=x", "a=y:b=y", "a:b=(unseen)"),
    ]
