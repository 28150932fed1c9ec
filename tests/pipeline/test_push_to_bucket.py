"""A model's life in an object store, through the command line."""

import json
import shutil

import pandas as pd
import pytest
from buckets import new_folder, within
from forking import Forked
from pushing import Trap, objects
from relay import Relay
from running import COMMAND, churn_day, cli, cli_json, cli_table, write_spec

from tfx_linear.serving import load_model
from tfx_linear.spec import InputError
from tfx_linear.spec.urls import UrlParts

pytestmark = pytest.mark.services


def spec_for(folder, url):
    (folder / "exports").mkdir(exist_ok=True)
    model = {"type": "logistic", "l2": 0.001}
    return write_spec(folder, data={"path": "exports", "label": "churn"}, model=model, push={"path": url}, output="out")


def folders(url):
    return {name.partition("/")[0] for name in objects(url) if "/" in name}


@pytest.mark.long
def test_a_model_lives_in_a_bucket(tmp_path):
    url, rows = new_folder(), tmp_path / "exports/day1.csv"
    spec, parts = spec_for(tmp_path, url), UrlParts.of(url)
    churn_day(1, 1000).to_csv(rows, index=False)
    code, first = cli_json("run", spec)
    assert (code, first["model"]) == (0, f"s3://{parts.place}/1")
    scored = load_model(url).predict(pd.read_csv(rows))

    with Relay(url) as relay:
        assert cli_json("run", spec, "--set", f"push.path={relay.url}")[1]["status"] == "unchanged"
    fetched = {target.rpartition("/")[2] for target in relay.requests("GET") if "?" not in target}
    assert fetched == {".tfx-linear.json", "model.json"} and not relay.requests("PUT")

    churn_day(2, 1000).to_csv(tmp_path / "exports/day2.csv", index=False)
    with (
        Trap(url, "upload-2?uploadId", hangs=True) as trap,
        Forked([COMMAND, "run", spec, "--set", f"push.path={trap.url}"]) as process,
    ):
        trap.kill(process)
    assert folders(url) == {"1", "2"}
    pd.testing.assert_frame_equal(load_model(url).predict(pd.read_csv(rows)), scored)
    with pytest.raises(InputError, match="saved_model.pb is missing"):
        load_model(within(url, "2"))

    code, second = cli_json("run", spec)
    assert (code, second["version"], folders(url)) == (0, 3, {"1", "3"})
    assert "Live model" in (tmp_path / "out/reports/3.html").read_text()
    assert "Live model" not in (tmp_path / "out/reports/1.html").read_text()
    pd.testing.assert_frame_equal(cli_table("predict", spec, rows, "--version", 1), scored)
    assert not cli_table("coefficients", spec).equals(load_model(url, 1).coefficients())
    assert cli_json("rollback", spec)[1]["version"] == 4
    pd.testing.assert_frame_equal(load_model(url).predict(pd.read_csv(rows)), scored)

    written = [path.read_bytes() for path in (tmp_path / "out").rglob("*") if path.is_file()]
    for content in [*written, *objects(url).values(), json.dumps([first, second]).encode()]:
        assert parts.user.encode() not in content and parts.password.encode() not in content

    shutil.rmtree(tmp_path / "out")
    history = cli_json("history", spec)[1]
    assert [(run["status"], run["version"]) for run in history["runs"]] == [
        ("pushed", 1),
        ("pushed", 3),
        ("rolled_back", 4),
    ]
    assert cli_json("run", spec)[1]["status"] == "unchanged"


@pytest.mark.parametrize(("fault", "advice"), [("key", "Check the keys"), ("server", "that the server is up")])
def test_a_store_that_cannot_be_used_stops_the_run_at_once(fault, advice, tmp_path):
    password = UrlParts.of(url := new_folder()).password
    with Relay(url, limit=0) as relay:
        spec = spec_for(tmp_path, url.replace(password, password := "wr0ng") if fault == "key" else relay.url)
        churn_day(1).to_csv(tmp_path / "exports/day1.csv", index=False)
        result = cli("run", spec, timeout=60)
    assert result.returncode == 2 and "push.path: s3://tests/" in result.stderr and advice in result.stderr
    assert len(result.stderr.splitlines()) == 2 and password not in result.stderr
