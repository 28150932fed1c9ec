"""Which files are read."""

import gzip
import hashlib
import json
import re
import subprocess
import sys

import pytest
from running import source_digests

from tfx_linear.data.sources.files import passed_over
from tfx_linear.spec.errors import InputError


def names(desk, path, **keys):
    return [name for name, _ in source_digests(desk.spec(desk.folder / path, **keys).data)]


def test_folder_is_read_in_natural_order_without_its_notes(desk):
    tables = ["day2.CSV", "Day9.tsv", "day10.csv.gz", "day11.parquet", "month=2/part.csv"]
    others = [
        ".day3.csv",
        "_SUCCESS",
        "README.md",
        "todo.txt",
        "day12.csv.part",
        "~$day2.xlsx",
        "day2.xlsx",
        "old/1.csv",
    ]
    for name in tables + others:
        desk.write("", f"数据 [1]/{name}")
    assert names(desk, "数据 [1]") == tables
    assert names(desk, "数据 [1]", window=2) == tables[-2:]
    assert names(desk, "数据 [1]/**/*.csv") == ["month=2/part.csv", "old/1.csv"]


def test_folder_of_plain_text_tables(desk):
    for name in ("1.txt", "2.dat", "notes.txt", "README"):
        desk.write("", f"days/{name}")
    assert names(desk, "days") == ["1.txt", "2.dat"]


def test_workbook_among_exports_is_not_passed_over(desk):
    desk.write(desk.table(), "days/1.csv")
    desk.write(b"PK\x03\x04", "days/2.xlsx")
    assert "2.xlsx is an Excel workbook" in desk.refusal(path=desk.folder / "days")


def test_test_file_comes_last_and_is_not_trained_on(desk):
    desk.write("b", "days/b.csv")
    test = desk.write("a", "days/a.csv")
    digests = source_digests(desk.spec(desk.folder / "days", test_path=test, window=5).data)
    assert digests == [(f"{text}.csv", hashlib.sha256(text.encode()).hexdigest()) for text in "ba"]


@pytest.mark.parametrize(
    ("path", "words"),
    [
        ("tabel.csv", 'does not exist. Did you mean "table.csv"?'),
        ("*.tsv", "no file matches"),
        ("empty", "holds no CSV"),
    ],
)
def test_missing_files(desk, path, words):
    desk.write("", "table.csv"), desk.write("", "empty/_SUCCESS")
    with pytest.raises(InputError, match="^data.path: ") as caught:
        names(desk, path)
    assert words in str(caught.value)


def test_digests_load_no_array_library():
    code = "import sys, tfx_linear.data.sources.files; print({'numpy', 'pyarrow'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "set()\n"


@pytest.mark.parametrize(
    ("form", "sorts"),
    [
        ("export_{}-11-2024.csv", False),
        ("11.{}.2024.csv", False),
        ("{}112024.csv", False),
        ("churn {} March.csv", False),
        ("export_2024-11-{}.csv", True),
        ("202411{}.csv", True),
        ("2024-11-{}_march_sale.csv", True),
        ("2024-11-{}_20-15-2030.csv", True),
        ("market_{}.csv", True),
    ],
)
def test_a_window_needs_names_that_sort_by_date(desk, form, sorts):
    for day in (10, 11, 12):
        desk.write(desk.table(seed=day), f"days/{form.format(day)}")
    if sorts:
        assert [file.name for file in desk.ingest(path=desk.folder / "days", window=1).files] == [form.format(12)]
    else:
        with pytest.raises(InputError, match="data.window: .* do not sort by date"):
            desk.ingest(path=desk.folder / "days", window=1)


def test_a_file_takes_its_place_in_the_window_once_it_has_rows(desk):
    desk.write("x,y\n1,2\n", "days/1.csv")
    desk.write("x,y\n", "days/2.csv")
    assert names(desk, "days", window=1) == ["1.csv", "2.csv"]
    assert names(desk, "days", window=1, csv={"columns": ["a", "b"]}) == ["2.csv"]
    desk.write("x,y\n3,4\n", "days/2.csv")
    assert names(desk, "days", window=1) == ["2.csv"]


def test_globs_pass_over_hidden_folders_unless_they_name_them(desk):
    for name in ("a/1.csv", "_temporary/0/2.csv", "a/.staging/3.csv", "_day=1/4.csv"):
        desk.write("", f"d/{name}")
    (desk.folder / "d/a/loop").symlink_to(desk.folder / "d")
    assert names(desk, "d/**/*.csv") == names(desk, "d/*/*.csv") == ["_day=1/4.csv", "a/1.csv"]
    assert names(desk, "d/_t*/*/*.csv") == ["_temporary/0/2.csv"]


