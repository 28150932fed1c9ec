"""Queries on real databases."""

import os
from datetime import timedelta

import pytest
from databases import on_postgres, on_sqlite
from relay import Relay
from running import churn_day

from tfx_linear.data.sources.snapshot import Snapshot
from tfx_linear.spec import DataSpec, InputError
from tfx_linear.store.cache import Cache

MANY = "select g, md5(g::text) as code from generate_series(1, 20000) as g"


@pytest.fixture
def snapshot(warehouse, tmp_path):
    return lambda query, **sql: Snapshot(DataSpec(**warehouse.data(query, **sql)), Cache(tmp_path / "copies"))


@pytest.fixture
def cells(snapshot):
    def cells(query):
        table = snapshot(query).sources()[0].table()
        batches = [rows.columns for rows in table.batches]
        return {name: [v for rows in batches for v in rows[at].to_pylist()] for at, name in enumerate(table.header)}

    return cells


@pytest.fixture
def ingest(desk, warehouse):
    def ingest(query="select * from churn", **keys):
        return desk.ingest(dataset=None, **warehouse.data(query), **keys)

    return ingest


@pytest.fixture
def refusal(snapshot, tmp_path):
    def refusal(query, **sql):
        with pytest.raises(InputError) as caught:
            snapshot(query, **sql).digests()
        assert not list(tmp_path.glob("copies/[!.]*"))
        [reason] = caught.value.reasons
        return reason

    return refusal


@pytest.fixture
def small_batches(monkeypatch):
    monkeypatch.setattr("tfx_linear.data.formats.typed_columns.BATCH_ROWS", 2)


def test_rows_in_any_order_are_split_as_their_export_is(warehouse, ingest, desk):
    rows = churn_day(1, 300).iloc[[*range(300), *range(20)]]
    warehouse.add(rows)
    exported = desk.ingest(rows.to_csv(index=False), label="churn")
    expected, digests = sorted(map(str, exported.rows("test"))), set()
    for index, order in enumerate(["plan", "tenure desc; -- the oldest first"]):
        desk.cache = desk.folder / f"cache{index}"
        found = ingest(f"select * from churn order by {order}")
        assert (found.types, sorted(map(str, found.rows("test")))) == (exported.types, expected)
        digests.add(found.files[0].digest)
    assert len(digests) == 1


def test_every_change_of_the_rows_moves_the_fingerprint(snapshot):
    answers = [
        "select 'a' as x, 1 as y union all select 'b', 2",
        "select 'a' as x, 2 as y union all select 'b', 1",
        "select 'A' as x, 1 as y union all select 'b', 2",
        "select 'a' as x, 1 as z union all select 'b', 2",
        "select 'a' as x, 1 as y union all select 'b', 2 union all select 'b', 2",
        *(
            f"select {cell} as x"
            for cell in ("''", "null", "'NA'", "'7'", "'007'", "7", "0", "0.30000000000000004", "0.3")
        ),
        *(f"select {2**60 + step} as x" for step in (0, 1)),
    ]
    assert len({snapshot(query).digests()[0] for query in answers}) == len(answers)


def test_digits_in_a_text_column_are_codes(warehouse, ingest):
    warehouse.add(churn_day(1).assign(branch=["1010", "2020", "3030", "4040"] * 100, price=["1.5", "2.25"] * 200))
    found = ingest()
    assert (found.types["branch"], found.types["price"], found.types["tenure"]) == ("category", "number", "number")
    assert '"branch" are text in the database' in found.notices
    assert ingest(features={"types": {"branch": "number"}}).types["branch"] == "number"


@pytest.mark.parametrize(
    "query",
    [
        "delete from churn",
        "delete from churn returning *",
        "with gone as (delete from churn returning *) select * from gone",
        "select * from churn; drop table churn",
        "commit; delete from churn",
        "create table other as select 1",
    ],
)
def test_the_database_refuses_a_query_that_writes(warehouse, refusal, query):
    warehouse.add(churn_day(1, 5))
    assert "runs read-only" in refusal(query)
    assert warehouse.run("select count(*) from churn").fetchone() == (5,)


@on_postgres
def test_a_function_cannot_write_either(warehouse, refusal):
    warehouse.run("create sequence counter")
    assert "cannot execute nextval() in a read-only transaction" in refusal("select nextval('counter')")


def test_a_fault_of_the_query_is_told_in_the_databases_words(refusal):
    reason = refusal("select * from connections")
    assert reason.startswith("data.sql.query: ") and "connections" in reason
    assert refusal("select 1 as a where 1 = 0") == "data.sql.query: gives no rows."


