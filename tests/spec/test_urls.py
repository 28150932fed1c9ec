"""URLs in a spec, and their secrets."""

import pickle
import subprocess
import sys
from pathlib import Path

import pytest

from tfx_linear.spec import InputError, Spec, load_spec
from tfx_linear.spec.urls import Url


def spec_of(*overrides, **data):
    return load_spec({"data": data, "model": {"type": "linear"}}, overrides)


@pytest.mark.parametrize("secret", ["hunter2", "hunter2/a+b", "a@hunter2", "a:hunter2?", "a hunter2#"])
@pytest.mark.parametrize("form", ["postgresql://me:{}@host:5432/db", "postgresql://host/db?user=me&password={}"])
def test_a_typed_secret_is_in_no_form_of_the_spec_and_is_still_known(form, secret):
    spec = spec_of(sql={"url": form.format(secret), "query": "select 1"})
    assert "hunter2" not in f"{spec!r} {spec.model_dump()} {spec.model_dump_json()} {pickle.dumps(spec)}"
    stored = Spec.model_validate_json(spec.model_dump_json())
    assert str(stored.data.sql.url.revealed()) == form.format(secret)


def test_both_halves_of_a_key_are_hidden():
    assert str(spec_of(path="s3://AKIA:a/b@bucket/x?region=eu").data.path) == "s3://***:***@bucket/x?region=eu"


def test_a_variable_is_stored_by_name_and_needed_only_to_connect(monkeypatch):
    url = spec_of(sql={"url": "${WAREHOUSE}", "query": "select 1"}).data.sql.url
    with pytest.raises(InputError, match="WAREHOUSE, which is not set"):
        url.revealed()
    monkeypatch.setenv("WAREHOUSE", "postgresql://me:p@ss@host/db")
    assert str(url.revealed().escaped()) == "postgresql://me:p%40ss@host/db"
    assert spec_of(sql={"url": "${WAREHOUSE}", "query": "select 1"}).data.sql.url.text == "${WAREHOUSE}"


def test_a_secret_of_another_process_is_asked_for():
    with pytest.raises(InputError, match=r"Give it as \$\{VARIABLE\}"):
        Url("postgresql://other:***@host/db").revealed()


def test_what_is_on_disk_becomes_a_path(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("EXPORTS", "/exports")
    (tmp_path / "a.db").touch()
    assert (
        spec_of(path="${EXPORTS}/a b").data.path
        == spec_of(path="file:///exports/a%20b").data.path
        == Path("/exports/a b")
    )
    for url in ("sqlite:///a.db", f"sqlite:///{tmp_path}/a.db", f"sqlite://{tmp_path}/a.db"):
        assert spec_of(sql={"url": url, "query": "select 1"}).data.sql.url.file == tmp_path / "a.db"


@pytest.mark.parametrize(
    ("assignment", "words"),
    [
        ("output=s3://k:hunter2@bucket/runs", "output: needs a path on a file system"),
        ("data.path=postgresql://me:hunter2@host/db", "goes under data.sql"),
        ("data.path=https://me:hunter2@host/a.csv", "found https://"),
        ("data.sql={url: 'host=h password=hunter2', query: q}", "needs postgresql://"),
        ("data.sql={url: 'mysql://me:hunter2@h/d', query: q}", "needs postgresql://"),
        (f"data.sql=postgresql://me:hunter2{'x' * 90}@host/db", "needs keys and values"),
        ("data.dataset=s3://k:hunter2@bucket", "is not a choice"),
        ("postgresql://me:hunter2@host/db", "needs the form"),
        ("data={sql: {url: 'sqlite:///a', query: q}, window: 2}", "Choose the rows in the query"),
        ("data.sql={url: 'sqlite:///a', query: q}", "cannot stand beside data.path"),
    ],
)
def test_a_fault_quotes_no_secret(assignment, words):
    with pytest.raises(InputError, match=words) as caught:
        spec_of(assignment, path="a.csv")
    assert "hunter2" not in str(caught.value)


def test_a_secret_is_taken_off_the_command_line():
    script = "from tfx_linear.pipeline.arguments import *\n"
    script += "print(take_arguments(), sys.argv, [open('/proc/self/cmdline').read()])"
    shown = subprocess.check_output(
        [sys.executable, "-c", script, "url=s3://k:hunter2@b", "last"], text=True, timeout=60
    )
    assert shown.count("hunter2") == 1 and shown.count("url=s3://***@b") == 2 and shown.count("last") == 3