def test_what_is_neither_read_nor_a_note_is_named(desk):
    read = ["1.csv", "2.zip", "3.jsonl.zst", "day=1/4.feather"]
    named = ["1.csv.gz", "1.zip", "5.txt", "6.avro", "7.csv.part", "_8.csv", "day=1/9.json", "old/"]
    for name in [
        *read,
        *named[:-1],
        "old/1.csv",
        "README.md",
        "_SUCCESS",
        ".1.csv.crc",
        "spec.yaml",
        "runs/a/.tfx-linear.json",
    ]:
        desk.write("", f"d/{name}")
    assert names(desk, "d") == read
    notices = passed_over(desk.spec(desk.folder / "d").data)
    assert sorted(re.findall('"(.*?)"', "\n".join(notices))) == named
    assert '"old/"' not in "".join(passed_over(desk.spec(desk.folder / "d", test_path=desk.folder / "d/old").data))


JOB = "5f1c2a3b-1111-4222-8333-123456789abc"


@pytest.mark.parametrize(
    ("older", "last"),
    [
        (["2024-03-01.csv/part-00000-a.csv"], ["2024-03-02.csv/part-00000-a.csv", "2024-03-02.csv/part-00001-a.csv"]),
        ([], [f"part-00000-{JOB}-c000.csv", f"part-00001-{JOB}-c000.csv"]),
        (["north_2024-03-01.csv", "south_2024-03-01.csv"], ["north_2024-03-02.csv", "south_2024-03-02.csv"]),
        (["history.csv", "shop2_20240301.csv"], ["shop1_20240302.csv", "shop2_20240302.csv"]),
        (["2024-02_shop2.csv"], ["2024-03_shop1.csv", "2024-03_shop2.csv"]),
        (["north_day9.csv", "south_day9.csv"], ["north_day10.csv", "south_day10.csv"]),
        (["2024/02/29/1.csv"], ["2024/03/01/0.csv", "2024/03/01/1.csv"]),
        (["run9/data_1.csv"], ["run10/data_0.csv", "run10/data_1.csv"]),
        (["region=s/run_id=9/a.csv"], ["region=n/run_id=10/a.csv", "region=s/run_id=10/a.csv"]),
        (["region=s/2024-03-01.csv"], ["region=n/2024-03-02.csv", "region=s/2024-03-02.csv"]),
        (["2024-03-01_09.csv"], ["2024-03-01_10.csv"]),
        (["2024-03/day1.csv"], ["2024-03/day2.csv"]),
        (["part-1.csv"], ["part-2.csv"]),
        (["a.csv"], ["b.csv"]),
    ],
)
def test_a_window_keeps_whole_exports(desk, older, last):
    for name in older + last:
        desk.write("x,y\n1,2\n", f"d/{name}")
    assert names(desk, "d/**/*.csv", window=1) == last


@pytest.mark.parametrize(
    ("files", "words"),
    [
        (["region=n/shop=1/a.csv", "region=s/shop=1/a.csv"], "tells the time"),
        ([f"part-00000-{digit * 32}.csv" for digit in "ab"], "which job wrote last"),
    ],
)
def test_a_window_is_refused_where_paths_tell_no_order(desk, files, words):
    for name in files:
        desk.write("x,y\n1,2\n", f"d/{name}")
    assert words in desk.refusal(path=desk.folder / "d", window=1)


def test_an_empty_part_has_no_rows_but_an_empty_export_is_refused(desk):
    desk.write(desk.table(), "d/part-00001-a.csv")
    desk.write("", "d/part-00000-a.csv"), desk.write(gzip.compress(b""), "d/part-00002-a.csv.gz")
    assert len(desk.ingest(path=desk.folder / "d").values("y")) == 60
    desk.write("", "d/day2.csv")
    assert "day2.csv is empty" in desk.refusal(path=desk.folder / "d")


def test_only_what_a_stream_has_committed_is_read(desk):
    parts = [f"day=1/part-00000-{word}.csv" for word in ("a", "b", "orphan")]
    for name in parts:
        desk.write("x,y\n1,2\n", f"d/{name}")
    for batch, name in zip(("9.compact", "10"), parts[:2], strict=True):
        desk.write("v1\n" + json.dumps({"path": f"s3a://b/d/{name}", "action": "add"}), f"d/_spark_metadata/{batch}")
    assert names(desk, "d") == names(desk, "d/*/*.csv") == parts[:2] and len(names(desk, "d/day=1")) == 2
    assert "orphan" in passed_over(desk.spec(desk.folder / "d").data)[0]


def test_a_glob_reads_folders_that_are_named_like_tables(desk):
    desk.write("", "d/2024-03-01.parquet/part-00000.parquet")
    assert names(desk, "d/*.parquet") == ["2024-03-01.parquet/part-00000.parquet"]
    assert desk.refusal(path=desk.folder / "d").endswith("d/**/*.parquet")


def test_hadoops_scheme_points_to_s3(desk):
    with pytest.raises(InputError, match="Write s3:// for s3a://"):
        desk.spec("s3a://bucket/exports")
