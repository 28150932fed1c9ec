"""Which files the gate judges, and which of their rows."""

import pandas as pd
import pytest
from gate.streams import Stream
from running import trips

from tfx_linear.checks.gate.changes import Changes, stand_in_rows
from tfx_linear.checks.gate.files import FileCheck, drift_of, judged_together
from tfx_linear.checks.gate.reference import Reference
from tfx_linear.data.ids import Ids
from tfx_linear.data.ingest.ingestion import ingest
from tfx_linear.data.shards import parts, sampled_rows
from tfx_linear.features.statistics import StoredStatistics
from tfx_linear.spec import DataSpec, FeaturesSpec
from tfx_linear.store.cache import Cache


class Folder:
    """Of exports. A model has learned from the first, `a`."""

    def __init__(self, path, known=None):
        self.path, self.layout = path, None
        first = self.ingest(a=trips(0, 3000) if known is None else known)
        self.layout, self.learned = first.layout, {file.digest: file.size for file in first.files}
        train, test = (sampled_rows(parts(first.files, split), 5000) for split in ("train", "test"))
        self.model = Stream(first.layout, "", {}).fit(train.to_pandas())
        self.ids = Ids.write(
            (ids for part in parts(first.files, "train", "test") for ids in part.ids()[:2]), path / "ids"
        )
        (path / "reference").write_bytes(Reference(test, [test]).to_bytes())

    def ingest(self, **tables):
        for path in self.path.rglob("*.csv"):
            path.unlink()
        for name, table in tables.items():
            (self.path / name).parent.mkdir(parents=True, exist_ok=True)
            table.to_csv(self.path / f"{name}.csv", index=False)
        data = DataSpec(path=self.path / "**/*.csv", label="fuel")
        return ingest(data, FeaturesSpec(), "linear", seed=0, cache=self.path / "cache", live=self.layout)

    def check(self, **tables):
        """The faults, and the drift."""
        changes = Changes.of(self.ingest(**tables), self.learned, ())
        statistics = StoredStatistics(Cache(self.path / "statistics"), self.layout)
        ids, grown = (self.ids, {file.digest for file in changes.new}) if changes.replaced else (None, set())
        check = FileCheck(self.layout, statistics, lambda: self.model, self.path / "reference", [], changes, ids, grown)
        judgements, summaries = zip(*map(check, judged_together(changes.new, "fuel")), strict=True)
        faults = [fault for judgement in judgements for fault in judgement.faults]
        return faults, drift_of(summaries, self.layout, self.model.encoding)


@pytest.fixture
def folder(tmp_path):
    return Folder(tmp_path)


def test_a_file_is_new_unless_it_was_learned_from_or_accepted(folder):
    ingested = folder.ingest(a=trips(0, 3000), b=trips(1), c=trips(2, 5), d=trips(3), e=trips(4)[:0])
    _, b, c, d, _ = ingested.files
    assert Changes.of(ingested, folder.learned | {"gone": 7}, [b.digest, c.digest]) == Changes([d], b, {"gone": 7})


def test_partitions_of_the_label_are_judged_together(folder):
    new = trips(1, 600).assign(fuel=lambda rows: rows.fuel.round(-1))
    partitions = {f"fuel={fuel}/part": rows.drop(columns="fuel") for fuel, rows in new.groupby("fuel")}
    changes = Changes.of(folder.ingest(a=trips(0, 3000), **partitions), folder.learned, ())
    assert len(partitions) > 1 and judged_together(changes.new, "fuel") == [changes.new]
    largest = max(partitions, key=lambda name: len(partitions[name]))
    assert folder.check(a=trips(0, 3000), **{largest: partitions[largest]})[0] == []


def test_sound_files_pass_and_their_drift_is_measured(folder):
    faults, drift = folder.check(a=trips(0, 3000), b=trips(1, longer=1.5))
    assert not faults and drift["distance"] > 10 * drift["load"]


def test_one_bad_file_is_not_diluted_by_sound_ones(folder):
    [fault], _ = folder.check(a=trips(0, 3000), b=trips(1), c=trips(2, 100).eval("load = load * 100"), d=trips(3))
    assert fault.startswith('c.csv: column "load" is typically')


def test_the_new_rows_of_a_file_that_has_grown_are_judged_alone(folder):
    assert not folder.check(a=pd.concat([trips(0, 3000), trips(1, 200)]))[0]
    [fault], _ = folder.check(a=pd.concat([trips(0, 3000), trips(1, 200).eval("load = load * 20")]))
    assert fault.startswith('a.csv, in the rows that are new: column "load"')


@pytest.mark.parametrize(("rows", "faults"), [(9, []), (10, ['b.csv: the label "fuel" is empty in all 10 rows.'])])
def test_a_file_without_labels_is_refused_unless_it_is_tiny(folder, rows, faults):
    assert folder.check(a=trips(0, 3000), b=trips(1, rows).assign(fuel=None)) == (faults, {})


def test_lost_reference_rows_are_found_among_todays_by_file_or_else_by_id(folder):
    ingested = folder.ingest(a=trips(0, 3000), b=trips(1))
    test, _, _ = stand_in_rows(ingested, folder.layout, folder.learned, None)
    assert test == parts(ingested.files[:1], "test")
    ingested = folder.ingest(a=pd.concat([trips(1), trips(0, 3000)[:500]]))
    test, _, _ = stand_in_rows(ingested, folder.layout, folder.learned, folder.ids)
    assert sum(len(part.rows()) for part in test) == 500
    assert stand_in_rows(ingested, folder.layout, folder.learned, None) is None


@pytest.mark.parametrize("key", [None, "kept", "renumbered"])
@pytest.mark.parametrize("copied", [slice(None), slice(3000), slice(1500)], ids=["all", "the known", "some"])
def test_copies_of_known_rows_do_not_dilute_the_new(tmp_path, key, copied):
    def keyed(rows):
        return rows.assign(trip_id=[f"t{number}" for number in range(len(rows))]) if key else rows

    def loaded_again(new):
        rows = keyed(pd.concat([trips(0, 3000), new]))
        rows = pd.concat([rows, rows[copied]])
        return keyed(rows) if key == "renumbered" else rows

    folder = Folder(tmp_path, keyed(trips(0, 3000)))
    [fault], _ = folder.check(a=loaded_again(trips(1, 100).assign(fuel=trips(2, 100).fuel)))
    assert fault.startswith("a.csv, in the rows that are new: the label")
    assert folder.check(a=loaded_again(trips(1, 100)))[0] == []
