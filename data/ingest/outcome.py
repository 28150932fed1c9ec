"""What the split came to: faults that leave nothing to train or test on, and notices."""

from collections import Counter

import numpy as np

from tfx_linear.data.examples import read_keys, row_groups
from tfx_linear.data.hashing import among, distinct
from tfx_linear.data.ingest.scanning import ScannedFile
from tfx_linear.data.ingest.sharding import SPLITS, ShardJob, Tally
from tfx_linear.data.names import counted, listed, quoted
from tfx_linear.data.schema.catalog import Request
from tfx_linear.spec.errors import InputError


def check_sides(tallies: list[Tally], request: Request) -> None:
    choices = request.choices
    total = sum(rows for tally in tallies for rows in tally.rows.values())
    if not total:
        raise InputError(f"data.label: no row has a value in {quoted(choices.label)}.")
    for split in SPLITS:
        if not any(tally.rows[split] for tally in tallies):
            few = (
                f"{quoted(choices.by)} has too few groups"
                if choices.by
                else f"{counted(total, 'labelled row')} are too few"
            )
            raise InputError(
                f"data.split: no row is left to {split} on: {few}. Add rows, change data.split.test, or give test rows"
                " under data.test_path."
            )
        if not any(tally.weights[split] for tally in tallies):
            raise InputError(f"data.weight: every {split} row has a weight of 0 in {quoted(choices.weight)}.")


def untrained_classes(tallies: list[Tally]) -> Counter[str]:
    """The classes that have only test rows, with the number of those."""
    trained = {name for tally in tallies for name in tally.classes["train"]}
    tested = sum((tally.classes["test"] for tally in tallies), Counter[str]())
    return Counter({name: count for name, count in tested.items() if name not in trained})


def notices_of_rows(files: list[ScannedFile], jobs: list[ShardJob], untrained: Counter[str]) -> list[str]:
    tallies = [job.tally() for job in jobs]
    notices = [f"{file.name} has no rows" for file in files if not file.scan.rows]
    if unlabelled := sum(tally.unlabelled for tally in tallies):
        notices.append(f"dropped {counted(unlabelled, 'row')} without a label")
    if untrained:
        notices.append(
            f"left out the class {listed(untrained)}: too rare to reach the training side"
            f" ({counted(untrained.total(), 'row')}, all on the test side)"
        )
    trained, tested = ({name for tally in tallies for name in tally.classes[split]} for split in SPLITS)
    if trained - tested:
        notices.append(
            f"the class {listed(sorted(trained - tested))} is too rare to reach the test side, and is not scored"
        )
    latest = [(file, job) for file, job in zip(files, jobs, strict=True) if not file.is_test][-2:]
    if len(latest) == 2 and _repeats(latest[1][1], latest[0][1]):
        notices.append(
            f"{latest[1][0].name} repeats most of {latest[0][0].name}. If each file is a full snapshot, set data.window"
            " to 1 (window: 1), so that no row counts twice"
        )
    return notices


def _repeats(later: ShardJob, earlier: ShardJob) -> bool:
    """Files of few kinds of row share their rows without being snapshots, and files of events share their groups."""
    tally = earlier.tally()
    if 4 * tally.repeats >= sum(tally.rows.values()):
        return False
    before, after = _keys(earlier), _keys(later)
    is_row_per_group = earlier.plan.sides.rule == "hash" and len(distinct(before[1])) == before.shape[1]
    key = int(is_row_per_group)
    return bool(among(np.sort(before[key]), np.sort(after[key])).mean() > 0.5)


def _keys(job: ShardJob) -> np.ndarray:
    """The row ids, and the group ids."""
    shards = [job.shard(split) for split, rows in job.tally().rows.items() if rows]
    keys = [read_keys(shard, group)[:2] for shard in shards for group in range(row_groups(shard))]
    return np.concatenate([np.empty((2, 0), np.uint64), *keys], axis=1)