@on_postgres
def test_postgresql_types_are_kept(warehouse, cells, snapshot):
    warehouse.run("create type mood as enum ('calm')")
    expected = {
        "1.50::numeric": 1.5,
        "'NaN'::numeric": None,
        "12::numeric(9)": 12,
        "12345678901234567891::numeric": "12345678901234567891",
        "9007199254740993": "9007199254740993",
        "0.1::real": 0.1,
        "12.34::money": 12.34,
        "true": "true",
        "date '2024-02-29'": "2024-02-29",
        "date 'infinity'": None,
        "timestamp '-infinity'": None,
        "'c4ca4238-a0b9-3382-8dcc-509a6f75849b'::uuid": "c4ca4238-a0b9-3382-8dcc-509a6f75849b",
        "'007'": "007",
        "'calm'::mood": "calm",
        "'10.0.0.0/8'::cidr": "10.0.0.0/8",
        "interval '1 day 2 seconds'": timedelta(days=1, seconds=2),
    }
    named = ", ".join(f'{value} as "v {index}"' for index, value in enumerate(expected))
    found = cells(query := f"select {named}, array[1] as list, timestamptz '2024-01-01 10:00+02' as at")
    assert found.pop("at")[0].replace("T", " ").startswith("2024-01-01 08:00:00")
    assert [cell for [cell] in found.values()] == list(expected.values())
    assert '"list"' in snapshot(query).sources()[0].notices[0]


@on_sqlite
@pytest.mark.parametrize(
    "values",
    [
        [1, 2, 3, 4.5, 5],
        [None, None, None, "it's", "NULL"],
        [None, None, 0.1, 2, None],
        [0.1 + 0.2, "", 1234567.891, "n/a", 7],
        ["a", "b", 1234567.891, "X", 2**62 + 1],
        [0.5, 1.5, 2**62 + 1, 2.5, 3.5],
    ],
)
def test_sqlite_loses_no_cell_of_a_loose_column(warehouse, cells, snapshot, small_batches, values):
    warehouse.run("create table loose (x)")
    warehouse._connection.executemany("insert into loose values (?)", [[value] for value in values])
    found = cells("select * from loose")["x"]
    assert [None if cell is None else type(value)(cell) for cell, value in zip(found, values, strict=True)] == values
    orders = ("rowid", "rowid desc", "x", "x desc")
    assert len({snapshot(f"select * from loose order by {order}").digests()[0] for order in orders}) == 1


@on_sqlite
def test_sqlite_makes_no_file(refusal, tmp_path):
    assert "does not exist" in refusal("select 1", url=f"sqlite:///{tmp_path}/other.db")
    assert "runs read-only" in refusal(f"attach '{tmp_path}/other.db' as other")
    assert not (tmp_path / "other.db").exists()


def test_a_held_snapshot_is_not_taken_again(warehouse, snapshot):
    warehouse.add(churn_day(1, 5))
    run = snapshot("select * from churn")
    first = run.digests()
    warehouse.add(churn_day(2, 5))
    with run.held():
        assert snapshot("select * from churn").digests() == first
    assert run.sources()[0].digest() == first[0][1] != run.digests()[0][1]


@on_postgres
def test_the_rows_of_a_server_are_private(snapshot):
    assert not os.stat(snapshot("select 1").sources()[0].path).st_mode & 0o077


@on_postgres
def test_a_wrong_password_and_a_server_that_is_down(warehouse, refusal):
    reason = refusal("select 1", url=warehouse.url.replace(warehouse.password, "hunter2"))
    assert "password authentication failed" in reason and "hunter2" not in reason
    with Relay(warehouse.url) as gone:
        pass
    assert refusal("select 1", url=gone.url).startswith(
        f"data.sql.url: cannot connect to postgresql://{warehouse.name}:***@"
    )


@on_postgres
def test_a_session_that_the_server_ends_gives_no_rows(refusal):
    ending = "case when g = 9000 then pg_terminate_backend(pg_backend_pid()) end"
    assert " was lost: " in refusal(f"select g, {ending} from generate_series(1, 20000) as g")


@on_postgres
def test_a_connection_that_is_cut_anywhere_gives_no_rows(warehouse, snapshot, refusal, tmp_path):
    with Relay(warehouse.url) as whole:
        snapshot(MANY, url=whole.url).digests()
    row = 53
    for limit in [0, 500, 5000, *range(whole.received - 9000, whole.received - 9000 + row + 1, 3)]:
        with Relay(warehouse.url, limit) as relay:
            assert refusal(MANY, url=relay.url).startswith("data.sql.url: ")


@on_postgres
@pytest.mark.parametrize(
    ("limit", "words"), [(0, "does not answer"), (2000, "does not answer"), (500_000, "no rows for")]
)
def test_a_server_that_falls_silent(warehouse, refusal, monkeypatch, limit, words):
    monkeypatch.setattr("tfx_linear.data.sources.sql.query.CONNECT_SECONDS", 0.5 if limit < 10_000 else 30)
    with Relay(warehouse.url, limit, hangs=True) as relay:
        assert words in refusal(MANY, url=relay.url, timeout=0.5)


@on_sqlite
@pytest.mark.parametrize("loose", [1, 5])
def test_sqlite_reads_columns_that_turn_loose_one_after_another(warehouse, cells, small_batches, loose):
    columns = [f"c{at}" for at in range(6)]
    warehouse.run(f"create table loose ({', '.join(columns)})")
    rows = [["x" if at < loose and row == 4 * (at + 1) else row for at in range(6)] for row in range(24)]
    warehouse._connection.executemany("insert into loose values (?, ?, ?, ?, ?, ?)", rows)
    found = cells("select * from loose")
    assert [[str(found[name][row]) for name in columns] for row in range(24)] == [list(map(str, row)) for row in rows]
