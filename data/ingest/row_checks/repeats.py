"""Rows that were exported more than once: by a job that ran again, a table loaded twice, or full snapshots."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from tfx_linear.data.copies import run_lengths, serials
from tfx_linear.data.hashing import among, distinct
from tfx_linear.data.ingest.sharding import SPLITS, RowCounts
from tfx_linear.data.limits import ROWS_OF_A_COPY
from tfx_linear.data.names import Names, listed
from tfx_linear.data.schema.catalog import ScannedFile
from tfx_linear.data.schema.layout import IngestedFile, Layout
from tfx_linear.data.shards import parts, sampled_rows
from tfx_linear.data.sources.file_names import PART, job_of, original_first
from tfx_linear.data.sources.periods import periods_of
from tfx_linear.data.sources.source import Source
from tfx_linear.data.split import FEWEST_GROUPS, MOST_ROWS_PER_GROUP, hash_rows

SAMPLED_ROWS = 1_000_000
SOUGHT_ROWS, SOUGHT_FOLDERS = 500, 20
SEARCHED_SHARE = 0.05  # Of a snapshot, this much would hold some of the rows that are sought.
CHANCE = 1e-6
ROW, GROUP = 0, 1


@dataclass(frozen=True)
class Written:
    """A training file, and what became of it."""

    source: Source
    file: IngestedFile
    counts: RowCounts

    @property
    def rows(self) -> int:
        return sum(self.counts.rows.values())


class Repeats:
    def __init__(self, files: list[Written], layout: Layout, is_split_by_hash: bool) -> None:
        self._files = {one.source.name: one for one in files if one.rows}
        self._layout, self._is_split_by_hash = layout, is_split_by_hash
        periods = periods_of([one.source for one in self._files.values()], layout.label.name)
        self._periods = [[self._files[source.name] for source in its] for its in periods.values()]

    def rewritten(self) -> list[str]:
        """The names of the files whose rows all stand in others of their folder and period, beyond chance."""
        return [one.source.name for files in self._folders() for one in _covered(files)]

    def notices(self) -> list[str]:
        doubled = [
            f"every row of {name} occurs {'twice' if times == 2 else f'{times} times'} or a multiple of that."
            " If it was loaded more than once, remove the copies, which make the model seem surer than it is"
            for name, one in self._files.items()
            if (times := _times_loaded(one)) > 1
        ]
        return [*doubled[:1], *self._notices_of_reruns(), *self._notices_of_snapshots()]

    def _folders(self) -> Iterator[list[Written]]:
        """The files that jobs wrote side by side, those of the largest job first."""
        for period in self._periods:
            folders = defaultdict(list)
            for one in period:
                if one.source.partition or PART.search(one.source.name):
                    folders[one.source.name.rpartition("/")[0]].append(one)
            for files in (files for files in folders.values() if len(files) > 1):
                sizes = Counter[str]()
                for one in files:
                    sizes[job_of(one.source.name)] += one.rows
                yield sorted(files, key=lambda one: (-sizes[job := job_of(one.source.name)], job))

    def _notices_of_reruns(self) -> list[str]:
        for files in reversed(list(self._folders())[-SOUGHT_FOLDERS:]):
            last = job_of(files[-1].source.name)
            sides = [
                [one for one in files if (job_of(one.source.name) == last) == is_last] for is_last in (True, False)
            ]
            if all(sides) and self._repeats_most(*sides):
                return [
                    f"{files[-1].source.name} repeats most of its rows from the files beside it. If a job ran twice,"
                    " remove the files of its earlier run, so that no row counts twice"
                ]
        return []

    def _notices_of_snapshots(self) -> list[str]:
        if len(self._periods) < 2 or not self._repeats_most(*self._periods[-2:]):
            return []
        earlier, later = (
            its[0].source.name + f" with {len(its) - 1} more" * (len(its) > 1) for its in self._periods[-2:]
        )
        return [
            f"{later} repeats most of {earlier}. If each is a full snapshot, set data.window to 1 (window: 1), so that"
            " no row counts twice"
        ]

    def _repeats_most(self, these: list[Written], those: list[Written]) -> bool:
        """Files of few kinds of row share their rows by chance, and files of events share their groups."""
        share = SAMPLED_ROWS / max(_rows(these), _rows(those))
        if _has_few_kinds(these, share) or _has_few_kinds(those, share):
            return False
        before = _ids(these, GROUP, share)
        key = GROUP if self._is_split_by_hash and len(distinct(before)) == len(before) else ROW
        partitions = [{one.source.partition for one in side} for side in (these, those)]
        if partitions[0] != partitions[1] and not (key == GROUP and self._layout.origin.split_by):
            return self._shares_values(these, those, {name for name, _ in _pairs(these) ^ _pairs(those)})
        before = before if key == GROUP else _ids(these, ROW, share)
        return len(before) >= 1 and among(before, np.sort(_ids(those, key, share))).mean() > 0.5

    def _shares_values(self, these: list[Written], those: list[Written], keys: set[str]) -> bool:
        """A row's id holds its partition's date, so the rows themselves are compared, without that."""
        moved = Names(keys)
        columns = [column.name for column in self._layout.stored_columns() if moved.find(column.name) is None]
        sample = sampled_rows(parts([one.file for one in these], *SPLITS), SOUGHT_ROWS, columns)
        sought = hash_rows(dict(zip(sample.schema.names, sample.columns, strict=True)), len(sample))
        found, kinds, seen = np.zeros(len(sought), bool), 0, 0
        for part in parts([one.file for one in those], *SPLITS):
            rows = part.rows(columns)
            hashes = distinct(hash_rows(dict(zip(rows.schema.names, rows.columns, strict=True)), len(rows)))
            found |= among(sought, hashes)
            kinds, seen = kinds + len(hashes), seen + len(rows)
            if seen >= max(SEARCHED_SHARE * _rows(those), SOUGHT_ROWS) and not found.any():
                return False
        return bool(4 * kinds > 3 * seen and found.mean() > 0.5)


def copied(files: list[ScannedFile]) -> list[ScannedFile]:
    """Those with another's bytes and partition. A test file counts as the original, if some training file is left."""
    equals = defaultdict(list)
    for file in sorted(files, key=lambda file: (not file.is_test, original_first(file.name))):
        if file.scan.rows >= ROWS_OF_A_COPY:
            equals[file.job.digest].append(file)
    copies = [file for _, *others in equals.values() for file in others if not file.is_test]
    return copies if len(copies) < sum(not file.is_test for file in files) else []


