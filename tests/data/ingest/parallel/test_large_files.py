"""A file that is read in spans gives what it gives when read whole."""

import gzip

import numpy as np
import pandas as pd
import pytest

pytestmark = pytest.mark.usefixtures("small_blocks")
ROWS, SPAN = 150, 900


def table(**more):
    random = np.random.default_rng(0)
    columns = {
        "size": random.uniform(1, 90, ROWS).round(2),
        "note": random.choice(["plain", 'a "b", c', "two\nlines\r\nor three", "é"], ROWS),
        "y": random.choice(["no", "yes", ""], ROWS, p=[0.5, 0.45, 0.05]),
    }
    return pd.DataFrame(columns | more)


def text(frame, **options):
    return frame.to_csv(index=False, **options)


def outcome(result):
    keys = {
        split: [np.concatenate([one[kind] for one in result.keys(split)]).tolist() for kind in (0, 1)]
        for split in ("train", "test")
    }
    counts = [(file.rows, file.unlabelled) for file in result.files]
    return result.layout, result.notices, result.sides(), keys, counts, result.ingested.class_sizes


def assert_same_in_spans(desk, content=None, **keys):
    whole = outcome(desk.ingest(content, **keys))
    shared = desk.ingest(span_bytes=SPAN, **keys)
    assert outcome(shared) == whole
    return len(shared.shards("train"))


twice = pd.concat([table()[:75]] * 2)
few_kinds = table(size=np.arange(ROWS) % 3 + 0.5)
TEXTS = {
    "line ends in cells": (text(table()), {}),
    "CRLF and a byte-order mark": ("\ufeff" + text(table(), lineterminator="\r\n"), {}),
    "a title and no last line end": ("Export\n\n" + text(table()).rstrip(), {}),
    "one byte a letter": (text(table(), sep=";").encode("cp1252"), {"csv": {"encoding": "windows-1252"}}),
    "stray quotes between tabs": (
        "size\tnote\ty\n" + "".join(f"{n}.5\t{chr(34) * (n > 99)}x\t{n % 2}\n" for n in range(400)),
        {},
    ),
    "copies far apart": (text(twice), {}),
    "copies with identifiers of their own": (text(twice.assign(id=[f"c{n}" for n in range(ROWS)])), {}),
    "rows alike by chance": (text(few_kinds), {}),
    "numbers that turn out to be codes": (
        text(table(code=["1.50", "2"] * 50 + ["a", "b"] * 25)),
        {"features": {"types": {"code": "category"}}},
    ),
    "groups": (text(table(shop=[f"s{n % 40}" for n in range(ROWS)])), {"split": {"by": "shop"}}),
    "a time split": (text(table(day=pd.date_range("2024-01-01", periods=ROWS))), {"split": {"time": "day"}}),
    "a far value": (text(table(age=[*range(20, 169), -999])), {}),
}


@pytest.mark.parametrize("case", TEXTS)
def test_text_gives_the_same_examples_ids_and_split(desk, case):
    content, keys = TEXTS[case]
    assert assert_same_in_spans(desk, content, **keys) > 2


def test_parquet_is_shared_by_its_row_groups(desk):
    twice.to_parquet(path := desk.folder / "table.parquet", row_group_size=20, index=False)
    assert assert_same_in_spans(desk, path=path) == 4


@pytest.mark.parametrize("encoding", ["gzip", "utf-16", "gbk"])
def test_text_that_cannot_be_cut_at_a_byte_is_read_whole(desk, encoding):
    content = gzip.compress(text(table()).encode()) if encoding == "gzip" else text(table()).encode(encoding)
    assert assert_same_in_spans(desk, content, **{} if encoding == "gzip" else {"csv": {"encoding": encoding}}) == 1


@pytest.mark.parametrize(
    "bad", [b"1,2,3,4", b'1,"a"b,no', b'1,"never closed,no', b"1,\xff,no", b"1,\0,no", b"about 3,plain,no", b"Total,,"]
)
def test_a_fault_has_the_same_line(desk, bad):
    rows, more = text(table(), lineterminator="\r\n").encode(), b"5.5,plain,yes\r\n" * 80 * (bad != b"Total,,")
    whole = desk.refusal(rows + (bad + b"\r\n" + more) * (2 if more and b"never" not in bad else 1))
    assert f"table.csv:{rows.count(b'\n') + 1} " in whole
    assert desk.refusal(span_bytes=SPAN) == whole


def test_a_fault_in_parquet_has_the_same_row(desk):
    table(w=[*[1] * 140, -1, *[1] * 9], y=["a", "b"] * 75).to_parquet(
        path := desk.folder / "t.parquet", row_group_size=20
    )
    whole = desk.refusal(path=path, weight="w")
    assert "t.parquet:141 " in whole and desk.refusal(path=path, weight="w", span_bytes=SPAN) == whole


def test_a_known_large_file_costs_no_job_and_only_lost_spans_are_written_again(desk):
    first = desk.ingest(text(twice), span_bytes=SPAN)
    expected = outcome(first)
    assert not [*desk.cache.glob("*.rows"), *desk.cache.glob("*.numbers")]
    desk.ingest(span_bytes=SPAN)
    assert not desk.jobs
    first.shards("train")[-1].unlink()
    assert outcome(desk.ingest(span_bytes=SPAN)) == expected
    assert [kind for kind, _ in desk.jobs].count("SpanJob") == 1
