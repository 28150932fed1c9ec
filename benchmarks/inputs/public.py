"""The public tables, which are no part of the repository, and their fixed splits."""

import json
import os
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from harness.work import Work

_VARIABLE = "TFX_LINEAR_REFERENCE_DATA"
_ADULT = (
    "age workclass fnlwgt education education_num marital occupation relationship race sex gain loss hours country "
    "income"
)
_FILES = {
    "telco": "telco/Telco-Customer-Churn.csv",
    "adult": "adult/adult.data",
    "housing": "housing/housing.csv",
    "bike": "bike-sharing/hour.csv",
}


class Skipped(SystemExit):
    """A benchmark lacks its data."""


class Task(NamedTuple):
    model: str
    label: str
    unusable: tuple[str, ...] = ()  # They name a row, or give the label away.
    exposure: str | None = None


TASKS = {
    "telco": Task("logistic", "Churn", ("customerID",)),
    "adult": Task("logistic", "income"),
    "online_shoppers": Task("logistic", "Revenue"),
    "credit_taiwan": Task("logistic", "default", ("ID",)),
    "eu_lapse": Task("logistic", "lapse"),
    "bank_marketing": Task("logistic", "y", ("duration",)),
    "electricity": Task("logistic", "class"),
    "housing": Task("linear", "median_house_value"),
    "bike": Task("linear", "cnt", ("instant", "dteday", "casual", "registered")),
    "king_county": Task("linear", "price", ("id",)),
    "bemtpl97": Task("poisson", "nclaims", ("id", "claim", "amount", "average"), "expo"),
    "fremtpl2_freq": Task("poisson", "ClaimNb", ("IDpol", "ClaimTotal", "ClaimNbRaw", "set"), "Exposure"),
}


def reference_data() -> Path:
    if not (folder := os.environ.get(_VARIABLE)):
        raise Skipped(f"skipped: it needs the folder of public tables in {_VARIABLE}")
    return Path(folder)


def read(name: str, data: Path | None = None) -> pd.DataFrame:
    path = (data or reference_data()) / _FILES.get(name, f"tables/{name}.csv.gz")
    layout = {"names": _ADULT.split(), "skipinitialspace": True} if name == "adult" else {}
    return pd.read_csv(path, na_values=" ", low_memory=False, **layout)


def bike_weeks(data: Path | None = None) -> tuple[pd.DataFrame, pd.Series]:
    """The usable columns of the bike rentals, and each row's week."""
    table = read("bike", data)
    days = pd.to_datetime(table.dteday)
    return table.drop(columns=list(TASKS["bike"].unusable)), (days - days[0]).dt.days // 7


def project(work: Work, name: str) -> Path:
    """A spec, beside its train.csv and test.csv. A fifth of the rows are for the test, unless `set` says which."""

    def make(folder: Path) -> None:
        table, task = read(name), TASKS[name]
        trains = table["set"] == "train" if "set" in table else np.random.default_rng(0).random(len(table)) >= 0.2
        for side, rows in {"train": table[trains], "test": table[~trains]}.items():
            rows[: work.rows(len(rows))].drop(columns=list(task.unusable)).to_csv(folder / f"{side}.csv", index=False)
        data = {"path": "train.csv", "test_path": "test.csv", "label": task.label}
        data |= {"exposure": task.exposure} if task.exposure else {}
        (folder / "spec.yaml").write_text(json.dumps({"data": data, "model": {"type": task.model}}))

    return work.made(name, make) / "spec.yaml"