def notices_of_rewritten(names: list[str]) -> list[str]:
    cause = "as when a file was copied or a job has run twice"
    return [f"left out {listed(names)}: the same rows stand in other files, {cause}"]


def _covered(files: list[Written]) -> list[Written]:
    samples = [_ids([one], ROW, SAMPLED_ROWS / _rows(files)) for one in files]
    every = np.concatenate(samples)
    if len(distinct(every)) == len(every):
        return []
    owners = np.repeat(np.arange(len(files)), list(map(len, samples)))
    own = np.bincount(owners[np.unique(every, return_index=True)[1]], minlength=len(files))
    # How likely a row is to occur again by chance, from how many do in the files that stay.
    staying = np.concatenate([ids for ids, n in zip(samples, own, strict=True) if n])
    repeats = len(staying) - len(run_lengths(distinct(serials(staying))))
    chance = (2 * repeats + 1) / (len(staying) + 1)
    return [
        one
        for one, ids, n in zip(files, samples, own, strict=True)
        if len(ids) and not n and min(chance, 1) ** len(run_lengths(np.sort(serials(ids)))) < CHANCE
    ]


def _has_few_kinds(files: list[Written], share: float) -> bool:
    ids = _ids(files, ROW, share) if len(files) > 1 else np.zeros(1, np.uint64)
    across = 1 - len(distinct(ids)) / max(len(ids), 1)
    return sum(one.counts.repeats for one in files) / _rows(files) + across >= 0.25


def _times_loaded(one: Written) -> int:
    rows = one.rows + one.counts.unlabelled
    if 2 * one.counts.repeats < rows or rows - one.counts.repeats < max(FEWEST_GROUPS, rows / MOST_ROWS_PER_GROUP):
        return 1
    keys = (part.ids() for part in parts([one.file], *SPLITS))
    sample = np.concatenate([ids.row[ids.group <= SAMPLED_ROWS / rows * 2**64] for ids in keys])
    return int(np.gcd.reduce(run_lengths(np.sort(serials(sample)))))


def _ids(files: list[Written], key: int, share: float) -> np.ndarray:
    """They are hashes, so the lowest are the same fair sample of any file."""
    every = (part.ids()[:2][key] for part in parts([one.file for one in files], *SPLITS))
    return np.concatenate([ids[ids <= share * 2**64] for ids in every])


def _rows(files: list[Written]) -> int:
    return sum(one.rows for one in files)


def _pairs(files: list[Written]) -> set[tuple[str, str | None]]:
    return {pair for one in files for pair in one.source.partition}
