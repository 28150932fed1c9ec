"""Whole runs on a database and on a bucket."""

import json
import os
import re

import pytest
from buckets import new_folder, put, within
from databases import on_postgres, on_sqlite
from relay import Relay
from running import churn_day, cli, cli_table, write_spec

MODEL = {"type": "logistic", "l2": 0.001}


def customers(day, rows):
    return churn_day(day, rows).assign(customer_id=[f"c{day}-{row}" for row in range(rows)])


class Witness:
    """Runs commands, and searches all that they print and write for secrets."""

    def __init__(self, folder, *secrets):
        self.folder, self.secrets = folder, list(secrets)
        (folder / "tmp").mkdir()

    def __call__(self, *arguments, **variables):
        result = cli(*arguments, cwd=self.folder, env=os.environ | {"TMPDIR": str(self.folder / "tmp")} | variables)
        written = {path: path.read_bytes() for path in self.folder.glob("*/**/*") if path.is_file()}
        for place, content in {"printed": (result.stdout + result.stderr).encode(), **written}.items():
            assert not any(secret[:20].encode() in content for secret in self.secrets), place
        assert "Traceback" not in result.stderr
        return result

    def status(self, *arguments, **variables):
        return json.loads(self("run", *arguments, "--json", **variables).stdout)["status"]


@on_sqlite
def test_nights_on_a_query(warehouse, tmp_path):
    warehouse.add(customers(1, 2000))
    command = Witness(tmp_path)
    assert (
        command("init", "sqlite:///warehouse.db", "--query", "select * from churn", "--label", "churn").returncode == 0
    )
    assert 'url: "sqlite:///warehouse.db"' in (tmp_path / "churn.yaml").read_text()
    spec = write_spec(tmp_path, data=warehouse.data(), model=MODEL)
    assert json.loads(command("check", "churn.yaml", "--json").stdout)["rows"] == 2000
    assert command.status(spec) == "pushed"
    assert command.status(spec, "--set", "data.sql.query=select * from churn order by random()") == "unchanged"
    bad = customers(2, 200)
    warehouse.add(bad.assign(**{"Monthly Charges": bad["Monthly Charges"] * 100}))
    result = command("run", spec, "--set", "data.sql.query=select * from churn order by random()")
    assert result.returncode == 3 and re.search("in the rows that are new.*Monthly Charges", result.stderr), (
        result.stderr
    )


@on_postgres
def test_a_password_is_never_written_and_the_query_runs_once(warehouse, tmp_path):
    warehouse.add(customers(1, 2000))
    command = Witness(tmp_path, warehouse.password)
    with Relay(warehouse.url) as relay:
        spec = write_spec(tmp_path, data=warehouse.data(url=relay.url), model=MODEL)
        assert command.status(spec) == "pushed"
        assert relay.sent.count(b"COPY (") == 1
        relay.limit = relay.received + relay.received // 2
        assert command.status(spec) == "error"
    old = warehouse.url
    warehouse.rotate_password()
    command.secrets.append(warehouse.password)
    assert command.status(spec, "--set", f"data.sql.url={old}") == "error"
    assert command.status(spec, "--set", "data.sql.url=${URL}", URL=warehouse.url) == "unchanged"
    assert command("compare", spec, "--folds", "2", "--vary", f"data.sql.url=['{warehouse.url}']").returncode == 0
    assert command("init", warehouse.url, "--query", "table churn", "--label", "churn").returncode == 0
    assert command("check", "model.yaml", PGPASSWORD=warehouse.password).returncode == 0
    assert warehouse.password not in (tmp_path / "model.yaml").read_text()
    assert not any(path.stat().st_mode & 0o077 for path in tmp_path.glob("runs/*/work/s*"))


@pytest.mark.services
def test_nights_on_a_bucket(tmp_path):
    folder = new_folder()
    for day in (1, 2):
        put(folder, f"exports/day{day}.csv", churn_day(day, 1000).to_csv(index=False))
    command = Witness(tmp_path, *re.match(r"s3://(\w+):(\w+)@", folder).groups())
    with Relay(within(folder, "exports")) as relay:
        spec = write_spec(tmp_path, data={"path": relay.url, "label": "churn"}, model=MODEL)
        assert command.status(spec) == "pushed"
        assert command.status(spec) == "unchanged"
        assert len([target for target in relay.requests("GET") if target.endswith(".csv")]) == 2
        put(folder, "exports/day3.csv", churn_day(3, 20_000).to_csv(index=False))
        relay.limit = relay.received + 100_000
        assert command.status(spec) == "error"
    churn_day(2, 1000).to_csv(tmp_path / "day2.csv", index=False)
    remote = within(folder, "exports/day2.csv")
    assert cli_table("predict", spec, remote).equals(cli_table("predict", spec, tmp_path / "day2.csv"))
    assert command("predict", spec, remote, "-o", "scores.csv").returncode == 0
    assert not (tmp_path / "scores.csv").stat().st_mode & 0o077 and not list(tmp_path.glob("tmp/tfx-linear-*"))
    assert "needs a path on a file system" in command("predict", spec, remote, "-o", remote).stderr
