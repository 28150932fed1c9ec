"""Subtotal rows are refused by what their numbers say, and ordinary rows are not."""

import numpy as np
import pytest

from tfx_linear.data.ingest.prediction import read_for_prediction
from tfx_linear.spec import CsvSpec
from tfx_linear.spec.errors import InputError


def groups(count=8, size=50, digits=2, centre=50):
    rng = np.random.default_rng(0)
    amounts = rng.normal(centre, 20, (count, size, 2)).round(digits)
    return {
        name: [[name, *row] for row in rows.tolist()] for name, rows in zip("abcdefghijklmnop", amounts, strict=False)
    }


def total(label, rows, digits=2):
    return [label, *(round(sum(row[at] for row in rows), digits) for at in (1, 2))]


def as_table(rows):
    return dict(zip(["shop", "x", "y"], zip(*rows, strict=True), strict=True))


def below(label, **shape):
    return [row for name, rows in groups(**shape).items() for row in [*rows, total(label.format(name), rows)]]


def shuffled(rows):
    return [rows[at] for at in np.random.default_rng(0).permutation(len(rows))]


PLAIN = [row for rows in groups().values() for row in rows]
SUBTOTALS = {
    "named": (below("Total {}"), 52),
    "other language": (below("{} yhteensä"), 52),
    "one word": (below("Välisumma"), 52),
    "blank key": (below(""), 52),
    "the group's key": (below("{}"), 52),
    "whole numbers": (below("", digits=0), 52),
    "small counts": ([[shop, "", y] for shop, _, y in below("Hepsi", size=12, digits=-1, centre=20)], 14),
    "both signs": (below("", centre=0), 52),
    "small groups": (below("Σ", count=4, size=3), 5),
    "rounded apart": ([[shop, round(x, 1), round(y, 1)] for shop, x, y in below("")], 52),
    "one column summed": ([[shop, x if shop else "", y] for shop, x, y in below("")], 52),
    "above": (below("")[::-1], 2),
    "at the end": (PLAIN + [total(f"{name}*", rows) for name, rows in groups().items()], 402),
    "shuffled": (shuffled(below("")), None),
    "one in the middle": ([*PLAIN[:100], total("Összesen", PLAIN[50:100]), *PLAIN[100:]], 102),
    "grand total first": ([total("All", PLAIN), *PLAIN], 2),
    "nested": (
        [*below("")[:204], total("", PLAIN[:200]), *below("")[204:], total("", PLAIN[200:]), total("", PLAIN)],
        52,
    ),
    "means": ([[shop, x / 50, y / 50] if len(shop) > 1 else [shop, x, y] for shop, x, y in below("{} Total")], 52),
}


@pytest.mark.parametrize(("rows", "line"), SUBTOTALS.values(), ids=SUBTOTALS)
def test_subtotals_are_refused_with_their_line(desk, rows, line):
    line = line or 2 + [shop for shop, _, _ in rows].index("")
    assert f"table.csv:{line} is a totals row" in desk.refusal(as_table(rows), model="linear")


def ordinary_tables():
    rng = np.random.default_rng(0)
    brands, count = rng.choice(["Total", "Shell", "Total Energies", ""], 400), rng.geometric(0.7, 400)
    price = np.repeat([9.99, 24.5, 3.37, 101.01], 100)
    yield (
        "brand",
        zip(
            brands, rng.poisson(3, 400), np.where(brands == "Total", 9, 1) * rng.gamma(2, 50, 400).round(), strict=True
        ),
    )
    yield "quantities", zip(brands, count, (count * price).round(2), strict=True)
    yield "bundles", zip(brands, count, rng.choice([19.99, 5.01, 25, 44.99, 30.01], 400), strict=True)
    yield (
        "smooth",
        zip(brands, 1_700_000_000 + np.arange(400), (1000 + np.sin(np.arange(400) / 99)).round(2), strict=True),
    )
    yield "balance", zip(brands, steps := rng.gamma(2, 50, 400).round(2), steps.cumsum().round(2), strict=True)


@pytest.mark.parametrize("rows", [pytest.param(list(rows), id=name) for name, rows in ordinary_tables()])
def test_rows_that_only_resemble_totals_are_read(desk, rows):
    assert len(desk.ingest(as_table(rows), model="linear").values("y")) == 400


def test_totals_are_kept_on_request(desk):
    table = as_table([*below("Total {}"), total("Total", PLAIN)])
    assert "data.csv.totals to keep" in desk.refusal(table, model="linear")
    assert len(desk.ingest(model="linear", csv={"totals": "keep"}).values("y")) == 409


def test_subtotal_is_found_in_a_later_batch(desk, monkeypatch):
    monkeypatch.setattr("tfx_linear.data.formats.streams.CHUNK_BYTES", 2000)
    monkeypatch.setattr("tfx_linear.data.formats.records.WIDE_BLOCK_BYTES", 1900)
    rows = [*PLAIN[:360], total("", PLAIN[350:360]), *PLAIN[360:]]
    assert "table.csv:362 is a totals row" in desk.refusal(as_table(rows), model="linear")


def summary(label, rows, statistic):
    return [label, *(statistic([row[at] for row in rows]) for at in (1, 2))]


@pytest.mark.parametrize(("word", "statistic"), [("Average", np.mean), ("Mittelwert", np.mean), ("Max", max)])
def test_averages_and_extremes_are_refused_as_totals_are(desk, word, statistic):
    rows = [row for name, its in groups().items() for row in [*its, summary(f"{name} {word}", its, statistic)]]
    assert "table.csv:52 is a totals row" in desk.refusal(as_table(rows), model="linear")
    closed = as_table([*PLAIN, summary(word, PLAIN, statistic)])
    assert "table.csv:402 is a totals row" in desk.refusal(closed, model="linear")
    assert len(desk.ingest(as_table([*PLAIN, [word, 31.5, 77.25]]), model="linear").values("y")) == 401


def test_a_closing_total_is_not_scored(desk):
    layout = desk.ingest(as_table(PLAIN), model="linear").layout
    path = desk.write(as_table([*PLAIN, ["Total", 20000, ""]]), "new.csv")
    with pytest.raises(InputError, match=r"new\.csv:402 is a totals row"):
        list(read_for_prediction(path, layout, CsvSpec()))
    assert list(read_for_prediction(path, layout, CsvSpec(totals="keep")))
