"""Seeded properties: a random table in a random dialect reads back, and damage never ends in a traceback."""

import datetime
import gzip
import random
import unicodedata

import pytest

from tfx_linear.spec.errors import InputError

PIECES = ["a", "Bc", "é", "北京", "😀", " ", ",", ";", "\t", '"', "'", "\n", "\r\n", "|", "\\", "#"]


def word(rng):
    return "w" + "".join(rng.choices(PIECES, k=rng.randrange(5))) + "z"


def number_column(rng, rows, decimal):
    values = [round(rng.gauss(0, 10 ** rng.randrange(7)), rng.choice([0, 1, 2, 5])) for _ in range(rows)]
    values[0] = 0.5
    return values, [rng.choice([repr(value), f"{value:.17e}", f"{value:+}"]).replace(".", decimal) for value in values]


def category_column(rng, rows, decimal):
    values = rng.choices([f"w{index}{word(rng)}" for index in range(3)] + ["NA"], k=rows)
    values[:2] = "wa", "wb"
    return values, [unicodedata.normalize(rng.choice(["NFC", "NFD"]), value) for value in values]


def date_column(rng, rows, decimal):
    days = [datetime.date(2024, 1, 13) + datetime.timedelta(rng.randrange(900) * bool(row)) for row in range(rows)]
    form = rng.choice(["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d %b %Y"])
    return [day.isoformat() for day in days], [day.strftime(form) for day in days]


def random_table(rng, decimal):
    """The values, and the cells that spell them."""
    rows, values, cells = rng.randrange(12, 40), {}, {}
    for index in range(rng.randrange(1, 6)):
        make, name = (
            rng.choice([number_column, category_column, date_column]),
            f"c{index}{rng.choice(['', ' ($)', '年', ',x'])}",
        )
        values[name], cells[name] = make(rng, rows, decimal)
        for row in rng.sample(range(2, rows), 3):
            values[name][row], cells[name][row] = None, "" if make is category_column else rng.choice(["", "NA", "?"])
    values["y"] = cells["y"] = (["no", "yes"] * rows)[:rows]
    return values, cells


def random_file(rng, cells, encoding):
    delimiter, ends = rng.choice(",;\t"), rng.choice([["\n"], ["\r\n"], ["\r"], ["\n", "\r\n"]])
    pad, trailing, always = rng.choice(["", " "]), rng.choice(["", delimiter]), rng.random() < 0.3

    def spell(cell):
        needs_quotes = always or any(mark in cell for mark in f'{delimiter}"\r\n')
        return pad + ('"' + cell.replace('"', '""') + '"' if needs_quotes else cell) + rng.choice(["", pad])

    names, lines = rng.sample(list(cells), len(cells)), []
    for row in [names, *zip(*(cells[name] for name in names), strict=True)]:
        lines.append(delimiter.join(map(spell, row)) + trailing)
        lines += rng.choices(["", "  ", delimiter * (len(names) - 1)], k=rng.random() < 0.1)
    text = "".join(line + rng.choice(ends) for line in lines)
    content = (rng.choice(["", "\ufeff"]) + rng.choice([text, text.rstrip("\r\n")])).encode(encoding)
    return gzip.compress(content) if rng.random() < 0.2 else content


@pytest.mark.parametrize("seed", range(80))
def test_random_table_in_a_random_dialect_reads_back(desk, request, seed):
    rng = random.Random(seed)
    if seed % 2:
        request.getfixturevalue("small_blocks")
    settings = {
        "decimal": rng.choice([None, None, ","]),
        "encoding": rng.choice(["utf-8", "utf-8", "utf-16-le", "gb18030"]),
    }
    values, cells = random_table(rng, settings["decimal"] or ".")
    content = random_file(rng, cells, settings["encoding"])
    result = desk.ingest(content, csv=settings, test_path=desk.folder / "table.csv")
    assert {name: result.values(name, "train") for name in values} == values


@pytest.mark.parametrize("seed", range(60))
def test_damaged_file_is_read_or_refused_by_name(desk, seed):
    rng = random.Random(seed)
    content = bytearray(random_file(rng, random_table(rng, ".")[1], "utf-8"))
    for _ in range(rng.randrange(1, 4)):
        start = rng.randrange(len(content))
        content[start : start + rng.choice([0, 1, 30])] = rng.choice(
            [b"", b'"', b",", b"\n", b"\r", b"\xff", b"9e999", b"\t"]
        )
    try:
        summary = desk.check(bytes(content), model="softmax")
    except InputError as error:
        assert all("table.csv" in reason or reason.startswith(("data.", "features.")) for reason in error.reasons)
    else:
        assert 0 < sum(summary["split"].values()) <= summary["rows"] - summary["unlabelled"]
